"""Objects as a label image."""

import numpy as np

from mpp.core.compiling import compiled, inlined
from mpp.shapes.body import Body, body_of
from mpp.shapes.forms import records
from mpp.shapes.objects import Objects


def paint(objects: Objects, ids: np.ndarray, window: tuple[int, int, int, int]) -> np.ndarray:
    """Labels of the window (top, left, height, width).

    A pixel takes the id of the object that holds its centre. Where several do, it goes to the
    one in which it lies deepest, so two objects part along the line between their crossings.
    One that lies within another, as a crater may, keeps all its pixels.
    """
    top, left, height, width = window
    radius = objects.radius
    boxes = np.column_stack(
        [
            np.clip(np.ceil(objects.y - radius) - top, 0, height),
            np.clip(np.floor(objects.y + radius) + 1 - top, 0, height),
            np.clip(np.ceil(objects.x - radius) - left, 0, width),
            np.clip(np.floor(objects.x + radius) + 1 - left, 0, width),
        ]
    ).astype(np.int64, order="C")
    seen = (boxes[:, 0] < boxes[:, 1]) & (boxes[:, 2] < boxes[:, 3])
    labels = np.zeros((height, width), np.int32)
    if seen.any():
        _paint(
            objects[seen].mapped(np.eye(2), (-left, -top)).rows,
            records(objects.forms),
            tuple(np.linalg.inv(objects.stretch).ravel()),
            boxes[seen],
            labels,
            np.zeros((height, width), np.float32),
        )
    return np.append(0, np.asarray(ids)[seen]).astype(np.int32)[labels]


@compiled
def _paint(
    rows: np.ndarray,
    forms: np.ndarray,
    unstretch: tuple[float, float, float, float],
    boxes: np.ndarray,
    labels: np.ndarray,
    deepest: np.ndarray,
) -> None:
    xx, xy, yx, yy = unstretch
    for i in range(len(rows)):
        body = body_of(rows, i, forms)
        for row in range(boxes[i, 0], boxes[i, 1]):
            for column in range(boxes[i, 2], boxes[i, 3]):
                dx, dy = column - body.x, row - body.y
                depth = body.depth(body.x + xx * dx + xy * dy, body.y + yx * dx + yy * dy)
                if depth < 0:
                    continue
                if labels[row, column]:
                    other = body_of(rows, labels[row, column] - 1, forms)
                    deeper = depth > deepest[row, column] and not _holds(body, other)
                    if not (deeper or _holds(other, body)):
                        continue
                labels[row, column], deepest[row, column] = i + 1, depth


@inlined
def _holds(outer: Body, inner: Body) -> bool:
    """Whether the most of `inner` lies within a much larger `outer`."""
    room = outer.depth(inner.x, inner.y) * min(outer.a, outer.b)
    return (2 * inner.radius < outer.radius) & (2 * room > inner.radius)
