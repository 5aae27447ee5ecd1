"""Blocks of pixels, and a fixed sample of them that stands for a large image."""

from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from mpp.shapes.objects import Objects

WHOLE_SIDE = 1536  # An image with no side this long is handled in one piece.
SAMPLE_SIDE = 384
SAMPLE_PIXELS = 8 * SAMPLE_SIDE**2
MAX_SAMPLES = 64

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
