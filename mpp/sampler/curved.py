"""The transforms of the built-in moves that are not affine."""

import math
from typing import NamedTuple

import numpy as np

from mpp.core.compiling import inlined, part

STRETCH = 2.0  # A part of a split has up to exp(STRETCH) times the length that its share gives it.


@inlined
def wrapped(angle: float) -> float:
    """The same direction in [−π, π)."""
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@part
class Pivot(NamedTuple):
    """(x, y, a, b, angle, w₀, w₁): turn and scale an object about its unit point (u, v).

    The half-axis vector a (cos, sin) moves by `size` w, and the way back is −w. |det| = 1.
    """

    u: float
    v: float
    size: float

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        dx, dy, across = self.size * source[5], self.size * source[6], source[3] / source[2]
        nx, ny = source[2] * math.cos(source[4]) + dx, source[2] * math.sin(source[4]) + dy
        target[0] = source[0] - self.u * dx + self.v * across * dy
        target[1] = source[1] - self.u * dy - self.v * across * dx
        target[2] = math.sqrt(nx * nx + ny * ny)
        target[3], target[4] = across * target[2], math.atan2(ny, nx)
        target[5], target[6] = -source[5], -source[6]

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        self.apply(source, target)

    def abs_jacobian(self, source: np.ndarray) -> float:
        return 1.0


@part
class Split(NamedTuple):
    """(x, y, a, b, angle, w₀ ... w₄) -> two objects of the same total area and centroid.

    Their centres lie a apart along `angle`, and the first has the share t = (1 + w₀) / 2 of the
    area. At w₁ ... w₄ = 0 they tile a rectangle; those four stretch and turn each of them, so any
    two neighbours can merge. With `across`, b takes the place of a.
    """

    across: int

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        along, other = 2 + self.across, 3 - self.across
        direction = source[4] + self.across * math.pi / 2
        dx, dy = source[along] * math.cos(direction), source[along] * math.sin(direction)
        for k in range(2):
            sign, at = 1 - 2 * k, 5 * k
            share, stretch = (1 + sign * source[5]) / 2, math.exp(STRETCH * source[6 + 2 * k])
            target[at] = source[0] - sign * (1 - share) * dx
            target[at + 1] = source[1] - sign * (1 - share) * dy
            target[at + along] = share * source[along] * stretch
            target[at + other] = source[other] / stretch
            target[at + 4] = source[4] + math.pi * source[7 + 2 * k]

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        along, other = 2 + self.across, 3 - self.across
        dx, dy = source[5] - source[0], source[6] - source[1]
        area = source[2] * source[3] + source[7] * source[8]
        second = source[7] * source[8] / area
        target[0], target[1] = source[0] + second * dx, source[1] + second * dy
        target[along] = math.sqrt(dx * dx + dy * dy)
        target[other] = area / target[along]
        target[4], target[5] = math.atan2(dy, dx) - self.across * math.pi / 2, 1 - 2 * second
        for k in range(2):
            target[6 + 2 * k] = math.log(target[other] / source[5 * k + other]) / STRETCH
            target[7 + 2 * k] = wrapped(source[5 * k + 4] - target[4]) / math.pi

    def abs_jacobian(self, source: np.ndarray) -> float:
        along, other = source[2 + self.across], source[3 - self.across]
        return along**3 * other * (STRETCH * math.pi) ** 2 / 2


@part
class CircleSplit(NamedTuple):
    """(x, y, r, w₀, w₁, w₂) -> two circles of the same total area and centroid.

    The first has the share (1 + w₀) / 2 of the area; the second lies `apart` r (w₁, w₂) from it.
    """

    apart: float

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        dx, dy = self.apart * source[2] * source[4], self.apart * source[2] * source[5]
        for k in range(2):
            sign = 1 - 2 * k
            share = (1 + sign * source[3]) / 2
            target[3 * k] = source[0] - sign * (1 - share) * dx
            target[3 * k + 1] = source[1] - sign * (1 - share) * dy
            target[3 * k + 2] = source[2] * math.sqrt(share)

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        dx, dy = source[3] - source[0], source[4] - source[1]
        radius = math.sqrt(source[2] ** 2 + source[5] ** 2)
        second = (source[5] / radius) ** 2
        target[0], target[1], target[2] = source[0] + second * dx, source[1] + second * dy, radius
        target[3] = 1 - 2 * second
        target[4], target[5] = dx / (self.apart * radius), dy / (self.apart * radius)

    def abs_jacobian(self, source: np.ndarray) -> float:
        return self.apart**2 * source[2] ** 3 / (2 * math.sqrt(1 - source[3] ** 2))


@part
class Suggested(NamedTuple):
    """A point of the unit cube -> an object whose marks lie around those that a map suggests.

    (w₀, w₁) spans the map, of `extent` pixels. Mark k lies within `relative[k]` times its
    suggestion plus `absolute[k]` of that suggestion.
    """

    extent: tuple[float, float]
    marks: np.ndarray
    relative: np.ndarray
    absolute: np.ndarray

    def around(self, w: np.ndarray, k: int) -> tuple[float, float]:
        """The middle and the width of the range of mark k."""
        rows, columns = self.marks.shape[0], self.marks.shape[1]
        row = min(max(int(w[1] * rows), 0), rows - 1)
        middle = np.float64(self.marks[row, min(max(int(w[0] * columns), 0), columns - 1), k])
        return middle, 2 * (self.relative[k] * middle + self.absolute[k])

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        target[0], target[1] = source[0] * self.extent[0] - 0.5, source[1] * self.extent[1] - 0.5
        for k in range(len(source) - 2):
            middle, width = self.around(source, k)
            target[2 + k] = middle + width * (source[2 + k] - 0.5)

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        target[0], target[1] = (
            (source[0] + 0.5) / self.extent[0],
            (source[1] + 0.5) / self.extent[1],
        )
        for k in range(len(source) - 2):
            middle, width = self.around(target, k)
            offset = source[2 + k] - middle
            target[2 + k] = 0.5 + (wrapped(offset) if k == 2 else offset) / width

    def abs_jacobian(self, source: np.ndarray) -> float:
        volume = self.extent[0] * self.extent[1]
        for k in range(len(source) - 2):
            volume *= self.around(source, k)[1]
        return volume
