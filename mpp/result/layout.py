"""The things that a user counts: each shape, or each footprint of shapes that touch.

Both kinds have `ids`, `names`, `centres` and `bounds` in the order of the table's rows.
"""

from typing import Any

import numpy as np

from mpp.io.polygons import burn, touching
from mpp.io.raster import Box
from mpp.result.measure import Measurements, measure_objects, measure_polygons
from mpp.shapes.objects import Objects

# Footprints are snapped to this many pixels, so they stay valid when a reader rounds them.
GRID = 0.01


class Shapes:
    """A row for each shape."""

    gap = 0.0

    def __init__(self, objects: Objects, ids: np.ndarray) -> None:
        self._order = np.argsort(ids)
        self._objects = objects[self._order]
        self.ids = ids[self._order]
        self.names = np.array(self._objects.names, object)
        self.centres = self._objects.rows[:, :2]
        self.bounds = bounds_of(self._objects)

    def polygons(self, rows: slice) -> np.ndarray:
        return self._objects[rows].polygons()

    def paint(self, box: Box) -> np.ndarray:
        """For each pixel of a window, the row that owns it, from 1, or else 0."""
        from mpp.shapes.paint import paint

        near = touching(self.bounds, box)
        return paint(self._objects[near], near + 1, box)

    def measure(self, matrices: np.ndarray) -> Measurements:
        return measure_objects(self._objects, matrices)

    def total(self, values: np.ndarray) -> np.ndarray:
        """A value for each row, from one for each shape."""
        return values[self._order]

    mean = greatest = total


class Footprints:
    """A row for each set of shapes within `gap` pixels of each other. Its id is their lowest."""

    def __init__(self, objects: Objects, ids: np.ndarray, gap: float) -> None:
        import shapely

        self.gap, self.groups = gap, group_ids(objects, ids, gap)
        self.ids, self._rows = np.unique(self.groups, return_inverse=True)
        self._areas = objects.area
        self._polygons = _unions(objects.polygons(), self._rows, gap)
        self.names = np.full(len(self.ids), "footprint", object)
        self.centres = shapely.get_coordinates(shapely.centroid(self._polygons))
        self.bounds = shapely.bounds(self._polygons)

    def polygons(self, rows: slice) -> np.ndarray:
        return self._polygons[rows].copy()

    def paint(self, box: Box) -> np.ndarray:
        near = touching(self.bounds, box)
        return burn(self._polygons[near], near + 1, box)

    def measure(self, matrices: np.ndarray) -> Measurements:
        return measure_polygons(self._polygons, matrices)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._rows, values, len(self.ids))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over each footprint's shapes, by area. A flag is set if any of theirs is."""
        mean = self.total(values * self._areas) / self.total(self._areas)
        return mean > 0 if values.dtype == bool else mean

    def greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = np.full(len(self.ids), -np.inf)
        np.maximum.at(greatest, self._rows, values)
        return greatest


Layout = Shapes | Footprints


def bounds_of(objects: Objects) -> np.ndarray:
    """Left, top, right and bottom of a square around each shape."""
    centres, radii = objects.rows[:, :2], objects.radius[:, None]
    return np.hstack([centres - radii, centres + radii])


def group_ids(objects: Objects, ids: np.ndarray, gap: float) -> np.ndarray:
    """For each shape, the lowest id among those that it touches, directly or through others."""
    import shapely
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    polygons = objects.polygons()
    first, second = shapely.STRtree(polygons).query(polygons, "dwithin", distance=gap)
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(ids), len(ids)))
    count, component = connected_components(links, directed=False)
    lowest = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, component, ids)
    return lowest[component]


def _unions(parts: np.ndarray, rows: np.ndarray, gap: float) -> np.ndarray:
    """The union of the parts of each row, with the slits narrower than `gap` closed."""
    import shapely

    # Sorted by place, so that rounding does not depend on the order in which they were found.
    order, sizes = np.lexsort((*shapely.bounds(parts).T, rows)), np.bincount(rows)
    starts = np.cumsum(sizes) - sizes
    unions = parts[order[starts]]
    for row in np.flatnonzero(sizes > 1):
        members = parts[order[starts[row] : starts[row] + sizes[row]]]
        grown = _union(shapely.buffer(members, gap / 2, join_style="mitre"))
        closed = shapely.buffer(grown, -gap / 2, join_style="mitre")
        union = _union([_repaired(closed), *members])
        unions[row] = _repaired(shapely.simplify(union, 2 * GRID))
    # A geometry passes its grid on to all that is computed from it, until that is set to 0.
    return shapely.set_precision(shapely.set_precision(unions, GRID), 0)


def _union(polygons: Any) -> Any:
    """On a fine grid: in floating point, GEOS can fail where edges all but coincide."""
    import shapely

    return shapely.union_all(polygons, grid_size=GRID / 1000)


def _repaired(polygon: Any) -> Any:
    """Mitred buffers and simplified rings now and then cross themselves, or leave bare lines."""
    import shapely

    return shapely.make_valid(polygon, method="structure").buffer(0)
