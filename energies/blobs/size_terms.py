"""Unary terms that weigh an object's size and shape against those of a typical one."""

import math
from typing import NamedTuple

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from energies.errors import InputError
from energies.priors import POSITIVE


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

    def unary(self, shape: Body) -> float:
        aspect = max(shape.a, shape.b) / min(shape.a, shape.b)
        square = math.log(aspect / self.typical_aspect) ** 2
        return square / (1 + square) * shape.perimeter() / self.typical_perimeter

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class Oversize(NamedTuple):
    typical_area: float

    def unary(self, shape: Body) -> float:
        return math.log(max(shape.area() / self.typical_area, 1.0)) ** 2 / 4

    def bounds(self) -> Bounds:
        return POSITIVE


def girth(radius: float) -> Term:
    """The length of the outline over that of a circle of `radius`."""
    return Girth(2 * math.pi * _positive("radius", radius))


def elongation(radius: float, aspect: float = 1.0) -> Term:
    """L / (1 + L) times `girth(radius)`, with L = ln²(the object's aspect / `aspect`).

    It levels off, so that it hardly fattens an object that is plainly long.
    """
    return Elongation(2 * math.pi * _positive("radius", radius), _positive("aspect", aspect))


def oversize(radius: float) -> Term:
    """ln²(the object's equal-area radius / `radius`) if that ratio is above 1, else 0."""
    return Oversize(math.pi * _positive("radius", radius) ** 2)


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise InputError(f"{name}={value} is out of range: give a finite number above 0.")
    return float(value)
