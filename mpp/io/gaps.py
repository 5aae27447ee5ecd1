"""Narrow gaps in a grid of heights."""

import numpy as np

from mpp.io.raster import Pixels

REACH = 2  # A gap is bridged if it is at most twice so many pixels wide.
RING = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx])


def bridged(band: np.ndarray, valid: np.ndarray) -> Pixels:
    """`band`, which is overwritten, with narrow gaps filled; and the pixels that are then valid.

    Each takes the median of its neighbours, which keeps a wall sharp and is never a new top.
    """
    if valid.all():
        return band, valid
    from scipy import ndimage

    gaps = ndimage.grey_closing(valid, 2 * REACH + 1) & ~valid
    padded = np.pad(np.where(valid, band, np.nan), 1, constant_values=np.nan)
    for _ in range(REACH):
        y, x = np.nonzero(gaps & np.isnan(padded[1:-1, 1:-1]))
        near = np.sort([padded[y + 1 + dy, x + 1 + dx] for dy, dx in RING], axis=0)
        count = np.isfinite(near).sum(axis=0)
        middle = np.take_along_axis(near, np.array([(count - 1) // 2, count // 2]), 0)
        band[y, x] = padded[y + 1, x + 1] = middle.mean(axis=0)
    return band, valid | gaps
