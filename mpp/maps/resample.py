"""An image seen through square pixels of any size, window by window."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import PIL.Image

from mpp.io.image import Image
from mpp.maps.flaws import Flaws
from mpp.maps.windows import Box, Patch
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

CHUNK_PIXELS = 2**23

Placed = TypeVar("Placed", Objects, ObjectTable)


class Levels(NamedTuple):
    """The map from a file's values to those that energies see: (value - zero) / unit."""

    zero: float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Resampled:
    """`image` with pixels that are square on the ground and `shrink` times as wide."""

    image: Image
    levels: Levels
    shrink: float = 1.0
    flaws: Flaws = Flaws()  # noqa: RUF009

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

    def to_image(self, objects: Placed, box: Box) -> Placed:
        """From the pixels of `box` to the image's."""
        return objects.mapped(np.diag(self.step), self._origin(box))

    def from_image(self, objects: Placed, box: Box) -> Placed:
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

    def source_box(self, box: Box) -> Box:
        """The image's pixels that `box` is made from."""
        top, left, height, width = np.multiply(box, np.tile(self.step[::-1], 2)).tolist()
        inner = Box(int(top), int(left), math.ceil(height) + 1, math.ceil(width) + 1)
        return inner.grown(math.ceil(self.step.max()), (self.image.height, self.image.width))

    def _origin(self, box: Box) -> np.ndarray:
        return (np.array([box.left, box.top]) + 0.5) * self.step - 0.5

    def _read_source(self, box: Box) -> Patch:
        bands, valid = self.flaws.read(self.image, box)
        levelled = np.subtract(bands, self.levels.zero, dtype=np.float64)
        levelled /= self.levels.unit
        return np.where(valid, levelled.astype(np.float32), np.float32(0)), valid

    def _read_resized(self, box: Box) -> Patch:
        source, start = self.source_box(box), np.array([box.left, box.top]) * self.step
        end = start + np.array([box.width, box.height]) * self.step
        end = np.minimum(end, (self.image.width, self.image.height))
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


def filled(bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`bands` with each invalid pixel copied from the nearest valid one, so that it is no edge."""
    if valid.all() or not valid.any():
        return bands
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.ascontiguousarray(bands[:, rows, columns])
