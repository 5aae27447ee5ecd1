"""The pixels around each object: its ring, less the neighbours', and the background beyond."""

import numpy as np

from mpp.core.compiling import compiled
from mpp.io.image import Image
from mpp.result.layout import Layout

BLOCK = 1024
FARTHEST = 64  # Pixels beyond its ring within which an object's background is sought.
NEAREST = 4
SAMPLES = 16  # On each side of that box.


def surroundings(image: Image, layout: Layout, rows: np.ndarray, ring: float) -> np.ndarray:
    """The mean of the ring and the median background: (2, channels, rows), NaN where none is.

    A pixel within `ring` pixels of some labels is in the ring of the nearest. The background is
    what no label or ring holds, within an object's radius of the box around its ring.
    """
    found = np.full((2, len(image.raster.channels), len(rows)), np.nan)
    sides = np.linalg.norm(image.scale.matrix, axis=0) / image.scale.size
    reach = np.floor(ring / sides + 1e-9).astype(int)  # In x and in y.
    bounds = layout.bounds[rows]
    margins = reach + np.clip((bounds[:, 2:] - bounds[:, :2]) / 2, NEAREST, FARTHEST)
    boxes = np.hstack([bounds[:, :2] - margins, bounds[:, 2:] + margins]).round().astype(int)
    block = (layout.centres[rows] // BLOCK) @ (1, 1 << 20)
    order = np.argsort(block, kind="stable")
    for own in filter(len, np.split(order, np.flatnonzero(np.diff(block[order])) + 1)):
        corner, far = boxes[own, :2].min(axis=0) - reach, boxes[own, 2:].max(axis=0) + reach + 1
        box = (*corner[::-1].tolist(), *(far - corner)[::-1].tolist())
        (bands, valid), labels = image.read_all(box), layout.paint(box)
        owners = _expanded(labels, ring, reach, sides) if ring else labels
        in_ring = valid & (owners != labels)
        owner, size = owners[in_ring] - 1, rows[own].max() + 1
        pixels = np.bincount(owner, minlength=size)[rows[own]]
        places = _samples(boxes[own] - np.tile(corner, 2), box[3])
        ground = (valid & (owners == 0)).ravel()[places]
        for k, band in enumerate(bands):
            totals = np.bincount(owner, band[in_ring], size)[rows[own]]
            found[0, k, own] = totals / np.where(pixels, pixels, np.nan)
            found[1, k, own] = _medians(band.ravel()[places], ground)
    return found


def _samples(boxes: np.ndarray, width: int) -> np.ndarray:
    """For each box, the flat indices of a grid of pixels that fills it."""
    steps = np.linspace(0, 1, SAMPLES)
    x, y = (boxes[:, [k]] + (steps * (boxes[:, [k + 2]] - boxes[:, [k]])).round() for k in (0, 1))
    return (y.astype(int)[:, :, None] * width + x.astype(int)[:, None]).reshape(len(boxes), -1)


def _medians(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.where(counted, values, np.float32(np.inf)), axis=1)
    counts, rows = counted.sum(axis=1), np.arange(len(values))
    middle = ordered[rows, (counts - 1) // 2] / 2 + ordered[rows, counts // 2] / 2
    return np.where(counts, middle, np.nan)


def _expanded(labels: np.ndarray, ring: float, reach: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The labels, grown by `ring`: the nearest in each column first, and then along the rows."""
    nearest, gaps = labels.copy(), np.where(labels, np.float32(0), np.float32(np.inf))
    _down_and_up(nearest, gaps)
    owners, least = labels.copy(), np.empty(labels.shape[1], np.float32)
    squares = np.square(gaps * np.float32(sides[1]))
    limit = ring**2 * (1 + 1e-6)
    _across(nearest, squares, int(reach[0]), float(sides[0]), limit, least, owners)
    return owners


@compiled
def _down_and_up(nearest: np.ndarray, gaps: np.ndarray) -> None:
    height, width = gaps.shape
    for way in (1, -1):
        for k in range(1, height):
            row = k if way > 0 else height - 1 - k
            gap, label, before, other = gaps[row], nearest[row], gaps[row - way], nearest[row - way]
            for x in range(width):
                nearer = before[x] + 1 < gap[x]
                label[x] = other[x] if nearer else label[x]
                gap[x] = before[x] + 1 if nearer else gap[x]


@compiled
def _across(
    nearest: np.ndarray,
    squares: np.ndarray,
    reach: int,
    side: float,
    limit: float,
    least: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Overwrites `owners`. `least` is room for a row."""
    height, width = squares.shape
    for row in range(height):
        least[:] = limit
        for shift in range(-reach, reach + 1):
            to, start, extra = max(-shift, 0), max(shift, 0), np.float32((shift * side) ** 2)
            best, owner = least[to:], owners[row, to:]
            square, label = squares[row, start:], nearest[row, start:]
            for x in range(width - abs(shift)):
                nearer = square[x] + extra < best[x]
                owner[x] = label[x] if nearer else owner[x]
                best[x] = square[x] + extra if nearer else best[x]
