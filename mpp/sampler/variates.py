"""Variates: the random vectors that complete a kernel's bijection.

Each has a `dimension`, fills a vector with `draw(random, w)`, and gives its `density(w)`.
"""

from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import part
from mpp.core.errors import InputError
from mpp.core.random import Random

Variate = Any


@part
class Uniform(NamedTuple):
    """Uniform on [0, 1]^dimension. Of dimension 0, it is the null variate."""

    dimension: int

    def draw(self, random: Random, w: np.ndarray) -> None:
        for k in range(len(w)):
            w[k] = random.uniform()

    def density(self, w: np.ndarray) -> float:
        within = True
        for k in range(len(w)):
            within &= (w[k] >= 0) & (w[k] <= 1)
        return 1.0 if within else 0.0


@part
class Step(NamedTuple):
    """Symmetric on [−1, 1] in each coordinate, with mostly small values and a heavy tail.

        w = v / (s − (s − 1) |v|), v uniform on [−1, 1]

    Half of the draws are under 1 / (s + 1), for the coordinate's `sharpness` s. One kernel so
    serves small objects and large ones, hot chains and cold ones, with nothing to adapt.
    """

    sharpness: np.ndarray

    @property
    def dimension(self) -> int:
        return len(self.sharpness)

    def draw(self, random: Random, w: np.ndarray) -> None:
        for k in range(len(w)):
            v = 2 * random.uniform() - 1
            w[k] = v / (self.sharpness[k] - (self.sharpness[k] - 1) * abs(v))

    def density(self, w: np.ndarray) -> float:
        above = below = 1.0
        for k in range(len(w)):
            above *= self.sharpness[k] / 2 * (abs(w[k]) <= 1)
            below *= (1 + (self.sharpness[k] - 1) * abs(w[k])) ** 2
        return above / below


@part
class RasterVariate(NamedTuple):
    """See `raster`."""

    dimension: int
    sides: np.ndarray  # Cells along each coordinate that the map spans.
    densities: np.ndarray
    support: np.ndarray  # The cells of positive weight, and
    cumulative: np.ndarray  # the running sum of their shares.

    def draw(self, random: Random, w: np.ndarray) -> None:
        share, low, span = random.uniform(), 0, len(self.support)
        while span > 1:
            half = span >> 1
            low += half * (self.cumulative[low + half - 1] < share)
            span -= half
        Uniform(0).draw(random, w)
        cell = self.support[low]
        for k in range(len(self.sides)):
            w[k] = (cell % self.sides[k] + w[k]) / self.sides[k]
            cell //= self.sides[k]

    def density(self, w: np.ndarray) -> float:
        if not Uniform(0).density(w):
            return 0.0
        cell = 0
        for k in range(len(self.sides) - 1, -1, -1):
            cell = cell * self.sides[k] + min(int(w[k] * self.sides[k]), self.sides[k] - 1)
        return self.densities[cell]


@part
class Simplex(NamedTuple):
    """Uniform on w ≥ 0, Σ w ≤ 1."""

    dimension: int

    def draw(self, random: Random, w: np.ndarray) -> None:
        left = 1.0
        for k in range(len(w)):
            w[k] = left * (1 - random.uniform() ** (1 / (len(w) - k)))
            left -= w[k]

    def density(self, w: np.ndarray) -> float:
        factorial, total = 1.0, 0.0
        for k in range(len(w)):
            factorial *= (k + 1) * (w[k] >= 0)
            total += w[k]
        return factorial if total <= 1 else 0.0


@part
class Transformed(NamedTuple):
    """See `transformed`."""

    dimension: int
    variate: Variate
    transform: Any
    scratch: np.ndarray

    def draw(self, random: Random, w: np.ndarray) -> None:
        self.variate.draw(random, self.scratch)
        self.transform.apply(self.scratch, w)

    def density(self, w: np.ndarray) -> float:
        self.transform.inverse(w, self.scratch)
        return self.variate.density(self.scratch) / self.transform.abs_jacobian(self.scratch)


NULL = Uniform(0)


def step(*sharpness: float) -> Step:
    return Step(np.array(sharpness, dtype=float))


def raster(weights: np.ndarray, dimension: int = 0) -> RasterVariate:
    """A law on the unit cube that is constant on each cell of a map, in proportion to its weight.

    The first coordinate runs along the map's last axis, so an image gives (x, y). Coordinates
    beyond the map's, up to `dimension`, are uniform.
    """
    weights = np.asarray(weights, dtype=float)
    total = weights.sum()
    if not (0 < total < np.inf and weights.min() >= 0):
        raise InputError("A probability map needs finite weights, none negative and not all 0.")
    shares = weights.ravel() / total
    support = np.flatnonzero(shares)
    sides = np.array(weights.shape[::-1])
    dimension = max(dimension, weights.ndim)
    return RasterVariate(
        dimension, sides, shares * shares.size, support, np.cumsum(shares[support])
    )


def transformed(variate: Variate, transform: Any) -> Transformed:
    """The law of `transform` applied to `variate`. It has scratch space: one chain at a time."""
    return Transformed(variate.dimension, variate, transform, np.empty(variate.dimension))
