"""Shapes worth trying: where birth maps point, the halves of objects, and no repeats."""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from energies.births import BirthMap
from energies.pairs import intersection_area
from mpp.sampler.measure import measure_pairs
from mpp.sampler.process import Process
from mpp.shapes.families import Circle, allows
from mpp.shapes.objects import Objects

SAME = 0.5  # Two shapes with this intersection over union are one hypothesis.


def distinct(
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


def in_every_shape(rows: np.ndarray, process: Process) -> Objects:
    """Each of the rows (x, y, a, b, angle) as each shape of the process that allows its size."""
    parts = []
    for kind, shape in enumerate(process.shapes):
        part = np.column_stack([rows, np.full(len(rows), kind)])
        if isinstance(shape, Circle):
            part[:, 2:5] = np.sqrt(part[:, 2:3] * part[:, 3:4]) * (1, 1, 0)
        parts.append(part[allows(shape.limits, part[:, 2], part[:, 3])])
    return Objects(np.vstack(parts), process.forms)


def _duplicates(objects: Objects, same: float) -> np.ndarray:
    """The pairs i < j with an intersection over union of `same` ≥ ½, in the order of i."""
    centres, radii, areas = objects.rows[:, :2], objects.radius, objects.area
    # A convex shape that holds half of a symmetric one holds its centre.
    pairs = KDTree(centres).query_pairs(radii.max(initial=0), output_type="ndarray")
    i, j = pairs.T
    close = np.hypot(*(centres[i] - centres[j]).T) <= np.minimum(radii[i], radii[j])
    pairs = pairs[close & (same * areas[i] <= areas[j]) & (same * areas[j] <= areas[i])]
    shared = measure_pairs(intersection_area(), objects, pairs)
    pairs = pairs[shared >= same * (areas[pairs].sum(axis=1) - shared)]
    return pairs[np.argsort(pairs[:, 0])]


def peaks(
    births: BirthMap, most: int, process: Process, generator: np.random.Generator
) -> np.ndarray:
    """Rows (x, y, a, b, angle) at the highest peaks of a birth map."""
    weight = births.weight
    down, across = np.nonzero((weight > 0) & (weight == maximum_filter(weight, 3)))
    highest = np.argsort(-weight[down, across], kind="stable")[:most]
    cells = down[highest], across[highest]
    marks = process.shapes[0].draw(generator, len(highest))
    for column, suggested in enumerate((births.a, births.b, births.angle)):
        if suggested is not None:
            marks[:, column] = np.broadcast_to(suggested, weight.shape)[cells]
    return np.column_stack([(np.transpose(cells[::-1]) + 0.5) * births.cell - 0.5, marks])


def halves(objects: Objects) -> np.ndarray:
    """Rows for the two halves of each object: it may be two that touch."""
    x, y, a, b, angle, _ = objects.rows.T
    long, short = np.maximum(a, b) / 2, np.minimum(a, b)
    angle = angle + np.where(a < b, np.pi / 2, 0)
    dx, dy = long * np.cos(angle), long * np.sin(angle)
    return np.hstack([[x + side * dx, y + side * dy, long, short, angle] for side in (-1, 1)]).T
