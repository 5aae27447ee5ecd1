"""Reading a field at a point. A field is a float32 array of rows, columns and channels."""

import numpy as np

from mpp.core.compiling import inlined


def as_field(*channels: np.ndarray) -> np.ndarray:
    """A field of these maps, interleaved so that a point's values share a cache line."""
    return np.stack(channels, axis=-1, dtype=np.float32)


@inlined
def inside(field: np.ndarray, x: float, y: float) -> bool:
    """Whether the point lies on one of the field's pixels."""
    return (x >= -0.5) & (x < field.shape[1] - 0.5) & (y >= -0.5) & (y < field.shape[0] - 0.5)


@inlined
def nearest(field: np.ndarray, x: float, y: float, channel: int) -> float:
    row, _, _ = _between(y + 0.5, field.shape[0])
    column, _, _ = _between(x + 0.5, field.shape[1])
    return np.float64(field[row, column, channel])


@inlined
def bilinear(field: np.ndarray, x: float, y: float, channel: int) -> float:
    top, bottom, down = _between(y, field.shape[0])
    left, right, across = _between(x, field.shape[1])
    upper = field[top, left, channel] * (1 - across) + field[top, right, channel] * across
    lower = field[bottom, left, channel] * (1 - across) + field[bottom, right, channel] * across
    return upper + (lower - upper) * down


@inlined
def _between(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    """The two pixels around a position clamped to the field, and the share of the second.

    Unsigned indices spare Numba its test for negative ones.
    """
    position = min(max(0.0, position), size - 1.0)
    first = int(position)
    return np.uint64(first), np.uint64(min(first + 1, size - 1)), position - first
