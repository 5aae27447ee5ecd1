"""Shapes worth trying: where birth maps point, and the halves of objects."""

import numpy as np

from energies.births import BirthMap
from mpp.sampler.process import Process
from mpp.shapes.families import Circle, allows
from mpp.shapes.objects import Objects


def in_every_shape(rows: np.ndarray, process: Process) -> Objects:
    """Each of the rows (x, y, a, b, angle) as each shape of the process that allows its size."""
    parts = []
    for kind, shape in enumerate(process.shapes):
        part = np.column_stack([rows, np.full(len(rows), kind)])
        if isinstance(shape, Circle):
            part[:, 2:5] = np.sqrt(part[:, 2:3] * part[:, 3:4]) * (1, 1, 0)
        parts.append(part[allows(shape.limits, part[:, 2], part[:, 3])])
    return Objects(np.vstack(parts), process.forms)


def allowed(rows: np.ndarray, process: Process) -> Objects:
    """The rows (x, y, a, b, angle) in the window, brought within the first shape's sizes."""
    left, top, right, bottom = process.window
    x, y, a, b, angle = rows.T
    shape, within = process.shapes[0], np.array([1 + 1e-6, 1 - 1e-6])
    size = np.sqrt(np.clip(a * b, *within * shape.product))
    stretch = np.sqrt(np.clip(a / b, *within * (1 / shape.aspect[1], shape.aspect[1])))
    rows = np.column_stack([x, y, size * stretch, size / stretch, angle])
    return in_every_shape(rows[(left < x) & (x < right) & (top < y) & (y < bottom)], process)


def peaks(
    births: BirthMap, most: int, process: Process, generator: np.random.Generator
) -> np.ndarray:
    """Rows (x, y, a, b, angle) at the highest peaks of a birth map."""
    from scipy.ndimage import maximum_filter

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
