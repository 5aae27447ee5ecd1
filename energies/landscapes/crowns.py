"""Tree crowns: round patches of foliage that stand up, brightest towards the sun."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from energies.algebra import Bounds, Term, unary
from energies.births import BirthMap
from energies.body import Body
from energies.landscapes import canopy
from energies.landscapes.terrain import slope
from energies.lookup import as_field, bilinear
from energies.scene import Scene
from energies.slopes import pooled
from mpp.core.compiling import called, inlined

RAYS = 16
COS, SIN = np.cos(np.arange(RAYS) * math.tau / RAYS), np.sin(np.arange(RAYS) * math.tau / RAYS)
AROUND, FLANK, RIM = 1.15, 0.7, 0.85  # In radii: a crown's ragged fringe lies outside its rim.
BIRTH_SIZES = (0.6, 0.85, 1.2, 1.7)


@unary
class Core(NamedTuple):
    field: np.ndarray

    def unary(self, shape: Body) -> float:
        return _core(self.field, shape)

    def bounds(self) -> Bounds:
        return -1.0, 1.0


@unary
class Drop(NamedTuple):
    """The mean drop from the core to the surroundings, counting no ray for more than `most`."""

    field: np.ndarray
    most: float

    def unary(self, shape: Body) -> float:
        return _drop(self.field, self.most, shape)

    def bounds(self) -> Bounds:
        return -2.0, self.most


@unary
class Outward(NamedTuple):
    """The mean of a vector field along the rays; of one with `doubled` angles, either way."""

    field: np.ndarray
    distance: float
    doubled: bool

    def unary(self, shape: Body) -> float:
        return _outward(self.field, self.distance, self.doubled, shape)

    def bounds(self) -> Bounds:
        return -1.0, 1.0


def foliage_contrast(image: Scene | np.ndarray) -> Term:
    """How much more foliage, or height, the object has than its surroundings; up to 2."""
    return Drop(Scene.of(image).map(_smoothed, canopy.foliage), 2.0)


def foliage_spill(image: Scene | np.ndarray) -> Term:
    """How much more the surroundings have, on the sides where they do: part of a larger crown."""
    rises: Term = Drop(Scene.of(image).map(_smoothed, canopy.foliage), 0.0)
    return -rises


def standing_up(image: Scene | np.ndarray) -> Term:
    """From -1 if the object has the colours or height of the ground, to 1 for those of a crown."""
    return Core(Scene.of(image).map(_smoothed, canopy.standing))


def sunny_flank(image: Scene | np.ndarray) -> Term:
    """How much better lit the object's foliage is towards the sun than away from it."""
    scene = Scene.of(image)
    field = scene.map(_smoothed, canopy.foliage) * canopy.sun(scene).astype(np.float32)
    return Outward(field, FLANK, False)


def round_edges(image: Scene | np.ndarray) -> Term:
    """From -1 to 1: how well edges of light or hue, of either sign, follow the outline."""
    return Outward(Scene.of(image).map(_edge_directions), RIM, True)


def crown_births(image: Scene | np.ndarray) -> list[BirthMap]:
    """Discs where the foliage is a blob of their size."""
    scene = Scene.of(image)
    crowns = scene.map(canopy.foliage) + scene.map(canopy.standing)
    radii = scene.radius * np.array(BIRTH_SIZES)
    blurred = [ndimage.gaussian_filter(crowns, r / 2) for r in (*radii, 1.4 * radii[-1])]
    blobs = -np.diff(blurred, axis=0)
    best = np.tanh(blobs.max(axis=0).clip(0) / 0.15) * (
        True if scene.valid is None else scene.valid
    )
    radius = radii[blobs.argmax(axis=0)]
    expected = (best > 0.2).sum() / (math.pi * scene.radius**2)
    return [BirthMap(best**2, radius, radius, expected=float(expected))]


def _smoothed(scene: Scene, make: Callable[[Scene], np.ndarray]) -> np.ndarray:
    return as_field(ndimage.gaussian_filter(scene.map(make), scene.radius / 5))


def _edge_directions(scene: Scene) -> np.ndarray:
    """The gradient with its angle doubled, and a length near 1 on all but faint edges."""
    doubled, strength = scene.map(_edges).sum(axis=0), scene.map(_edge_strength)
    field = doubled / (strength * (strength + scene.statistic(_usual_strength)) + 1e-12)
    return ndimage.gaussian_filter(as_field(field.real, field.imag), scene.radius / 8, axes=(0, 1))


def _edges(scene: Scene) -> np.ndarray:
    maps = scene.map(canopy.light), scene.map(canopy.hue)
    return np.stack([slope(values, scene.radius / 8) ** 2 for values in maps])


def _edge_strength(scene: Scene) -> np.ndarray:
    return np.sqrt(abs(scene.map(_edges)).sum(axis=0))


def _usual_strength(samples: list[Scene]) -> float:
    usual = pooled(samples, [sample.map(_edge_strength) for sample in samples]).mean()
    return max(float(usual), 0.5 / samples[0].radius)  # A plain field's ripples are no edges.


@called
def _core(field: np.ndarray, shape: Body) -> float:
    total = 0.0
    for k in range(RAYS):
        x, y, _, _ = _ray(shape, k, 0.25 if k % 4 == 0 else 0.6)
        total += bilinear(field, x, y, 0)
    return total / RAYS


@called
def _drop(field: np.ndarray, most: float, shape: Body) -> float:
    core, total = _core(field, shape), 0.0
    for k in range(RAYS):
        x, y, _, _ = _ray(shape, k, AROUND)
        total += min(core - bilinear(field, x, y, 0), most)
    return total / RAYS


@called
def _outward(field: np.ndarray, distance: float, doubled: bool, shape: Body) -> float:
    total = 0.0
    for k in range(RAYS):
        x, y, dx, dy = _ray(shape, k, distance)
        if doubled:
            dx, dy = dx * dx - dy * dy, 2 * dx * dy
        total += bilinear(field, x, y, 0) * dx + bilinear(field, x, y, 1) * dy
    return total / RAYS


@inlined
def _ray(shape: Body, k: int, distance: float) -> tuple[float, float, float, float]:
    """The point at `distance` radii along ray k, and the ray's direction."""
    u, v = COS[k], SIN[k]
    x, y = shape.place(distance * u, distance * v)
    return x, y, u * shape.cos - v * shape.sin, u * shape.sin + v * shape.cos
