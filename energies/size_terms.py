"""Unary terms that weigh an object's size and shape against those of a typical one."""

import math
from typing import NamedTuple

from energies.algebra import Bounds, Term, unary
from energies.body import Body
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

    def unary(self, shape: Body) -> float:
        return math.log(shape.a / shape.b) ** 2 * shape.perimeter() / self.typical_perimeter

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
    return Girth(2 * math.pi * radius)


def elongation(radius: float) -> Term:
    """ln²(aspect) times `girth(radius)`, so that it keeps pace with the evidence of an outline."""
    return Elongation(2 * math.pi * radius)


def oversize(radius: float) -> Term:
    """ln²(the object's equal-area radius / `radius`) if that ratio is above 1, else 0."""
    return Oversize(math.pi * radius**2)
