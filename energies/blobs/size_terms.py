"""Terms that weigh an object's size and shape against those of a typical one."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, binary, unary
from energies.body import Body
from energies.priors import POSITIVE
from energies.scene import Scene
from mpp.core.errors import InputError

SLIVER = 0.7  # In typical perimeters.


@unary
class Girth(NamedTuple):
    typical_perimeter: float

    def unary(self, shape: Body) -> float:
        return shape.perimeter() / self.typical_perimeter

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class Elongation(NamedTuple):
    typical_perimeter: float
    typical_aspect: float
    right: float
    bottom: float

    def unary(self, shape: Body) -> float:
        aspect = max(shape.a, shape.b) / min(shape.a, shape.b)
        square = math.log(aspect / self.typical_aspect) ** 2
        room = min(shape.x, shape.y, self.right - shape.x, self.bottom - shape.y) + 0.5
        cut = max(1 - room / min(shape.a, shape.b), 0.0)
        girth = shape.perimeter() / self.typical_perimeter
        return square / (1 + square) * max(girth - SLIVER * cut, 0.0)

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class Oversize(NamedTuple):
    typical_area: float

    def unary(self, shape: Body) -> float:
        return math.log(max(shape.area() / self.typical_area, 1.0)) ** 2 / 4

    def bounds(self) -> Bounds:
        return POSITIVE


@binary
class Intrusion(NamedTuple):
    typical_area: float
    allowed: float

    def binary(self, first: Body, second: Body) -> float:
        smaller, larger = min(first.area(), second.area()), max(first.area(), second.area())
        excess = max(first.overlap(second) / smaller - self.allowed, 0.0)
        return excess * excess * math.sqrt(larger / self.typical_area)

    def bounds(self) -> Bounds:
        return POSITIVE


def girth(radius: float) -> Term:
    """The length of the outline over that of a circle of `radius`."""
    return Girth(2 * math.pi * _positive("radius", radius))


def elongation(image: Scene | np.ndarray, radius: float, aspect: float = 1.0) -> Term:
    """L / (1 + L) times `girth(radius)`, with L = ln²(the object's aspect / `aspect`).

    It levels off, so that it hardly fattens an object that is plainly long. A small shape centred
    on the border is spared: it is the sliver that shows of an object beyond.
    """
    height, width = Scene.of(image).shape
    perimeter = 2 * math.pi * _positive("radius", radius)
    return Elongation(perimeter, _positive("aspect", aspect), width - 1.0, height - 1.0)


def oversize(radius: float) -> Term:
    """ln²(the object's equal-area radius / `radius`) if that ratio is above 1, else 0."""
    return Oversize(math.pi * _positive("radius", radius) ** 2)


def intrusion(radius: float) -> Term:
    """(The covered share of the smaller object − 0.1)², times the larger's size in `radius`.

    It grows with size as evidence does, and lets one object hide a little of another.
    """
    return Intrusion(math.pi * _positive("radius", radius) ** 2, 0.1)


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise InputError(f"{name}={value} is out of range: give a finite number above 0.")
    return float(value)
