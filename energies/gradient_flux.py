"""The flux of the image's gradient through an outline (Tournaire et al., 2010)."""

import math
from typing import NamedTuple

import numpy as np

from energies.algebra import Bounds, Term, unary
from energies.body import Body
from energies.lookup import as_field
from energies.scene import Scene
from mpp.core.compiling import index, summing
from mpp.core.errors import InputError


@unary
class Flux(NamedTuple):
    by_rows: np.ndarray  # The gradient as (x, y), and
    by_columns: np.ndarray  # as (y, x) of the transposed image: each edge runs along memory.

    def unary(self, shape: Body) -> float:
        total = 0.0
        x0, y0 = shape.corner(0)
        for k in range(shape.sides()):
            x1, y1 = shape.corner(k + 1)
            if abs(x1 - x0) >= abs(y1 - y0):
                total += _edge_flux(self.by_rows, x0, y0, x1, y1)
            else:
                total += _edge_flux(self.by_columns, y1, x1, y0, x0)
            x0, y0 = x1, y1
        return total

    def bounds(self) -> Bounds:
        return 0.0, math.inf


def flux(image: Scene | np.ndarray, sigma: float = 1.0) -> Term:
    """∮ max(0, −∇I · n) along the outline: large where the object is brighter than its surround.

    The gradient, that of a Gaussian of width `sigma`, is constant on each pixel and 0 outside.
    """
    if not 0.34 <= sigma <= 100:
        raise InputError(f"sigma={sigma} is out of range: choose a width from 0.34 to 100 pixels.")
    return Scene.of(image).map(_flux, float(sigma))


def gradient(scene: Scene, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The slopes along x and along y, scaled so that a ramp of slope 1 gives exactly 1."""
    from scipy.ndimage import correlate1d

    k = np.arange(-int(3 * sigma), int(3 * sigma) + 1)
    bell = np.exp(-(k**2) / (2 * sigma**2))
    smooth, derive = bell / bell.sum(), k * bell / (k**2 * bell).sum()

    def along(axis: int) -> np.ndarray:
        slope = correlate1d(scene.grey, derive, axis, mode="nearest")
        slope = correlate1d(slope, smooth, 1 - axis, mode="nearest")
        return slope if scene.valid is None else slope * scene.valid

    return along(1), along(0)


def _flux(scene: Scene, sigma: float) -> Flux:
    along_x, along_y = scene.map(gradient, sigma)
    return Flux(_bordered(along_x, along_y), _bordered(along_y.T, along_x.T))


def _bordered(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """A field with two rows of zeros above and below, which absorb rounding at the border."""
    return np.ascontiguousarray(np.pad(as_field(along, across), ((2, 2), (0, 0), (0, 0))))


@summing
def _edge_flux(field: np.ndarray, x0: float, y0: float, x1: float, y1: float) -> float:
    """The flux through an edge no steeper than 45°, which meets at most two pixels per column."""
    if x0 == x1:
        return 0.0
    slope = math.copysign(max(abs((y1 - y0) / (x1 - x0)), 1e-12), (y1 - y0) * (x1 - x0))
    ny = np.float32(math.copysign(1.0, x1 - x0))
    nx = np.float32(-slope * ny)  # The inward normal, times the length per unit of x.
    height = y0 + 2.5 - slope * (x0 + 0.5)  # From here on, pixels start at whole numbers.
    enters, leaves = (1.5 - height) / slope, (field.shape[0] - 1.5 - height) / slope
    left = max(min(x0, x1) + 0.5, min(enters, leaves), 0.0)
    right = min(max(x0, x1) + 0.5, max(enters, leaves), float(field.shape[1]))
    total, run = 0.0, 1 / abs(slope)
    for column in range(int(left), math.ceil(right) if left < right else 0):
        start, end = max(left, float(column)), min(right, column + 1.0)
        top = height + slope * (start if slope > 0 else end)
        row, at = int(top), index(column)
        in_upper = min((row + 1 - top) * run, end - start)
        upper = max(np.float32(0), field[index(row), at, 0] * nx + field[index(row), at, 1] * ny)
        lower = max(
            np.float32(0), field[index(row + 1), at, 0] * nx + field[index(row + 1), at, 1] * ny
        )
        total += in_upper * upper + (end - start - in_upper) * lower
    return total
