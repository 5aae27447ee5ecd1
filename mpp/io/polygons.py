"""Polygons against the pixel grid."""

import numpy as np

from mpp.io.raster import Box
from mpp.io.scale import EDGE

# Keeps pixel centres off the edges of polygons, where rounding would decide differently by window.
NUDGE = (np.pi * 1e-6, np.e * 1e-6)


def touching(bounds: np.ndarray, box: Box) -> np.ndarray:
    """The indices of the bounds (left, top, right, bottom) that reach into a window."""
    top, left, height, width = box
    across = (bounds[:, 0] < left + width) & (bounds[:, 2] > left - 1)
    return np.flatnonzero(across & (bounds[:, 1] < top + height) & (bounds[:, 3] > top - 1))


def burn(polygons: np.ndarray, values: np.ndarray, box: Box) -> np.ndarray:
    """A window in which pixels hold the value of the polygon around their centre, or 0."""
    from rasterio import Affine
    from rasterio.features import rasterize

    top, left, height, width = box
    window = np.zeros((height, width), np.int32)
    if len(polygons):
        corner = Affine.translation(left - EDGE + NUDGE[0], top - EDGE + NUDGE[1])
        rasterize(zip(polygons, values.tolist(), strict=True), out=window, transform=corner)
    return window
