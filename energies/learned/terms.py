"""The network's votes as an energy, and the priors that let all sizes compete."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, binary, unary
from energies.body import Body
from energies.learned.ballot import best_level, in_level, poll
from energies.learned.proposals import pyramid
from energies.scene import Scene

FULL = 20.0  # All votes are worth so much, which puts costs near those of the other terms.


@unary
class Votes(NamedTuple):
    cells: np.ndarray
    levels: np.ndarray

    def unary(self, shape: Body) -> float:
        scale = math.sqrt(shape.area() / (math.pi * shape.a * shape.b))
        a, b, form = scale * shape.a, scale * shape.b, 1.0 * (shape.a != shape.b)
        place, support = best_level(self.levels, a, b), 0.0
        for k in range(int(place), math.ceil(place) + 1):
            ellipse = in_level(self.levels[k], shape.x, shape.y, a, b, shape.cos, shape.sin)
            support += (1 - abs(place - k)) * poll(self.cells, self.levels[k], ellipse, form)[0]
        return FULL * support

    def bounds(self) -> Bounds:
        return 0.0, FULL


@unary
class Stature(NamedTuple):
    typical_area: float
    most: float

    def unary(self, shape: Body) -> float:
        return min(math.sqrt(shape.area() / self.typical_area), self.most)

    def bounds(self) -> Bounds:
        return 0.0, self.most


@unary
class SizeGap(NamedTuple):
    typical_area: float
    above: float

    def unary(self, shape: Body) -> float:
        gap = math.log(shape.area() / self.typical_area) / 2
        return (self.above if gap > 0 else 1.0) * gap**4 / (1 + gap**4)

    def bounds(self) -> Bounds:
        return 0.0, max(self.above, 1.0)


@binary
class Rivalry(NamedTuple):
    depth: float
    nesting: float

    def binary(self, first: Body, second: Body) -> float:
        deepest = max(first.depth(second.x, second.y), second.depth(first.x, first.y))
        ratio = max(first.area() / second.area(), second.area() / first.area())
        return 1.0 * ((deepest > self.depth) & (ratio < self.nesting**2))

    def bounds(self) -> Bounds:
        return 0.0, 1.0


def votes(image: Scene | np.ndarray) -> Term:
    """The share of the object whose pixels vote for this very shape, from 0 to 20.

    A network looks at the image at each octave of size. Each of its pixels names the ellipse of
    the object that it lies in, and says how far it trusts that. The two levels that see the
    object's size best are averaged.
    """
    return Votes(*pyramid(Scene.of(image)))


def stature(radius: float, most: float = 3.0) -> Term:
    """The object's equal-area radius over `radius`, up to `most`.

    As a factor of the energy, it weighs a whole against its parts by the length of their outlines.
    """
    return Stature(math.pi * radius**2, float(most))


def size_gap(radius: float, above: float = 1.0) -> Term:
    """G⁴ / (1 + G⁴), with G = ln(the equal-area radius / `radius`); times `above` if larger."""
    return SizeGap(math.pi * radius**2, float(above))


def rivalry(depth: float = 0.1, nesting: float = math.inf) -> Term:
    """1 if either centre lies over `depth` inside the other object: both claim the same pixels.

    Objects whose radii differ by more than the factor `nesting` may lie one within the other.
    """
    return Rivalry(float(depth), float(nesting))
