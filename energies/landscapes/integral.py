"""The integral of a map over an object."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from energies.lookup import as_field, bilinear
from mpp.core.compiling import called

MOST_CHORDS = 24


@unary
class Integral(NamedTuple):
    running: np.ndarray  # Along each row, the sum of the map up to the left edge of each pixel.

    def unary(self, shape: Body) -> float:
        return _by_chords(self.running, shape)

    def bounds(self) -> Bounds:
        return 0.0, math.inf


def integral(density: np.ndarray) -> Term:
    """∫ density over the object, for a density that is nowhere negative, and 0 beyond the image.

    It costs two look-ups a row, and unlike a mean of points it feels every move of an edge.
    """
    running = np.cumsum(np.pad(density, ((1, 1), (1, 0))), axis=1, dtype=float)
    return Integral(as_field(running))


@called
def _by_chords(running: np.ndarray, shape: Body) -> float:
    height = 2 * shape.half_height()
    count = min(int(height / 1.4) + 3, MOST_CHORDS)
    total = length = 0.0
    for k in range(count):
        y = shape.y + height * ((k + 0.5) / count - 0.5)
        left, right = shape.chord(y)
        total += bilinear(running, right + 0.5, y + 1, 0) - bilinear(running, left + 0.5, y + 1, 0)
        length += right - left
    return max(total, 0.0) * shape.area() / length
