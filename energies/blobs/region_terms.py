"""Unary terms that ask whether the pixels in and around an object look like objects."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from energies.algebra import Term, unary
from energies.blobs.typical import typical_inside
from energies.body import Body
from energies.lookup import bilinear, inside
from energies.scene import Scene
from energies.slopes import TINY, blur, denoised, masked_field, noise_level, pooled, valleys, window
from mpp.core.compiling import called, inlined
from mpp.core.errors import InputError

INNER_POINTS, OUTER_POINTS = 12, 16
INK = 0.04  # The top share of the range of values.
DOUBT = 3.0  # An improbable patch must lose, however good its outline.


@unary
class Inside(NamedTuple):
    field: np.ndarray
    typical_area: float

    def unary(self, shape: Body) -> float:
        root = math.sqrt(shape.area() / self.typical_area)
        return _mean_inside(self.field, shape) * root * math.sqrt(root)


@unary
class Around(NamedTuple):
    field: np.ndarray
    gap: float
    typical_perimeter: float

    def unary(self, shape: Body) -> float:
        return _sum_around(self.field, self.gap, shape) / self.typical_perimeter


def foreground(image: Scene | np.ndarray) -> Term:
    """The mean inside of a map that is 1 well above the local ground and −1 on it, times s^¾.

    s is the object's area in typical areas: evidence grows with size, against a fixed cost.
    """
    scene = Scene.of(image)
    return Inside(scene.map(_foreground_field), math.pi * scene.radius**2)


def probable(image: Scene | np.ndarray, level: float = 0.5) -> Term:
    """As `foreground`, for an image of probabilities: 1 well above `level`, −3 well below."""
    if not 0 < level < 1:
        raise InputError(f"level={level} is not a probability: give a value between 0 and 1.")
    scene = Scene.of(image)
    return Inside(scene.map(_probable_field, float(level)), math.pi * scene.radius**2)


def bright_surround(image: Scene | np.ndarray) -> Term:
    """Whether the pixels just outside are bright for their neighbourhood (1) or dark (−1).

    It is summed along the outline, in typical perimeters, and gives away a part of something
    larger, such as a stripe or a letter.
    """
    scene = Scene.of(image)
    return Around(scene.map(_brightness_field), 2.2 * blur(scene), 2 * math.pi * scene.radius)


def seams(image: Scene | np.ndarray) -> Term:
    """The depth of the troughs and notches in the foreground that the outline runs along.

    It is summed in typical perimeters. Where two objects touch, a seam is all the edge they have.
    """
    scene = Scene.of(image)
    return Around(scene.map(_seam_field), 0.0, 2 * math.pi * scene.radius)


def ink(image: Scene | np.ndarray) -> Term:
    """The share of the inside that has the image's brightest values, times s^¾.

    Lettering and scale bars are printed in them. It is 0 if the sure objects are as bright.
    """
    scene = Scene.of(image)
    return Inside(scene.map(_ink_field), math.pi * scene.radius**2)


def _foreground_field(scene: Scene) -> np.ndarray:
    """The threshold is half the local peak, but never far below that of the whole image."""
    noise, size = scene.statistic(noise_level), window(scene, 0.8)
    height = scene.map(_height, noise)
    peak = ndimage.uniform_filter(ndimage.maximum_filter(height, size), size)
    threshold = np.maximum(peak / 2, 0.85 * scene.statistic(_least_height, noise))
    return masked_field(scene, np.tanh(3 * (height / threshold - 1)))


def _probable_field(scene: Scene, level: float) -> np.ndarray:
    belief = np.tanh(6 * (scene.grey - level) / min(level, 1 - level))
    return masked_field(scene, np.where(belief < 0, DOUBT * belief, belief))


def _brightness_field(scene: Scene) -> np.ndarray:
    noise = scene.statistic(noise_level)
    smooth = scene.map(_smooth, noise)
    low, high = (
        ndimage.uniform_filter(extreme(smooth, window(scene, 2)), window(scene, 1))
        for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    span = high - low + 0.3 * scene.statistic(_least_height, noise) + 3 * noise
    return masked_field(scene, np.tanh(4 * (smooth - (low + high) / 2) / span))


def _seam_field(scene: Scene) -> np.ndarray:
    """Fine for a line between two objects, and broad for the notches at its ends."""
    depth = valleys(scene, 1.3 * blur(scene)) + valleys(scene, max(1.2, 0.2 * scene.radius))
    return masked_field(scene, depth * (scene.map(_foreground_field)[..., 0] + 1) / 2)


def _ink_field(scene: Scene) -> np.ndarray:
    level = scene.statistic(_ink_level)
    return masked_field(scene, (scene.grey > level) * (1 - scene.statistic(_usual_ink, level)))


def _ink_level(samples: Sequence[Scene]) -> float:
    values = pooled(samples, [sample.grey for sample in samples])
    return float(values.max() - INK * np.ptp(values))


def _usual_ink(samples: Sequence[Scene], level: float) -> float:
    return typical_inside(samples, [np.float32(1) * (sample.grey > level) for sample in samples])


def _smooth(scene: Scene, noise: float) -> np.ndarray:
    return ndimage.gaussian_filter(scene.map(denoised, noise).grey, blur(scene))


def _height(scene: Scene, noise: float) -> np.ndarray:
    """Above the ground, which is what remains when all that is narrower than a window is gone."""
    smooth = scene.map(_smooth, noise)
    return smooth - ndimage.grey_opening(smooth, window(scene, 7))


def _least_height(samples: Sequence[Scene], noise: float) -> float:
    """Li's threshold of the heights, from a fixed number of steps so that units cannot matter."""
    heights = pooled(samples, [sample.map(_height, noise) for sample in samples])[::3]
    threshold = float(heights.mean())
    for _ in range(12):
        above = heights > threshold
        if above.all() or not above.any():
            break
        high, low = float(heights[above].mean()), float(heights[~above].mean())
        threshold = (high - low) / math.log(high / max(low, 1e-3 * high))
    return threshold + TINY


@called
def _mean_inside(field: np.ndarray, shape: Body) -> float:
    total = 0.0
    for k in range(INNER_POINTS):
        x, y = shape.inner(k, INNER_POINTS)
        # With its mirror image, so that the sample pulls the centre no way.
        total += _value_or_zero(field, x, y) + _value_or_zero(
            field, 2 * shape.x - x, 2 * shape.y - y
        )
    return total / (2 * INNER_POINTS)


@called
def _sum_around(field: np.ndarray, gap: float, shape: Body) -> float:
    total = 0.0
    for k in range(OUTER_POINTS):
        x, y, nx, ny = shape.outline(k, OUTER_POINTS)
        piece = math.sqrt(nx * nx + ny * ny)
        total += piece * _value_or_zero(field, x + gap / piece * nx, y + gap / piece * ny)
    return total


@inlined
def _value_or_zero(field: np.ndarray, x: float, y: float) -> float:
    value = bilinear(field, x, y, 0)
    return value if inside(field, x, y) and not math.isnan(value) else 0.0
