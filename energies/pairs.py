"""Binary terms: the interactions of two objects."""

import math
from typing import NamedTuple

from energies.algebra import Bounds, Term, binary
from energies.body import Body
from mpp.core.errors import InputError


@binary
class IntersectionArea(NamedTuple):
    unused: int = 0

    def binary(self, first: Body, second: Body) -> float:
        return first.overlap(second)

    def bounds(self) -> Bounds:
        return 0.0, math.inf


@binary
class OverlapRatio(NamedTuple):
    allowed: float

    def binary(self, first: Body, second: Body) -> float:
        share = first.overlap(second) / min(first.area(), second.area())
        return max(0.0, min(share, 1.0) - self.allowed)

    def bounds(self) -> Bounds:
        return 0.0, 1.0


@binary
class OverlapUnion(NamedTuple):
    allowed: float

    def binary(self, first: Body, second: Body) -> float:
        shared = first.overlap(second)
        return max(0.0, shared / (first.area() + second.area() - shared) - self.allowed)

    def bounds(self) -> Bounds:
        return 0.0, 1.0


@binary
class Closer(NamedTuple):
    distance: float
    cost: float

    def binary(self, first: Body, second: Body) -> float:
        square = (first.x - second.x) ** 2 + (first.y - second.y) ** 2
        return self.cost if square < self.distance**2 else 0.0

    def bounds(self) -> Bounds:
        return 0.0, self.cost

    def reach(self) -> float:
        return self.distance


@binary
class Alignment(NamedTuple):
    gap: float
    folds: float

    def binary(self, first: Body, second: Body) -> float:
        distance = math.sqrt((first.x - second.x) ** 2 + (first.y - second.y) ** 2)
        if distance >= first.radius + second.radius + self.gap:
            return 0.0
        turn = first.angle - second.angle
        if (first.a < first.b) != (second.a < second.b):
            turn += math.pi / 2
        return (1 - math.cos(self.folds * turn)) / 2

    def bounds(self) -> Bounds:
        return 0.0, 1.0

    def reach(self) -> float:
        return self.gap


def intersection_area() -> Term:
    """The area that two objects share."""
    return IntersectionArea()


def overlap_ratio(allowed: float = 0.0) -> Term:
    """The covered share of the smaller object, less the share `allowed`, and at least 0."""
    return OverlapRatio(_not_negative("allowed", allowed))


def overlap_union(allowed: float = 0.0) -> Term:
    """Intersection over union, less `allowed`, and at least 0. Unequal objects may nest."""
    return OverlapUnion(_not_negative("allowed", allowed))


def strauss(distance: float) -> Term:
    """1 if the centres are closer than `distance`, else 0."""
    return Closer(_not_negative("distance", distance), 1.0)


def hard_core(distance: float) -> Term:
    """Forbids centres closer than `distance`."""
    return Closer(_not_negative("distance", distance), math.inf)


def alignment(gap: float = 0.0, right_angles: bool = True) -> Term:
    """0 for parallel long axes, up to 1, between objects whose bounding circles are within `gap`.

    With `right_angles`, as for buildings, perpendicular axes count as aligned too.
    """
    return Alignment(_not_negative("gap", gap), 4.0 if right_angles else 2.0)


def _not_negative(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise InputError(f"{name}={value} is out of range: give a finite number, 0 or more.")
    return float(value)
