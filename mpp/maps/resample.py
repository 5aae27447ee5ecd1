"""An image seen through square pixels of any size, window by window."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import PIL.Image

from mpp.io.image import Image
from mpp.shapes.objects import Objects

WHOLE_SIDE = 1536  # An image with no side this long is handled in one piece.
SAMPLE_SIDE = 384
SAMPLE_PIXELS = 8 * SAMPLE_SIDE**2
MAX_SAMPLES = 64
CHUNK_PIXELS = 2**23

Patch = tuple[np.ndarray, np.ndarray]  # Bands (C, h, w) and where they are valid (h, w).


class Box(NamedTuple):
    """A block of pixels."""

    top: int
    left: int
    height: int
    width: int

    def grown(self, margin: int, shape: tuple[int, int]) -> "Box":
        """Wider by `margin` on each side, as far as an image of `shape` goes."""
        top, left = max(self.top - margin, 0), max(self.left - margin, 0)
        bottom = min(self.top + self.height + margin, shape[0])
        right = min(self.left + self.width + margin, shape[1])
        return Box(top, left, bottom - top, right - left)

    def holds(self, objects: Objects, margin: float = 0.0) -> np.ndarray:
        """Which objects have their centre in the box, or within `margin` of it along each axis."""
        x, y = objects.x + 0.5 - self.left, objects.y + 0.5 - self.top
        across = (x >= -margin) & (x <= self.width + margin)
        return across & (y >= -margin) & (y <= self.height + margin)


class Levels(NamedTuple):
    """The map from a file's values to those that energies see: (value - zero) / unit."""

    zero: float = 0.0
    unit: float = 1.0

    @classmethod
    def spanning(cls, image: Image) -> "Levels":
        """The levels that bring samples of `image` to 0..1, whatever its units."""
        patches = sample(image.read, (image.height, image.width))
        values = [bands if valid.all() else bands[:, valid] for bands, valid in patches]
        low = min((float(part.min()) for part in values), default=0.0)
        high = max((float(part.max()) for part in values), default=0.0)
        return cls(low, high - low or 1.0)


@dataclass(frozen=True)
class Resampled:
    """`image` with pixels that are square on the ground and `shrink` times as wide.

    With `evidence`, the values are that map's, and everything else is still the image's.
    """

    image: Image
    levels: Levels
    shrink: float = 1.0
    evidence: Image | None = None

    @property
    def step(self) -> np.ndarray:
        """Image pixels per pixel here, along x and y."""
        sides = np.hypot(*self.image.scale.matrix)
        oblong = math.sqrt(sides[1] / sides[0])
        return self.shrink * np.array([oblong, 1 / oblong] if abs(oblong - 1) > 0.005 else [1, 1])

    @property
    def shape(self) -> tuple[int, int]:
        width, height = np.array([self.image.width, self.image.height]) / self.step + 1e-9
        return max(int(height), 1), max(int(width), 1)

    @property
    def whole(self) -> Box:
        return Box(0, 0, *self.shape)

    def to_image(self, objects: Objects, box: Box) -> Objects:
        """From the pixels of `box` to the image's."""
        return objects.mapped(np.diag(self.step), self._origin(box))

    def from_image(self, objects: Objects, box: Box) -> Objects:
        """From the image's pixels to those of `box`."""
        return objects.mapped(np.diag(1 / self.step), -self._origin(box) / self.step)

    def read(self, box: Box) -> Patch:
        """The float32 bands of `box`. Invalid pixels hold 0."""
        if (self.step == 1).all():
            return self._read_source(box)
        rows = max(int(CHUNK_PIXELS / (box.width * self.step.prod())), 1)
        strips = [
            self._read_resized(Box(box.top + row, box.left, min(rows, box.height - row), box.width))
            for row in range(0, box.height, rows)
        ]
        bands, valid = zip(*strips, strict=True)
        return np.concatenate(bands, axis=1), np.concatenate(valid)

    def _origin(self, box: Box) -> np.ndarray:
        return (np.array([box.left, box.top]) + 0.5) * self.step - 0.5

    def _read_source(self, box: Box) -> Patch:
        bands, valid = self.image.read(box)
        if self.evidence:
            bands, known = self.evidence.read(box)
            valid &= known
        levelled = np.subtract(bands, self.levels.zero, dtype=np.float64)
        levelled /= self.levels.unit
        return np.where(valid, levelled.astype(np.float32), np.float32(0)), valid

    def _read_resized(self, box: Box) -> Patch:
        size = self.image.height, self.image.width
        start = np.array([box.left, box.top]) * self.step
        end = np.minimum(start + np.array([box.width, box.height]) * self.step, size[::-1])
        (left, top), (width, height) = start.astype(int), np.ceil(end - start).astype(int) + 1
        source = Box(*map(int, (top, left, height, width))).grown(math.ceil(self.step.max()), size)
        bands, valid = self._read_source(source)
        (x0, y0), (x1, y1) = np.array([start, end]) - [source.left, source.top]

        def resize(band: np.ndarray) -> np.ndarray:
            picture = PIL.Image.fromarray(band)
            smooth = PIL.Image.Resampling.BILINEAR  # Pillow widens its filter when it shrinks.
            return np.asarray(picture.resize((box.width, box.height), smooth, (x0, y0, x1, y1)))

        resized = np.stack([resize(band) for band in bands])
        if valid.all():
            return resized, np.ones(resized.shape[1:], bool)
        share = resize(valid.astype(np.float32))  # Average over valid pixels only.
        return np.where(share > 0.5, resized / np.maximum(share, 0.5), np.float32(0)), share > 0.5


def partition(shape: tuple[int, int], side: float) -> dict[tuple[int, int], Box]:
    """Equal boxes of about `side` that cover an image, by row and column."""
    rows, columns = (
        pairwise(np.linspace(0, size, max(round(size / side), 1) + 1).astype(int).tolist())
        for size in shape
    )
    return {
        (row, column): Box(top, left, bottom - top, right - left)
        for (row, (top, bottom)), (column, (left, right)) in product(
            enumerate(rows), enumerate(columns)
        )
    }


def sample(read: Callable[[Box], Patch], shape: tuple[int, int]) -> list[Patch]:
    """A fixed choice of windows with valid pixels, standing for the image; all of a small one."""
    if max(shape) < WHOLE_SIDE:
        return [patch for patch in [read(Box(0, 0, *shape))] if patch[1].any()]
    cells = partition(shape, SAMPLE_SIDE)
    places = list(cells)
    patches: list[Patch] = []
    pixels = 0
    for index in np.random.RandomState(0).permutation(len(places)):
        bands, valid = read(cells[places[index]])
        if valid.any():
            patches.append((bands, valid))
            pixels += int(valid.sum())
        if pixels >= SAMPLE_PIXELS or len(patches) == MAX_SAMPLES:
            break
    return patches


def filled(bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`bands` with each invalid pixel copied from the nearest valid one, so that it is no edge."""
    if valid.all() or not valid.any():
        return bands
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.ascontiguousarray(bands[:, rows, columns])
