"""Unary terms that depend on an object's shape alone."""

import math
from typing import NamedTuple

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from mpp.core.errors import InputError

POSITIVE = (0.0, math.inf)


@unary
class Area(NamedTuple):
    unused: int = 0

    def unary(self, shape: Body) -> float:
        return shape.area()

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class Perimeter(NamedTuple):
    unused: int = 0

    def unary(self, shape: Body) -> float:
        return shape.perimeter()

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class Aspect(NamedTuple):
    unused: int = 0

    def unary(self, shape: Body) -> float:
        return max(shape.a, shape.b) / min(shape.a, shape.b)

    def bounds(self) -> Bounds:
        return 1.0, math.inf


@unary
class LogSquare(NamedTuple):
    term: Term
    typical: float

    def unary(self, shape: Body) -> float:
        return math.log(self.term.unary(shape) / self.typical) ** 2

    def bounds(self) -> Bounds:
        return POSITIVE


@unary
class UprightWidthLimit(NamedTuple):
    limit: float

    def unary(self, shape: Body) -> float:
        extent = 2 * min(shape.a, shape.b) * max(abs(shape.cos), abs(shape.sin))
        return 0.0 if extent <= self.limit else math.inf

    def bounds(self) -> Bounds:
        return POSITIVE


def area() -> Term:
    """The object's area."""
    return Area()


def perimeter() -> Term:
    """The length of the object's outline."""
    return Perimeter()


def aspect() -> Term:
    """The ratio of the longer axis to the shorter."""
    return Aspect()


def area_prior(typical: float) -> Term:
    """ln²(area / typical)."""
    return _log_square(Area(), typical)


def aspect_prior(typical: float = 1.0) -> Term:
    """ln²(aspect / typical)."""
    return _log_square(Aspect(), typical)


def upright_width_limit(limit: float) -> Term:
    """Forbids an object whose short side spans more than `limit` along x or along y."""
    return UprightWidthLimit(float(limit))


def _log_square(term: Term, typical: float) -> Term:
    if not typical > 0:
        raise InputError(f"typical={typical} has no logarithm: give a positive value.")
    return LogSquare(term, float(typical))
