"""Large objects are cut by the border more often than small ones, and weights make up for it."""

from typing import Any

import numpy as np
import shapely

from mpp.result.origin import Origin
from mpp.result.pixels import Searched

WEIGHT = "border_weight"
HEAVIEST = 10.0  # One object that barely fits must not stand for a crowd.


def border_weights(polygons: np.ndarray, searched: Searched, origin: Origin) -> np.ndarray:
    """1 / the chance that each outline, if put anywhere, is clear of the border.

    In a rectangle W by H that chance is (W − w)(H − h) / WH, for an outline w by h (Miles 1974;
    Lantuéjoul 1980). In any other area an outline counts as the disc of its mean caliper width.
    """
    valid, step = searched.coarse(origin.width), searched.step
    rows, columns = valid.any(axis=1), valid.any(axis=0)
    if valid.sum() == rows.sum() * columns.sum() and _is_one_run(rows) and _is_one_run(columns):
        # A label is cut as soon as it holds a pixel of the outermost row or column.
        sides = np.array([origin.width * columns.mean(), origin.height * rows.mean()]) - 1
        bounds = shapely.bounds(polygons)
        chances = (1 - (bounds[:, 2:] - bounds[:, :2]) / sides.clip(1)).clip(0).prod(axis=1)
    else:
        room = np.sort(clearances(valid)[valid]) * step
        levels, first, repeats = np.unique(room, return_index=True, return_counts=True)
        radii = shapely.length(shapely.convex_hull(polygons)) / (2 * np.pi)
        chances = np.interp(radii + 1, levels, 1 - (first + repeats / 2) / len(room), right=0)
    return 1 / chances.clip(1 / HEAVIEST)


def clearances(valid: np.ndarray) -> np.ndarray:
    """How far the centre of each cell is from the edge of the valid ones, in cells."""
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(np.pad(valid, 1))[1:-1, 1:-1] - 0.5


def _is_one_run(flags: Any) -> bool:
    return int(np.diff(flags, prepend=False, append=False).sum()) <= 2
