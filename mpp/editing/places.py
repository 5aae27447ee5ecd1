"""Where an edit is made, and which candidates lie there. All ids are from 1."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.result.origin import Origin
from mpp.result.pool import Candidates

Place: TypeAlias = Sequence[float] | shapely.Geometry
"""A point (x, y), a box (left, top, right, bottom) or a shapely geometry, in pixels."""

SAME = 0.5  # Two outlines that share so much of the smaller claim the same object.


def geometry_of(place: Place, origin: Origin) -> shapely.Geometry:
    """The place as a point or polygon, if it is on the image."""
    if not isinstance(place, shapely.Geometry):
        numbers = np.asarray(place)
        if (
            numbers.shape not in ((2,), (4,))
            or numbers.dtype.kind not in "iuf"
            or not np.isfinite(numbers).all()
        ):
            raise InputError(f"{place} is no place. Give x, y or left, top, right, bottom.")
        place = shapely.Point(place) if len(place) == 2 else shapely.box(*place)
    if place.geom_type not in ("Point", "Polygon", "MultiPolygon"):
        raise InputError(f"A {place.geom_type} is no place to edit. Give a point or a polygon.")
    if not place.intersects(shapely.box(*origin.window)):
        raise InputError(
            f"An edit {in_words(place)} lies outside {origin.name}, which is {origin.width} x "
            f"{origin.height} px. Give x (the column) and y (the row) in pixels."
        )
    return place


def in_words(place: shapely.Geometry) -> str:
    if place.geom_type == "Point":
        return f"at {place.x:g},{place.y:g}"
    return "within " + ",".join(f"{side:g}" for side in place.bounds)


def meeting(bounds: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """The positions of the bounds that meet a box, all as left, top, right and bottom."""
    left, top, right, bottom = bounds.T
    return np.flatnonzero(
        (left <= box[2]) & (right >= box[0]) & (top <= box[3]) & (bottom >= box[1])
    )


def touched(candidates: Candidates, geometry: shapely.Geometry) -> np.ndarray:
    near = meeting(candidates.bounds, geometry.bounds)
    return near[shapely.intersects(candidates.shapes[near].polygons(), geometry)] + 1


def centred_in(candidates: Candidates, region: shapely.Geometry) -> np.ndarray:
    x, y = candidates.objects.x, candidates.objects.y
    left, _, right, _ = region.bounds
    near = np.flatnonzero((left <= x) & (x <= right))
    return near[shapely.intersects_xy(region, x[near], y[near])] + 1


def overlaps(first: np.ndarray, second: np.ndarray, share: float = SAME) -> np.ndarray:
    """Positions in each of two sets of polygons, of pairs that share so much of the smaller."""
    i, j = pairs = shapely.STRtree(second).query(first, "intersects")
    smaller = np.minimum(shapely.area(first[i]), shapely.area(second[j]))
    return pairs[:, shapely.area(shapely.intersection(first[i], second[j])) > share * smaller]


def rivals_of(candidates: Candidates, outlines: np.ndarray, share: float = SAME) -> np.ndarray:
    """The ids of the candidates that overlap any of the outlines so much."""
    if not len(outlines):
        return np.zeros(0, int)
    near = meeting(candidates.bounds, shapely.total_bounds(outlines))
    return np.unique(near[overlaps(outlines, candidates.shapes[near].polygons(), share)[1]]) + 1
