"""The image's edges, freed of its units, its uneven light and its noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from energies.gradient_flux import gradient
from energies.lookup import as_field
from energies.scene import Scene

TINY = 1e-20  # Keeps a constant image from dividing 0 by 0.
RAYLEIGH_P20 = 0.668  # The 20th percentile of |∇I| in noise, in standard deviations.
NOISE_PEAK = 4.0  # In the same units, the slope that noise reaches,
CLEAR_PEAK = 14.0  # and the slope that it cannot disturb.


def blur(scene: Scene) -> float:
    """The width of the Gaussian under which edges are measured."""
    return max(0.85, 0.053 * scene.radius)


def broad_blur(scene: Scene) -> float:
    """The width under which an edge is told from noise: less exact, and more sensitive."""
    return max(blur(scene), 0.2 * scene.radius)


def window(scene: Scene, radii: float) -> int:
    """The odd number of pixels nearest to so many typical radii."""
    return 2 * int(radii * scene.radius / 2) + 1


def edge_field(scene: Scene) -> np.ndarray:
    """Four channels: F along x and y, then a broad −∇I along x and y in units of its noise.

    F = −∇I / (½ |∇I| + ½ its local maximum + a floor), taken on the denoised image, is
    shorter than 1 and points out of bright objects, whether they are dim or glaring.
    """
    noise = scene.statistic(noise_level)
    along_x, along_y, steepness = scene.map(_local_slopes, noise)
    peak, floor = scene.map(_peak, noise), scene.statistic(_edge_floor, noise)
    scale = -1 / ((steepness + peak) / 2 + floor)
    broad_noise = noise * (blur(scene) / broad_blur(scene)) ** 2
    broad = [slope / -broad_noise for slope in gradient(scene, broad_blur(scene))]
    return masked_field(scene, along_x * scale, along_y * scale, *broad)


def valleys(scene: Scene, sigma: float) -> np.ndarray:
    """From 0 to 1: how deep a trough or a notch is for the edges nearby. A lone edge has none.

    It is the greatest upward curvature less a share of the slope, both over a blur of `sigma`.
    """
    noise = scene.statistic(noise_level)
    smooth = ndimage.gaussian_filter(scene.map(denoised, noise).grey, sigma, mode="nearest")
    grid = np.pad(smooth, 1, "edge")
    above, below, left, right = grid[:-2, 1:-1], grid[2:, 1:-1], grid[1:-1, :-2], grid[1:-1, 2:]
    xx, yy = left + right - 2 * smooth, above + below - 2 * smooth
    xy = (grid[2:, 2:] + grid[:-2, :-2] - grid[2:, :-2] - grid[:-2, 2:]) / 4
    curvature = (xx + yy) / 2 + np.sqrt((xx - yy) ** 2 / 4 + xy**2)
    slope = np.sqrt((right - left) ** 2 + (below - above) ** 2) / 2
    depth = np.maximum(sigma**2 * curvature - 0.6 * sigma * slope, 0)
    edge = blur(scene) * (scene.map(_peak, noise) + scene.statistic(_edge_floor, noise))
    return np.tanh(2 * depth / edge)


def denoised(scene: Scene, noise: float) -> Scene:
    """The scene, blurred wherever no edge nearby stands clear of the noise."""
    size = window(scene, 1)
    peak = ndimage.uniform_filter(ndimage.maximum_filter(scene.map(_steepness), size), size)
    clear = np.clip((peak / noise - NOISE_PEAK) / (CLEAR_PEAK - NOISE_PEAK), 0, 1)
    blurred = ndimage.gaussian_filter(scene.grey, 0.15 * scene.radius)
    return replace(scene, bands=(blurred + clear * (scene.grey - blurred))[None])


def masked_field(scene: Scene, *channels: np.ndarray) -> np.ndarray:
    """A field that is NaN where the scene has no data."""
    field = as_field(*channels)
    if scene.valid is not None:
        field[~scene.valid] = np.nan
    return field


def pooled(samples: Sequence[Scene], maps: Sequence[np.ndarray]) -> np.ndarray:
    """The values of a map of each sample at its valid pixels; a lone 0 if there is none."""
    values = np.concatenate(
        [
            values.ravel() if sample.valid is None else values[sample.valid]
            for sample, values in zip(samples, maps, strict=True)
        ]
    )
    return values if len(values) else np.zeros(1, np.float32)


def _steepness(scene: Scene) -> np.ndarray:
    along_x, along_y = gradient(scene, blur(scene))
    return np.sqrt(along_x**2 + along_y**2)


def _local_slopes(scene: Scene, noise: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the denoised scene, less the tilt that uneven light gives to a whole neighbourhood."""
    along_x, along_y = (
        slope - ndimage.uniform_filter(slope, window(scene, 6))
        for slope in gradient(scene.map(denoised, noise), blur(scene))
    )
    return along_x, along_y, np.sqrt(along_x**2 + along_y**2)


def _peak(scene: Scene, noise: float) -> np.ndarray:
    return ndimage.maximum_filter(scene.map(_local_slopes, noise)[2], window(scene, 1.4))


def noise_level(samples: Sequence[Scene]) -> float:
    """The standard deviation that noise gives to a component of the gradient.

    The gentlest slopes tell it, unless objects crowd the image or its ground is clipped flat; so it
    is kept near what the finest grain implies, which objects hardly touch (Immerkær, 1996).
    """
    steepness = pooled(samples, [sample.map(_steepness) for sample in samples])
    grain = pooled(samples, [_grain(sample.grey) for sample in samples]).std()
    if_white = grain / (np.sqrt(8 * np.pi) * blur(samples[0]) ** 2)
    gentle = np.percentile(steepness, 20) / RAYLEIGH_P20
    return float(np.clip(gentle, if_white, 2 * if_white)) + TINY


def _grain(grey: np.ndarray) -> np.ndarray:
    """The second difference along both axes, scaled to leave white noise as strong as it was."""
    return np.diff(np.diff(np.pad(grey, 1, "symmetric"), 2, axis=0), 2, axis=1) / 6


def _edge_floor(samples: Sequence[Scene], noise: float) -> float:
    """The slope below which an edge fades: that of the ground, and a share of the steepest."""
    steepness = [sample.map(_local_slopes, noise)[2] for sample in samples]
    gentle, steep = np.percentile(pooled(samples, steepness), [20, 99.5])
    return float(gentle + 0.07 * steep + 0.1 * noise)
