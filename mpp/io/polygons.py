"""Polygons against the pixel grid."""

import numpy as np

from mpp.io.raster import Box

# Keeps pixel centres off the edges of polygons, where rounding would decide differently by window.
NUDGE = (np.pi * 1e-6, np.e * 1e-6)


def touching(bounds: np.ndarray, box: Box) -> np.ndarray:
    """The indices of the bounds (left, top, right, bottom) that reach into a window."""
    top, left, height, width = box
    across = (bounds[:, 0] < left + width) & (bounds[:, 2] > left - 1)
    return np.flatnonzero(across & (bounds[:, 1] < top + height) & (bounds[:, 3] > top - 1))


def burn(polygons: np.ndarray, values: np.ndarray, box: Box) -> np.ndarray:
    """A window in which pixels hold the value of the polygon around their centre, or 0."""
    import shapely

    top, left, height, width = box
    window = np.zeros((height, width), np.int32)
    parts, polygon = shapely.get_parts(polygons, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = (points - (left, top) - NUDGE).T
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    rows = np.sort(np.ceil([y[edge], y[edge + 1]]), axis=0).clip(0, height).astype(int)
    crossing, row = _ranges(*rows)
    start, owner = edge[crossing], part[ring[edge[crossing]]]
    across = x[start] + (row - y[start]) * (x[start + 1] - x[start]) / (y[start + 1] - y[start])
    order = np.lexsort((across, row, owner))  # Each row enters and leaves a polygon in turn.
    ends = (row * width + np.ceil(across).clip(0, width).astype(int))[order]
    span, pixel = _ranges(ends[::2], ends[1::2])
    window.ravel()[pixel] = values[polygon[owner[order[::2]]]][span]
    return window


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every number of every range, the index of its range, and the number."""
    lengths = ends - starts
    index = np.repeat(np.arange(len(lengths)), lengths)
    return index, np.arange(len(index)) + (ends - np.cumsum(lengths))[index]
