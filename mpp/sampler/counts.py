"""Laws for the number of objects of one shape in the reference process."""

import math
from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import part
from mpp.core.errors import InputError

Count = Any
MOST_OBJECTS = 10**8


@part
class Poisson(NamedTuple):
    mean: float

    def pdf(self, n: int) -> float:
        return math.exp(n * math.log(self.mean) - self.mean - math.lgamma(n + 1)) if n >= 0 else 0.0

    def pdf_ratio(self, old: int, new: int) -> float:
        """pdf(new) / pdf(old)."""
        if new == old + 1:
            return self.mean / new
        return math.exp(
            (new - old) * math.log(self.mean) + math.lgamma(old + 1) - math.lgamma(new + 1)
        )

    def draw(self, generator: np.random.Generator) -> int:
        return int(generator.poisson(self.mean))


@part
class UniformCount(NamedTuple):
    """Uniform on the integers from `low` to `high`, both included."""

    low: int
    high: int

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    def pdf(self, n: int) -> float:
        return (self.low <= n <= self.high) / (self.high - self.low + 1)

    def pdf_ratio(self, old: int, new: int) -> float:
        """pdf(new) / pdf(old). It is infinite towards the range, so a chain finds its way in."""
        before = max(self.low - old, old - self.high, 0)
        after = max(self.low - new, new - self.high, 0)
        return 1.0 if after == before else math.inf if after < before else 0.0

    def draw(self, generator: np.random.Generator) -> int:
        return int(generator.integers(self.low, self.high, endpoint=True))


def is_bounded(count: Count) -> bool:
    """Whether the law stops short of any number of objects that a chain could reach."""
    return not count.pdf_ratio(10 * MOST_OBJECTS, 10 * MOST_OBJECTS + 1)


def checked(count: Count) -> Count:
    """The law, ready to be compiled."""
    if not hasattr(count, "pdf_ratio"):
        raise InputError(f"count={count!r} is not a law: give one such as Poisson(100).")
    ordered = not isinstance(count, UniformCount) or 0 <= count.low <= count.high
    if not (ordered and 0 < count.mean <= MOST_OBJECTS):
        raise InputError(f"{count} is out of range: its mean must lie in (0, {MOST_OBJECTS:,}].")
    return Poisson(float(count.mean)) if isinstance(count, Poisson) else count
