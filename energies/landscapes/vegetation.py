"""Maps of a canopy model, or of a surface model with its terrain and roofs. All is in metres."""

import math

import numpy as np
from scipy import ndimage

from energies.landscapes.terrain import height_above_ground, is_noise, metres, roughness
from energies.scene import Scene
from energies.slopes import pooled

TALLEST, LOWEST = 120.0, 2.0  # Of trees.
STAND = 10.0  # The side of a patch that shows the local relief.
OPEN, LEVEL = 0.1, 0.5  # How rough open ground may be, and how far from 0 in a canopy model.
FACET, TRUE, CURVED = 2.5, 0.1, 0.12  # A roof's plane: its side, roughness and Laplacian (1/m).
HOUSE, SHARE = (
    10.0,
    0.08,
)  # Within a house's width, planes are so much of a roof, and less of leaves.
ROUGH, WING = 0.22, 30.0  # A lesser facet: its roughness at pixels of 1 m, and its way to a plane.
RIDGE, CHIMNEY = 2.5, 2.5  # How far a roof goes on beside its facets, and above them.


def has_heights(scene: Scene) -> bool:
    """Whether the image holds heights in metres, and is no photograph."""
    return scene.statistic(_has_heights)


def ground(scene: Scene) -> np.ndarray:
    if scene.statistic(_is_canopy_model) and not is_noise(scene):
        return np.zeros_like(scene.grey)
    return scene.grey - scene.map(height_above_ground, LOWEST)


def canopy(scene: Scene) -> np.ndarray:
    """The height above the ground, less the pits where a pulse went deep into a crown."""
    heights = scene.grey - scene.map(ground)
    filled = np.maximum(heights, ndimage.median_filter(heights, 3))
    return ndimage.gaussian_filter(filled, max(scene.radius / 12, 0.3))


def wooded(scene: Scene) -> np.ndarray:
    """Where something stands that is no roof."""
    standing = (scene.map(canopy) > LOWEST) & ~scene.map(_roofs)
    return standing if scene.valid is None else standing & scene.valid


def _roofs(scene: Scene) -> np.ndarray:
    """True planes, the facets that lead on from them, and what lies beside and not far above."""
    metre, heights = 1 / metres(scene), scene.map(canopy)
    side, high = max(int(FACET * metre), 3) | 1, heights > LOWEST
    if scene.valid is not None:
        high &= ndimage.minimum_filter(scene.valid, side)
    # Where in a coarse pixel a pulse fell is unknown. Those shrunk for wide crowns are smoother.
    lax = math.sqrt(max(min(2 / metre, 4 / scene.radius), 1))
    planes = high & (scene.map(roughness, side) < TRUE * lax)
    if not planes.any():
        return planes
    planes &= abs(_laplacian(scene.grey, side)) * metre**2 < CURVED * lax  # Even smooth crowns are.
    share, cover = (
        ndimage.uniform_filter(m * 1.0, round(HOUSE * metre) | 1) for m in (planes, high)
    )
    planes &= share > SHARE * cover
    facets = high & (scene.map(roughness, 3) < ROUGH * math.sqrt(metres(scene)))
    joined = ndimage.label(high & ndimage.maximum_filter(facets, 2 * round(metre) + 1))[0]
    facets &= np.isin(joined, joined[planes]) & ndimage.maximum_filter(
        planes, 2 * round(WING * metre) + 1
    )
    levels = ndimage.maximum_filter(heights * (planes | facets), 2 * round(RIDGE * metre) + 1)
    return (levels > 0) & (heights < levels + CHIMNEY)


def _laplacian(values: np.ndarray, side: int) -> np.ndarray:
    """Of the paraboloid that best fits each square window."""
    bowl = np.arange(side) * (np.arange(side) - side + 1.0)
    bowl = 2 * (bowl - bowl.mean()) / bowl.var() / side
    across, down = (ndimage.uniform_filter1d(values, side, axis) for axis in (0, 1))
    return ndimage.correlate1d(across, bowl, 1) + ndimage.correlate1d(down, bowl, 0)


def _has_heights(samples: list[Scene]) -> bool:
    """The light of a photograph, taken for metres, rises and falls more than any forest."""
    if any(np.ptp(sample.bands[:3], axis=0).any() for sample in samples if len(sample.bands) > 1):
        return False
    side = round(min(STAND / metres(samples[0]), 5 * samples[0].radius)) | 1
    relief = [ndimage.morphological_gradient(sample.grey, side) for sample in samples]
    return bool(np.quantile(pooled(samples, relief), 0.9) < TALLEST) or all(map(is_noise, samples))


def _is_canopy_model(samples: list[Scene]) -> bool:
    """Whether the ground is off already: all is as low as trees, and open ground lies at 0."""
    values = pooled(samples, [sample.grey for sample in samples])
    if np.quantile(values, 0.99) > TALLEST or np.quantile(values, 0.1) < -LOWEST:
        return False
    bare = [
        (s.map(roughness, 3) < OPEN) & (s.map(height_above_ground, LOWEST) < LEVEL) for s in samples
    ]
    return bool((pooled(samples, bare) & (abs(values) > LEVEL)).mean() < 0.02)
