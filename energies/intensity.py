"""Unary terms that read the image's values."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from energies.lookup import as_field, bilinear, inside, nearest
from energies.scene import Scene
from mpp.core.errors import InputError

POINTS = 48


@unary
class CentreValue(NamedTuple):
    field: np.ndarray
    outside: float

    def unary(self, shape: Body) -> float:
        if not inside(self.field, shape.x, shape.y):
            return self.outside
        return nearest(self.field, shape.x, shape.y, 0)


@unary
class MeanInside(NamedTuple):
    field: np.ndarray

    def unary(self, shape: Body) -> float:
        total = 0.0
        for k in range(POINTS):
            x, y = shape.inner(k, POINTS)
            total += bilinear(self.field, x, y, 0)
        return total / POINTS


@unary
class Contrast(NamedTuple):
    field: np.ndarray
    ring: float

    def unary(self, shape: Body) -> float:
        origin = bilinear(self.field, shape.x, shape.y, 0)  # Sums about it keep their digits.
        inner = outer = squares = 0.0
        for k in range(POINTS):
            x, y = shape.inner(k, POINTS)
            within = bilinear(self.field, x, y, 0) - origin
            x, y, nx, ny = shape.outline(k, POINTS)
            step = self.ring * (1 + k % 3) / 3 / math.sqrt(nx * nx + ny * ny)
            around = bilinear(self.field, x + step * nx, y + step * ny, 0) - origin
            inner, outer = inner + within / POINTS, outer + around / POINTS
            squares += (within * within + around * around) / (2 * POINTS)
        variance = squares - ((inner + outer) / 2) ** 2
        return (
            min(max((inner - outer) / 2 / math.sqrt(variance), -1.0), 1.0) if variance > 0 else 0.0
        )

    def bounds(self) -> Bounds:
        return -1.0, 1.0


def centre_value(image: Scene | np.ndarray, outside: float = 0.0) -> Term:
    """The value of the pixel under the centre, or `outside` beyond the image."""
    return CentreValue(Scene.of(image).map(_grey_field), float(outside))


def mean_inside(image: Scene | np.ndarray) -> Term:
    """The mean over 48 points of the object; beyond the image its border is repeated."""
    return MeanInside(Scene.of(image).map(_grey_field))


def contrast(image: Scene | np.ndarray, ring: float = 3.0) -> Term:
    """The correlation of the values with lying inside the object rather than in a ring around it.

    It is 1 for a flat bright object on a flat ground and -1 for a dark one, in any units.
    `ring` is the ring's width in pixels.
    """
    if not 0 < ring < math.inf:
        raise InputError(f"ring={ring} is not a width: give a positive number of pixels.")
    return Contrast(Scene.of(image).map(_grey_field), float(ring))


def mask(image: Scene | np.ndarray) -> Term:
    """Forbids a centre on a pixel that is 0 or invalid, or beyond the image."""
    return CentreValue(Scene.of(image).map(_barrier), math.inf)


def _grey_field(scene: Scene) -> np.ndarray:
    return as_field(scene.grey)


def _barrier(scene: Scene) -> np.ndarray:
    allowed = (scene.grey != 0) & (True if scene.valid is None else scene.valid)
    return as_field(np.where(allowed, 0, np.inf))
