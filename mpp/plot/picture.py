"""An image made ready for the eye: small enough, and with its contrast set."""

from typing import Any, NamedTuple, Self

import numpy as np

from mpp.io.image import Image
from mpp.io.raster import RGB, Box
from mpp.io.scale import EDGE, Scale

NOT_SEARCHED = (38, 50, 72)  # Slate blue, so that it cannot be taken for a grey value.
_SAMPLES = 100_000


class Picture(NamedTuple):
    """What lies behind the outlines.

    window  left, top, right and bottom, in the image's pixels
    pixels  RGB bytes, or None where there is no image to show
    cell    the image's pixels along each side of one of ours
    limits  the image's values that are shown as black and as white
    colour  whether the image has colours, among which an outline's own can be lost
    """

    window: tuple[float, ...]
    scale: Scale = Scale()
    pixels: np.ndarray | None = None
    cell: int = 1
    limits: tuple[float, float] = (0, 1)
    colour: bool = False

    @classmethod
    def of(cls, image: Image, centres: np.ndarray | None = None, max_side: int = 2000) -> Self:
        """The whole image, with a contrast that keeps the objects at `centres` (x, y) in range."""
        bands, valid = image.overview(max_side)
        bands, cell = _shown(bands, image), -(-max(image.height, image.width) // max_side)
        limits = _limits(bands, valid, np.empty((0, 2)) if centres is None else centres / cell)
        window = (-EDGE, -EDGE, image.width - EDGE, image.height - EDGE)
        colour = bool((bands[0] != bands[-1])[valid].any())
        return cls(window, image.scale, _bytes(bands, valid, limits), cell, limits, colour)

    def detail(self, image: Image, box: Box) -> Self:
        """A part of the image at full resolution, with this picture's contrast."""
        (top, left, height, width), (bands, valid) = box, image.read(box)
        window = tuple(np.array([left, top, left + width, top + height]) - EDGE)
        pixels = _bytes(_shown(bands, image), valid, self.limits)
        return self._replace(window=window, pixels=pixels, cell=1)

    def draw(self, ax: Any) -> Any:
        """The picture as an image on Matplotlib's `ax`, or None if there is none."""
        if self.pixels is None:
            return None
        # Without an alpha channel, Matplotlib resamples in doubles and takes twice the memory.
        opaque = np.pad(self.pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        return ax.imshow(opaque, extent=self.extent, aspect=self.pixel_aspect)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top of `pixels`, whose last cells may overhang the window."""
        left, top, right, bottom = self.window
        if self.pixels is not None:
            bottom, right = (top, left) + self.cell * np.array(self.pixels.shape[:2])
        return left, right, bottom, top

    @property
    def pixel_aspect(self) -> float:
        """A pixel's true height over its true width."""
        across, down = np.linalg.norm(self.scale.matrix, axis=0)
        return down / across

    @property
    def aspect(self) -> float:
        """The window's true height over its true width."""
        left, top, right, bottom = self.window
        return self.pixel_aspect * (bottom - top) / (right - left)


def _shown(bands: np.ndarray, image: Image) -> np.ndarray:
    """Three bands for a colour image, and else their mean."""
    return bands[:3] if image.channels[:3] == RGB else bands.mean(axis=0, keepdims=True)


def _limits(bands: np.ndarray, valid: np.ndarray, centres: np.ndarray) -> tuple[float, float]:
    """All but the extreme pixels. In a sparse field those are the objects, so they count apart."""
    values = bands[:, valid]
    if not values.size:
        return 0, 1
    low, high = np.percentile(values[:, :: values.shape[1] // _SAMPLES + 1], (0.2, 99.8))
    rows, columns = np.clip(centres[:, ::-1].round(), 0, np.array(valid.shape) - 1).astype(int).T
    if (objects := bands[:, rows, columns][:, valid[rows, columns]]).size:
        dark, bright = np.percentile(objects, (10, 90))
        low, high = min(low, dark), max(high, bright)
    if low == high:
        low, high = values.min(), values.max()
    return float(low), float(high)


def _bytes(bands: np.ndarray, valid: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    low, high = limits
    levels = np.clip((bands - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8)
    pixels = np.broadcast_to(np.moveaxis(levels, 0, -1), (*valid.shape, 3)).copy()
    pixels[~valid] = NOT_SEARCHED
    return pixels
