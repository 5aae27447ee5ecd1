"""Craters in sunlight: the wall nearest the sun is dark, and the one that faces it is bright."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from energies.algebra import Bounds, Term, unary
from energies.births import BirthMap
from energies.body import Body
from energies.lookup import bilinear, inside
from energies.scene import Scene
from energies.slopes import masked_field
from mpp.core.compiling import called, compiled

# Rings, in radii, with the slope of a bowl there: it steepens up to the rim, and falls outside.
RINGS, SLOPES = np.array([0.3, 0.6, 0.85, 1.15, 1.4]), np.array([0.35, 0.75, 0.95, -0.35, -0.15])
SPOKES = 12
_ANGLES = (np.arange(SPOKES) + np.arange(len(RINGS))[:, None] / 2) * math.tau / SPOKES
_SPOKES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)
POINTS = (RINGS[:, None, None] * _SPOKES).reshape(-1, 2)
SHADING = -(SLOPES[:, None, None] * _SPOKES).reshape(-1, 2)  # Under a sun along x, and along y.
SHADING /= np.sqrt((SHADING**2).mean(axis=0))

RADII = [3.3 * 2 ** (k / 3) for k in range(24)]  # Of the bowls that are tried everywhere.
USUAL_SIZES = 9  # So many of them measure the ground's relief; larger ones are too few.
BLURS = (0.0, 1.0, 2.0, 4.0, 8.0)  # Larger craters are read from blurred copies.
QUIETEST = 0.002  # The least relief that any ground is taken to have, of the image's range.


@unary
class BowlLikeness(NamedTuple):
    field: np.ndarray
    sun_x: float
    sun_y: float

    def unary(self, shape: Body) -> float:
        along_x, along_y, spread = _fit(self.field, shape.x, shape.y, math.sqrt(shape.a * shape.b))
        return (along_x * self.sun_x + along_y * self.sun_y) / spread

    def bounds(self) -> Bounds:
        return -1.0, 1.0


@unary
class BowlDepth(NamedTuple):
    field: np.ndarray
    sun_x: float
    sun_y: float
    usual: float  # The ground's own relief is usual * radius ** growth.
    growth: float

    def unary(self, shape: Body) -> float:
        radius = math.sqrt(shape.a * shape.b)
        along_x, along_y, _ = _fit(self.field, shape.x, shape.y, radius)
        depth = max(along_x * self.sun_x + along_y * self.sun_y, 0.0)
        return depth**3 / (depth**3 + (3 * self.usual * radius**self.growth) ** 3)

    def bounds(self) -> Bounds:
        return 0.0, 1.0


def bowl_likeness(image: Scene | np.ndarray) -> Term:
    """The correlation of the image with a sunlit bowl of the object's size, from -1 to 1."""
    scene = Scene.of(image)
    return BowlLikeness(scene.map(_blurred), *scene.statistic(_sun))


def bowl_depth(image: Scene | np.ndarray) -> Term:
    """From 0 to 1: that bowl's contrast; 1/2 at three times what is usual at its size."""
    scene = Scene.of(image)
    return BowlDepth(scene.map(_blurred), *scene.statistic(_sun), *scene.statistic(_usual_relief))


def bowl_births(image: Scene | np.ndarray) -> list[BirthMap]:
    """Discs where the likeness to a bowl peaks."""
    scene = Scene.of(image)
    sun = np.array(scene.statistic(_sun))
    weight, size = np.zeros((2, *scene.shape), np.float32)
    for radius, fits in _scans(scene):
        likeness = fits[..., :2] @ sun / fits[..., 2]
        peaks = np.nonzero((likeness > 0.55) & (likeness == ndimage.maximum_filter(likeness, 3)))
        at = tuple((np.array(peaks) * _stride(radius)).round().astype(int))
        better = likeness[peaks] ** 4 > weight[at]
        size[at] = np.where(better, radius, size[at])
        weight[at] = np.maximum(weight[at], likeness[peaks] ** 4)
    return [BirthMap(weight, size, size, expected=float(weight.sum()))]


def _blurred(scene: Scene) -> np.ndarray:
    """A field for each of `BLURS`, with NaN where there is no data."""
    copies = (ndimage.gaussian_filter(scene.grey, sigma, truncate=3) for sigma in BLURS)
    return np.stack([masked_field(scene, copy) for copy in copies])


def _stride(radius: float) -> float:
    return radius / 2


def _scans(scene: Scene) -> list[tuple[float, np.ndarray]]:
    return [(radius, scene.map(_scan, radius)) for radius in RADII if radius < 6 * scene.radius]


def _scan(scene: Scene, radius: float) -> np.ndarray:
    """The `_fit` of a bowl of one size at each point of a grid."""
    rows, columns = (int((side - 1) / _stride(radius)) + 1 for side in scene.shape)
    fits = np.empty((rows, columns, 3), np.float32)
    _fit_grid(scene.map(_blurred), radius, _stride(radius), fits)
    return fits


def _sun(samples: list[Scene]) -> tuple[float, float]:
    """The unit vector towards the sun: the direction that the most convincing bowls agree on."""
    vote = 0j
    for sample in samples:
        for radius, fits in _scans(sample):
            shading = fits[..., 0] + 1j * fits[..., 1]
            vote += (shading * radius * (abs(shading) / fits[..., 2]) ** 12).sum()
    return math.cos(np.angle(vote)), math.sin(np.angle(vote))


def _usual_relief(samples: list[Scene]) -> tuple[float, float]:
    """The median contrast of a bowl fitted anywhere, as a factor and a power of the radius."""
    usual = []
    for radius in RADII[:USUAL_SIZES]:
        fits = np.concatenate([sample.map(_scan, radius).reshape(-1, 3) for sample in samples])
        depths = np.hypot(fits[:, 0], fits[:, 1])
        usual.append(max(np.median(depths[depths > 0]) if depths.any() else 0, QUIETEST))
    growth, factor = np.polyfit(np.log(RADII[:USUAL_SIZES]), np.log(usual), 1)
    return math.exp(factor), float(growth)


@compiled
def _fit_grid(field: np.ndarray, radius: float, stride: float, fits: np.ndarray) -> None:
    for row in range(fits.shape[0]):
        for column in range(fits.shape[1]):
            fit = _fit(field, column * stride, row * stride, radius)
            fits[row, column, 0], fits[row, column, 1], fits[row, column, 2] = fit


@called
def _fit(field: np.ndarray, x: float, y: float, radius: float) -> tuple[float, float, float]:
    """The image's covariance with a bowl lit along x and along y, and its standard deviation.

    A point without data counts as the mean of the others.
    """
    copy = field[min(max(int(math.log2(radius / 3)), 0), len(field) - 1)]
    count = total = squares = along_x = along_y = seen_x = seen_y = 0.0
    for k in range(len(POINTS)):
        u, v = x + radius * POINTS[k, 0], y + radius * POINTS[k, 1]
        value = bilinear(copy, u, v, 0)
        if inside(copy, u, v) and not math.isnan(value):
            count, total, squares = count + 1, total + value, squares + value * value
            along_x, along_y = along_x + value * SHADING[k, 0], along_y + value * SHADING[k, 1]
            seen_x, seen_y = seen_x + SHADING[k, 0], seen_y + SHADING[k, 1]
    mean, points = total / max(count, 1.0), len(POINTS)
    spread = math.sqrt(max(squares - total * mean, 0.0) / points + QUIETEST**2)
    return (along_x - mean * seen_x) / points, (along_y - mean * seen_y) / points, spread
