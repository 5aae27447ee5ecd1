"""Births between two edges that face each other, as in the stroke width transform."""

import numpy as np

from energies.births import BirthMap
from energies.gradient_flux import gradient
from energies.scene import Scene
from mpp.core.errors import InputError

CELL = 2
STEEP = 85  # The percentile of the slope above which a pixel casts a ray.


def facing_edges(image: Scene | np.ndarray, width: float, aspect: float = 5.0) -> list[BirthMap]:
    """Births of bright bars up to `width` pixels wide, and up to `aspect` times as long."""
    if not (2 <= width <= 1000 and aspect >= 1):
        raise InputError("facing_edges needs a width of 2 to 1000 pixels and an aspect from 1 up.")
    weight, half_width, angle = Scene.of(image).map(_bars, int(width))
    expected = np.count_nonzero(weight) / width
    return [
        BirthMap(weight, half_width, half_width * aspect**power, angle, CELL, expected / 2)
        for power in (0.5, 0.9)
    ]


def _bars(scene: Scene, width: int) -> np.ndarray:
    """A ray goes uphill from each steep pixel, and votes for the point halfway to its worst fall.

    Points and vectors are complex numbers, x + iy.
    """
    from scipy.ndimage import gaussian_filter

    along_x, along_y = scene.map(gradient, 1.0)
    slope = along_x + 1j * along_y
    coarse = slope[::CELL, ::CELL]
    # Doubled angles average without cancelling, which steadies the direction of a long edge.
    normal = np.exp(0.5j * np.angle(gaussian_filter(coarse**2, 3.0)))
    rise = (coarse * normal.conj()).real
    rows, columns = np.nonzero(abs(rise) > np.percentile(abs(rise), STEEP))
    start, uphill = CELL * (columns + 1j * rows), (normal * np.sign(rise))[rows, columns]

    fall, half = np.zeros(len(start)), np.ones(len(start))
    for length in range(2, width + 1):
        here = -(slope[_pixels(start + length * uphill, slope.shape)] * uphill.conj()).real
        half[here > fall], fall = length / 2, np.maximum(fall, here)

    strength = np.sqrt(np.sqrt(abs(rise[rows, columns]) * fall) * half)
    votes = np.array([strength, half, np.angle(uphill)])
    order, maps = np.argsort(strength), np.zeros((3, *coarse.shape))  # The strongest comes last.
    maps[:, *_pixels((start + half * uphill)[order] / CELL, coarse.shape)] = votes[:, order]
    return maps


def _pixels(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    rows = np.clip(np.rint(points.imag), 0, shape[0] - 1)
    return rows.astype(int), np.clip(np.rint(points.real), 0, shape[1] - 1).astype(int)
