"""Shapes that touch, joined into one row of the table."""

from typing import Any

import msgspec
import numpy as np
import shapely

from mpp.io.polygons import burn, touching
from mpp.io.raster import Box
from mpp.maps.maps import Maps
from mpp.model.model import Model
from mpp.result.measure import Measurements, measure_polygons
from mpp.shapes.objects import Objects

# Footprints are snapped to this many pixels, so they stay valid when a reader rounds them.
GRID = 0.01


MERGE_GAP = 0.25  # In working pixels.


class Merging(msgspec.Struct, frozen=True):
    """How shapes become footprints: those within `gap` pixels of each other are joined."""

    gap: float

    @classmethod
    def of(cls, maps: Maps, model: Model, objects: Objects) -> "Merging | None":
        """What `model` asks for these objects, which are in the image's pixels."""
        return cls(MERGE_GAP * maps.ruler.shrink) if model.image.merge else None


class Footprints:
    """A row for each set of shapes within `gap` pixels of each other. Its id is their lowest."""

    def __init__(self, objects: Objects, ids: np.ndarray, merging: Merging) -> None:
        self.gap = gap = merging.gap
        self.groups = group_ids(objects, ids, merging)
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


def group_ids(objects: Objects, ids: np.ndarray, merging: Merging) -> np.ndarray:
    """For each shape, the lowest id among those that it touches, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    polygons = objects.polygons()
    first, second = shapely.STRtree(polygons).query(polygons, "dwithin", distance=merging.gap)
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(ids), len(ids)))
    count, component = connected_components(links, directed=False)
    lowest = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, component, ids)
    return lowest[component]


def _unions(parts: np.ndarray, rows: np.ndarray, gap: float) -> np.ndarray:
    """The union of the parts of each row, with the slits narrower than `gap` closed."""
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
    return shapely.union_all(polygons, grid_size=GRID / 1000)


def _repaired(polygon: Any) -> Any:
    """Mitred buffers and simplified rings now and then cross themselves, or leave bare lines."""
    return shapely.make_valid(polygon, method="structure").buffer(0)
