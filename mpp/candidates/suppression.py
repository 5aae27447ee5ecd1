"""Non-maximum suppression: of shapes that are one hypothesis, only the best stays."""

import numpy as np

from energies.pairs import intersection_area
from mpp.sampler.measure import measure_pairs
from mpp.shapes.objects import Objects

SAME = 0.5  # Two shapes with this intersection over union are one hypothesis.


def suppress(
    given: Objects, others: Objects, energies: np.ndarray, same: float = SAME
) -> np.ndarray:
    """The positions of the `others`, best first, that repeat no given shape and no better one.

    Duplicates must weigh nothing: ten copies would turn a probability of 0.5 into 0.91.
    """
    order = np.argsort(energies, kind="stable")
    order = order[np.isfinite(energies[order])]
    kept = np.ones(len(given) + len(order), bool).tolist()
    ranked = Objects.join([others[:0], given, others[order]])
    for better, worse in _duplicates(ranked, same).tolist():
        if kept[better] and worse >= len(given):
            kept[worse] = False
    return order[kept[len(given) :]]


def _duplicates(objects: Objects, same: float) -> np.ndarray:
    """The pairs i < j with an intersection over union of `same` ≥ ½, in the order of i."""
    centres, radii, areas = objects.rows[:, :2], objects.radius, objects.area
    # A convex shape that holds half of a symmetric one holds its centre.
    pairs = objects.neighbours(shrink=0.5)
    i, j = pairs.T
    close = np.hypot(*(centres[i] - centres[j]).T) <= np.minimum(radii[i], radii[j])
    pairs = pairs[close & (same * areas[i] <= areas[j]) & (same * areas[j] <= areas[i])]
    shared = measure_pairs(intersection_area(), objects, pairs)
    return pairs[shared >= same * (areas[pairs].sum(axis=1) - shared)]
