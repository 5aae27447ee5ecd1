"""Shapes that touch, joined into one row of the table, or into one for each house."""

import msgspec
import numpy as np
import shapely

from mpp.io.polygons import burn, touching
from mpp.io.raster import Box
from mpp.result.blocks import apart, cut, group_ids, heaps, regular, unions
from mpp.result.measure import Measurements, measure_polygons
from mpp.shapes.table import ObjectTable

SLIVER = 2.5  # In details.
SOME = 0.1  # A shape is part of a house if it has there so much of the mean area of its shapes.


class House(msgspec.Struct, frozen=True, array_like=True):
    """A point in a footprint, and its own measures if it shares its shapes with others."""

    x: float
    y: float
    measures: dict[str, float] = {}


class Merging(msgspec.Struct, omit_defaults=True, dict=True):
    """How shapes become footprints. Lengths are in pixels.

    gap     shapes within this of each other are joined
    detail  if above 0, outlines are made regular, and lose what is smaller
    lines   that cut footprints apart, as WKT
    houses  the footprints in the order of their ids, if any were cut
    """

    gap: float
    detail: float = 0.0
    lines: list[str] = []
    houses: list[House] = []

    def __post_init__(self) -> None:
        if None in shapely.from_wkt(self.lines, on_invalid="ignore"):
            raise ValueError("a line between footprints is damaged")

    def parts(self, shapes: ObjectTable) -> np.ndarray:
        """What is joined: traced outlines only if they are then made regular."""
        return shapes.polygons() if self.detail else shapes.objects.polygons()

    def blocks(self, shapes: ObjectTable, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The footprints before any is cut, by their lowest ids, and that id for each shape."""
        parts = self.parts(shapes)
        groups = group_ids(parts, ids, self.gap)
        rows = np.unique(groups, return_inverse=True)[1]
        if not (self.detail and len(ids)):
            return unions(parts, rows, self.gap), groups
        # A block is drawn once: an edit changes few.
        drawn, piles = vars(self).setdefault("drawn", {}), heaps(parts, rows)
        keys = shapely.to_wkb(piles)
        if (new := np.array([key not in drawn for key in keys])).any():
            outlines = regular(piles[new], self.gap, self.detail, shapes.objects.stretch)
            drawn.update(zip(keys[new], outlines, strict=True))
        return apart(np.array([drawn[key] for key in keys])), groups

    @property
    def sliver(self) -> float:
        """A piece that is narrower is no house, but an overhang."""
        return SLIVER * (self.detail or 4 * self.gap)


class Footprints:
    """A row for each set of shapes that touch, whose id is their lowest; or for each `House`.

    groups  for each shape, the id of the row that holds most of it
    gap     how far from a shape its coming or going may change a row
    """

    def __init__(self, shapes: ObjectTable, ids: np.ndarray, merging: Merging) -> None:
        self._polygons, self.groups = merging.blocks(shapes, ids)
        self.ids, self._rows = np.unique(self.groups, return_inverse=True)
        # The rows, shapes and areas of the parts of shapes that lie in each row.
        self._shapes, self._areas = np.arange(len(ids)), shapes.objects.area
        self.gap, self._houses = merging.gap + 3 * merging.detail, merging.houses
        if merging.houses and len(ids):
            self._cut(shapes, merging)
        self.names = np.full(len(self.ids), "footprint", object)
        self.centres = shapely.get_coordinates(shapely.centroid(self._polygons))
        self.bounds = shapely.bounds(self._polygons)

    def _cut(self, shapes: ObjectTable, merging: Merging) -> None:
        left, top, right, bottom = shapely.bounds(self._polygons).T
        self.gap += float(np.hypot(right - left, bottom - top).max())
        polygons, blocks = cut(self._polygons, shapely.from_wkt(merging.lines), merging.sliver)
        ids = _house_ids(polygons, self.ids[blocks], merging.houses)
        order = np.argsort(ids)
        self._polygons, self.ids, parts = polygons[order], ids[order], merging.parts(shapes)
        shape, row = shapely.STRtree(self._polygons).query(parts)
        own = blocks[order][row] == self._rows[shape]
        shape, row = shape[own], row[own]
        # A shape that lay wholly in a dropped sliver is in no row, and so in the group 0.
        areas, shared = self._areas[shape], np.bincount(blocks)[self._rows[shape]] > 1
        overlaps = shapely.intersection(parts[shape[shared]], self._polygons[row[shared]])
        areas[shared] = shapely.area(overlaps) + 1e-9
        self.groups, rising = np.zeros_like(self.groups), np.argsort(areas)
        self.groups[shape[rising]] = self.ids[row[rising]]
        self._rows, self._shapes, self._areas = row, shape, areas

    def polygons(self, rows: slice) -> np.ndarray:
        return self._polygons[rows].copy()

    def paint(self, box: Box) -> np.ndarray:
        near = touching(self.bounds, box)
        return burn(self._polygons[near], near + 1, box)

    def measure(self, matrices: np.ndarray) -> Measurements:
        return measure_polygons(self._polygons, matrices)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each footprint's shapes. One that is cut is shared out by area."""
        shares = self._areas / np.bincount(self._shapes, self._areas)[self._shapes]
        return self._sum(values[self._shapes] * shares)

    def mean(self, name: str, values: np.ndarray) -> np.ndarray:
        """The mean over each footprint's shapes, by area. A flag is set if any of theirs is."""
        mean = self._sum(values[self._shapes] * self._areas) / self._sum(self._areas)
        for row in np.flatnonzero(self.ids <= len(self._houses)):
            mean[row] = self._houses[self.ids[row] - 1].measures.get(name, mean[row])
        return mean > 0 if values.dtype == bool else mean

    def greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = np.full(len(self.ids), -np.inf)
        real = self._areas >= SOME * (self._sum(self._areas) / self._sum(1))[self._rows]
        np.maximum.at(greatest, self._rows[real], values[self._shapes[real]])
        return greatest

    def _sum(self, values: np.ndarray | int) -> np.ndarray:
        return np.bincount(self._rows, np.broadcast_to(values, self._rows.shape), len(self.ids))


def _house_ids(polygons: np.ndarray, lowest: np.ndarray, houses: list[House]) -> np.ndarray:
    """The number of the house whose point each holds. What an edit added comes after all those."""
    ids, points = len(houses) + lowest, shapely.points([(house.x, house.y) for house in houses])
    house, row = shapely.STRtree(polygons).query(points, "within")
    np.minimum.at(ids, row, house + 1)
    order, steps = np.argsort(ids, kind="stable"), np.arange(len(ids))
    ids[order] = np.maximum.accumulate(ids[order] - steps) + steps  # No two alike.
    return ids
