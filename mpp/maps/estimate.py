"""The typical diameter and the polarity of an image's objects, when the user gives none.

Ellipses are snapped onto the edges at every octave of size, for both polarities. Of two that
overlap the better stays. The polarity with more evidence wins, and the diameter is the median of
its ellipses around the size that holds most of that evidence.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from energies.blobs.edge_terms import SIGNIFICANT, noise_grain
from energies.blobs.snapping import snap
from energies.blobs.typical import median
from energies.scene import Scene
from energies.slopes import edge_field
from mpp.maps.resample import filled

Polarity = Literal["bright", "dark"]
SIGNS: dict[Polarity, int] = {"bright": 1, "dark": -1}

# In the pixels of an octave. Any finer, texture hides an outline; any coarser, a clump looks round.
USUAL_RADIUS, LEAST_RADIUS, MOST_RADIUS = 7.0, 4.5, 24.0
SEED_RADII = (3.5, 7.0, 12.0, 20.0)  # A small seed stops at the texture inside a large object.
FINEST_RADIUS = 1.5  # The first octave has no finer one to leave small objects to.
PLAUSIBLE_FIT = 0.33
# Each octave down has four times as many places where texture may fit, so it must fit better.
RARE_RADIUS, STRICTER = 32.0, 0.025
BLOB = np.dtype([(name, "f8") for name in ("x", "y", "radius", "quality")])


class Estimate(NamedTuple):
    diameter: float | None  # None if nothing stands out from the noise.
    polarity: Polarity


def estimate(
    overview: Scene | None,
    shrink: float = 1.0,
    windows: Sequence[Scene] = (),
    *,
    diameter: float | None = None,
    polarity: Polarity | None = None,
    within: tuple[float, float] = (0.0, math.inf),
) -> Estimate:
    """Fill in whichever of `diameter`, in the image's pixels, and `polarity` is None.

    overview  the whole image, `shrink` times smaller
    windows   samples of it at full size, for objects that are lost in the overview
    within    the range in which an unknown diameter lies
    """
    polarities = [polarity] if polarity else list(SIGNS)
    sizes = (within[0] / 2, within[1] / 2) if diameter is None else (diameter / 4, diameter)
    most, best = 0.0, Estimate(diameter, polarities[0])
    for scenes, scale in (([overview] if overview else [], shrink), (windows, 1.0)):
        pictures = [
            s.grey if s.valid is None else np.where(s.valid, s.grey, np.nan) for s in scenes
        ]
        found = [_blobs(picture, scale, polarities, sizes) for picture in pictures]
        area = scale**2 * sum(np.isfinite(picture).sum() for picture in pictures)
        for side in polarities if area else ():
            blobs = np.concatenate([each[side] for each in found])
            density = _evidence(blobs).sum() / area
            if density > most:
                most, best = density, Estimate(diameter or 2 * _typical_radius(blobs), side)
    return best


def _evidence(blobs: np.ndarray) -> np.ndarray:
    """The best blob counts as the next best: it may be a magnified inset, or a dish."""
    evidence = blobs["quality"] ** 2 * blobs["radius"] ** 0.75
    return np.minimum(evidence, np.sort(evidence)[-2]) if len(blobs) > 1 else evidence


def _typical_radius(blobs: np.ndarray) -> float:
    """The second median counts objects rather than outline, without the specks of texture."""
    rough = median(blobs["radius"], _evidence(blobs))
    alike = blobs[(blobs["radius"] > rough / 2) & (blobs["radius"] < rough * 2)]
    return median(alike["radius"], alike["quality"] ** 2)


def _blobs(
    picture: np.ndarray, scale: float, polarities: list[Polarity], radii: tuple[float, float]
) -> dict[Polarity, np.ndarray]:
    """BLOB records in the image's pixels, with radii in the range given, for each polarity."""
    found = {side: [np.zeros(0, BLOB)] for side in polarities}
    for grey, pixel in _octaves(picture, scale):
        least = FINEST_RADIUS if pixel == scale else LEAST_RADIUS
        low, high = max(least, radii[0] / pixel), min(MOST_RADIUS, radii[1] / pixel)
        valid = np.isfinite(grey)
        if low >= high or not valid.any():
            continue
        scene = Scene(filled(grey[None], valid), None if valid.all() else valid, USUAL_RADIUS)
        field = edge_field(scene)
        seeds = SEED_RADII[:2] if low < LEAST_RADIUS else SEED_RADII[1:]
        for side in polarities:
            ellipses = snap(SIGNS[side] * field, noise_grain(scene), seeds)
            found[side].append(_plausible(ellipses, low, high, pixel))
    return {side: _apart(np.concatenate(blobs)) for side, blobs in found.items()}


def _octaves(grey: np.ndarray, pixel: float) -> Iterator[tuple[np.ndarray, float]]:
    """The picture halved again and again, each time with the side of its pixels."""
    while True:
        yield grey, pixel
        height, width = grey.shape[0] // 2, grey.shape[1] // 2
        if min(height, width) < 2 * LEAST_RADIUS:
            return
        grey = grey[: 2 * height, : 2 * width].reshape(height, 2, width, 2).mean(axis=(1, 3))
        pixel *= 2


def _plausible(ellipses: np.ndarray, low: float, high: float, pixel: float) -> np.ndarray:
    radius = np.sqrt(ellipses["a"] * ellipses["b"])
    blobs = np.empty(len(ellipses), BLOB)
    blobs["x"], blobs["y"] = (ellipses["x"] + 0.5) * pixel, (ellipses["y"] + 0.5) * pixel
    blobs["radius"] = radius * pixel
    octaves_below = np.log2(np.maximum(RARE_RADIUS / blobs["radius"], 1))
    blobs["quality"] = ellipses["fit"] - PLAUSIBLE_FIT - STRICTER * octaves_below
    sure = (blobs["quality"] > 0) & (ellipses["significance"] > SIGNIFICANT)
    return blobs[sure & (radius > low) & (radius < high)]


def _apart(blobs: np.ndarray) -> np.ndarray:
    """The best blobs first, less each that holds, or lies in, one before it."""
    blobs = blobs[np.argsort(-blobs["quality"] * np.sqrt(blobs["radius"]), kind="stable")]
    centres = np.column_stack([blobs["x"], blobs["y"]])
    tree = KDTree(centres)
    kept, covered = np.zeros((2, len(blobs)), bool)
    for i in range(len(blobs)):
        if not covered[i]:
            within = tree.query_ball_point(centres[i], blobs["radius"][i])
            kept[i] = not kept[within].any()
            covered[within] = True
    return blobs[kept]
