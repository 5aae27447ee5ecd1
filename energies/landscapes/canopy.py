"""Maps of a canopy seen from above, in colours or as heights in metres.

No colour is taken for a crown's. Each image tells its own: whatever has a shadow behind it, as
seen from the sun, stands up, and whatever has one in front of it is the ground.
"""

import numpy as np
from scipy import ndimage

from energies.landscapes.terrain import ramp, slope
from energies.scene import Scene
from energies.slopes import pooled

LIGHT, YELLOW, GREEN = range(3)
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0, 1, -1], [-1, 1, 0]], np.float32)
LEAST_SPREAD = np.array([0.08, 0.05, 0.02])  # Of the mean light: less is a plain field's mottle.
BINS = 24  # Of each opponent, over six standard deviations.
FAINT_SHADOWS = 0.02  # A skew of the light's slopes below which the sun is in doubt.
SHRUB, TREE = 1.0, 3.0  # Heights in metres.


def in_colour(scene: Scene) -> bool:
    return len(scene.bands) >= 3 and scene.statistic(_bands_differ)


def foliage(scene: Scene) -> np.ndarray:
    """From -1 to 1, highest on crowns.

    Sunlit leaves, green or dead, reflect little blue, whereas shade is lit by the sky. Where
    the shadows leave no doubt, as on a lawn, they overrule that.
    """
    if in_colour(scene):
        bright, yellow, _ = scene.map(colours)
        leafy, stands = np.tanh(0.7 * yellow + 0.07 * bright), scene.map(standing)
        return leafy + abs(stands) ** 3 * (np.sign(stands) - leafy)
    relief = scene.grey - ndimage.gaussian_filter(scene.grey, 1.5 * scene.radius)
    spread = np.sqrt(ndimage.gaussian_filter(relief**2, 1.5 * scene.radius) + SHRUB**2)
    return np.tanh(0.7 * relief / spread)


def light(scene: Scene) -> np.ndarray:
    return scene.map(colours)[LIGHT] if in_colour(scene) else scene.map(foliage)


def hue(scene: Scene) -> np.ndarray:
    return scene.map(colours)[GREEN] if in_colour(scene) else scene.map(foliage)


def standing(scene: Scene) -> np.ndarray:
    """From -1 on what is surely the ground to 1 on what surely stands up."""
    if not in_colour(scene):
        return ramp(scene.grey, SHRUB, TREE) - 1
    return scene.statistic(_standing_colours).flat[scene.map(_colour_bins)] * scene.map(_sunlit)


def sun(scene: Scene) -> np.ndarray:
    """The unit vector (x, y) towards the sun; shorter if shadows are faint, and 0 for heights."""
    return scene.statistic(_sun) if in_colour(scene) else np.zeros(2)


def colours(scene: Scene) -> np.ndarray:
    """Light, yellow and green, in standard deviations from the whole image's means."""
    mean, spread = scene.statistic(_colour_levels)
    return (scene.map(_opponents) - mean[:, None, None]) / spread[:, None, None]


def _bands_differ(samples: list[Scene]) -> bool:
    return any(np.ptp(sample.bands[:3], axis=0).any() for sample in samples)


def _opponents(scene: Scene) -> np.ndarray:
    return np.tensordot(OPPONENTS, scene.bands[:3], 1)


def _colour_levels(samples: list[Scene]) -> np.ndarray:
    values = np.array(
        [pooled(samples, maps) for maps in zip(*map(_opponents, samples), strict=True)]
    )
    mean = values.mean(axis=1, dtype=float)
    spread = np.maximum(values.std(axis=1, dtype=float), LEAST_SPREAD * abs(mean[LIGHT]) + 1e-30)
    return np.array([mean, spread], np.float32)


def _sunlit(scene: Scene) -> np.ndarray:
    level, blur = scene.statistic(_shade_level)
    return (1 + np.tanh((scene.map(_opponents)[LIGHT] - level) / blur)) / 2


def _shade_level(samples: list[Scene]) -> tuple[float, float]:
    """The light that parts shade from sun, and how sharply. Dark crowns on a lawn are no shade."""
    values = pooled(samples, [sample.map(_opponents)[LIGHT] for sample in samples])
    mean, spread = _colour_levels(samples)[:, LIGHT]
    level = min(mean - spread / 2, max(1.6 * np.quantile(values, 0.02), 0.4 * mean))
    return float(level), float(min(spread / 2, abs(level) / 4) + 1e-30)


def _colour_bins(scene: Scene) -> np.ndarray:
    smooth = ndimage.gaussian_filter(scene.map(colours), scene.radius / 10, axes=(1, 2))
    bins = ((smooth / 6 + 0.5) * BINS).astype(int)
    return np.ravel_multi_index(tuple(bins), (BINS,) * 3, mode="clip")


def _sun(samples: list[Scene]) -> np.ndarray:
    """Going sunwards, a cast shadow starts abruptly and fades up the flank of its crown."""
    slopes = pooled(samples, [slope(s.map(light), s.radius / 6) for s in samples]).astype(complex)
    skew = -(slopes * abs(slopes)).sum() / ((abs(slopes) ** 2).sum() + 1e-30)
    return np.array([skew.real, skew.imag]) / max(abs(skew), FAINT_SHADOWS)


def _shadow_behind(scene: Scene) -> np.ndarray:
    """For sunlit pixels, how much more shade lies a crown's reach behind than in front."""
    sunlit, step = scene.map(_sunlit), 1.2 * scene.radius * sun(scene)[::-1]
    smooth = ndimage.gaussian_filter(sunlit, scene.radius / 4)
    front, behind = (ndimage.shift(smooth, s, order=1, mode="nearest") for s in (-step, step))
    return sunlit * (front - behind)


def _standing_colours(samples: list[Scene]) -> np.ndarray:
    """For each colour, how much likelier it is to cast a shadow than to border on its far end."""
    bins = pooled(samples, [sample.map(_colour_bins) for sample in samples]).astype(int)
    behind = pooled(samples, [_shadow_behind(sample) for sample in samples])

    def density(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins, np.maximum(weights, 0), BINS**3).reshape((BINS,) * 3)
        return ndimage.gaussian_filter(counts / (counts.sum() + 1), 1.2) + 1e-4

    crown, ground = density(behind), density(-behind)
    return ((crown - ground) / (crown + ground)).astype(np.float32)
