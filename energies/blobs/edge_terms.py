"""Unary terms that compare an object with the image's edges. None depends on the image's units."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from energies.lookup import bilinear, inside, nearest
from energies.scene import Scene
from energies.slopes import broad_blur, edge_field
from mpp.core.compiling import called, index, inlined

POINTS, BROAD_POINTS = 24, 12
CORE_POINTS, OF_POINTS = 14, 25  # The first inner points: those within 3/4 of the way out.
MIRRORED = 0.4  # In typical perimeters. With more, shapes would swell where nothing is seen.
SHORT = 6.0  # Pixels of outline.
SIGNIFICANT = 6.5  # In standard deviations. The best of all outlines in pure noise has about 5.


@unary
class Edges(NamedTuple):
    field: np.ndarray
    typical_perimeter: float

    def unary(self, shape: Body) -> float:
        mean, seen = _mean_agreement(self.field, shape)
        girth = shape.perimeter() / self.typical_perimeter
        return mean * (seen * girth + min((1 - seen) * girth, seen * girth, MIRRORED))


@unary
class InnerEdges(NamedTuple):
    field: np.ndarray
    facing: bool
    typical_perimeter: float

    def unary(self, shape: Body) -> float:
        mean = _mean_inner_edge(self.field, self.facing, shape)
        return mean * shape.perimeter() / self.typical_perimeter

    def bounds(self) -> Bounds:
        return 0.0, math.inf


@unary
class NoiseLike(NamedTuple):
    field: np.ndarray
    grain: float  # The length of outline over which the noise is correlated.

    def unary(self, shape: Body) -> float:
        return min(max(1 - _significance(self.field, self.grain, shape) / SIGNIFICANT, 0.0), 1.0)

    def bounds(self) -> Bounds:
        return 0.0, 1.0


def edges(image: Scene | np.ndarray) -> Term:
    """How well the outline follows an edge, times its length in typical perimeters.

    It is the mean over 24 points of (F · n)(cos⁸θ − ½), where F is the edge field, n the outward
    normal and θ the angle between them: an edge that crosses the outline counts against it.
    Where the image ends, a little of the outline is taken to mirror the part that is seen.
    """
    scene = Scene.of(image)
    return Edges(scene.map(edge_field), 2 * math.pi * scene.radius)


def inner_edges(image: Scene | np.ndarray, facing: bool = True) -> Term:
    """The mean edge well inside, as in a letter or a pair of objects, times the typical perimeters.

    With `facing`, only edges that face the centre count, so that a shaded sphere has none.
    """
    scene = Scene.of(image)
    return InnerEdges(scene.map(edge_field), bool(facing), 2 * math.pi * scene.radius)


def noise_like(image: Scene | np.ndarray) -> Term:
    """1 if the slope across the outline is nil, down to 0 once noise could not have made it."""
    scene = Scene.of(image)
    return NoiseLike(scene.map(edge_field), noise_grain(scene))


def noise_grain(scene: Scene) -> float:
    """The length over which white noise is correlated once it is blurred."""
    return 2 * math.sqrt(math.pi) * broad_blur(scene)


@inlined
def standard_score(total: float, points: int, length: float, grain: float) -> float:
    """For a sum of slopes, each of unit noise, taken at `points` along a curve of `length`.

    A short curve is discounted: it sums too few pixels for their noise to be Gaussian.
    """
    independent = min(length / grain, points)
    return total / max(points, 1) * math.sqrt(independent) * length / (length + SHORT)


@inlined
def _spline(field: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Channels 0 and 1 by a quadratic B-spline; NaN beyond the border.

    Bilinear peaks would draw an outline to the centres of pixels.
    """
    if not inside(field, x, y) or min(field.shape[0], field.shape[1]) < 3:
        return math.nan, math.nan
    x, y = min(max(x, 0.5), field.shape[1] - 1.501), min(max(y, 0.5), field.shape[0] - 1.501)
    left, top = int(x - 0.5), int(y - 0.5)
    across, down = _spline_weights(x - left - 1), _spline_weights(y - top - 1)
    fx = fy = np.float32(0)
    for i in range(3):
        for j in range(3):
            row, column, weight = index(top + i), index(left + j), down[i] * across[j]
            fx, fy = fx + weight * field[row, column, 0], fy + weight * field[row, column, 1]
    return np.float64(fx), np.float64(fy)


@inlined
def _spline_weights(off: float) -> tuple[np.float32, ...]:
    before, after = (0.5 - off) ** 2 / 2, (0.5 + off) ** 2 / 2
    return np.float32(before), np.float32(1 - before - after), np.float32(after)


@called
def _mean_agreement(field: np.ndarray, shape: Body) -> tuple[float, float]:
    """Over the part of the outline that is seen, with the share of that part."""
    total, seen = 0.0, 0
    for k in range(POINTS):
        x, y, nx, ny = shape.outline(k, POINTS)
        fx, fy = _spline(field, x, y)
        across = (fx * nx + fy * ny) / math.sqrt(nx * nx + ny * ny)
        squared_cosine = across * across / (fx * fx + fy * fy + 1e-12)
        if not math.isnan(fx):
            total, seen = total + across * (squared_cosine**4 - 0.5), seen + 1
    return total / max(seen, 1), seen / POINTS


@called
def _mean_inner_edge(field: np.ndarray, facing: bool, shape: Body) -> float:
    total = 0.0
    for k in range(CORE_POINTS):
        x, y = shape.inner(k, OF_POINTS)
        fx, fy = bilinear(field, x, y, 0), bilinear(field, x, y, 1)
        dx, dy = (shape.x - x, shape.y - y) if facing else (fx, fy)
        along = fx * dx + fy * dy
        if along > 0 and inside(field, x, y):
            total += along / math.sqrt(dx * dx + dy * dy)
    return total / CORE_POINTS


@called
def _significance(field: np.ndarray, grain: float, shape: Body) -> float:
    total, length, points = 0.0, 0.0, 0
    for k in range(BROAD_POINTS):
        x, y, nx, ny = shape.outline(k, BROAD_POINTS)
        piece = math.sqrt(nx * nx + ny * ny)
        slope = (nearest(field, x, y, 2) * nx + nearest(field, x, y, 3) * ny) / piece
        if inside(field, x, y) and not math.isnan(slope):
            total, length, points = total + slope, length + piece, points + 1
    return standard_score(total, points, length, grain)
