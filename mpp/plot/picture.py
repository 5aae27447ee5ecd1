"""An image made ready for the eye: small enough, and with its contrast set."""

from typing import Any, NamedTuple, Self

import numpy as np

from mpp.io.image import Image
from mpp.io.raster import RGB
from mpp.io.scale import EDGE, Scale

NOT_SEARCHED = (38, 50, 72)  # Slate blue, so that it cannot be taken for a grey value.
_SAMPLES = 100_000


class Picture(NamedTuple):
    """What lies behind the outlines.

    window  left, top, right and bottom, in the image's pixels
    pixels  RGB bytes, or None where there is no image to show
    cell    the image's pixels along each side of one of ours
    colour  whether the image has colours, among which an outline's own can be lost
    """

    window: tuple[float, ...]
    scale: Scale = Scale()
    pixels: np.ndarray | None = None
    cell: int = 1
    colour: bool = False

    @classmethod
    def of(cls, image: Image, centres: np.ndarray | None = None, max_side: int = 2000) -> Self:
        """The whole image, with a contrast that keeps the objects at `centres` (x, y) in range."""
        bands, valid = image.overview(max_side)
        bands, cell = shown_bands(bands, image), -(-max(image.height, image.width) // max_side)
        limits = contrast(bands, valid, np.empty((0, 2)) if centres is None else centres / cell)
        window = (-EDGE, -EDGE, image.width - EDGE, image.height - EDGE)
        colour = bool((bands[0] != bands[-1])[valid].any())
        return cls(window, image.scale, as_bytes(bands, valid, limits), cell, colour)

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


def shown_bands(bands: np.ndarray, image: Image) -> np.ndarray:
    """Three bands for a colour image, and else their mean."""
    return bands[:3] if image.channels[:3] == RGB else bands.mean(axis=0, keepdims=True)


def contrast(bands: np.ndarray, valid: np.ndarray, centres: np.ndarray) -> tuple[float, float]:
    """The span of all but the extreme pixels, widened to hold the objects of a sparse field."""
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


def as_bytes(bands: np.ndarray, valid: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """RGB bytes, in which the values `limits` are black and white."""
    low, high = limits
    levels = np.clip((bands - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8)
    pixels = np.broadcast_to(np.moveaxis(levels, 0, -1), (*valid.shape, 3)).copy()
    pixels[~valid] = NOT_SEARCHED
    return pixels
