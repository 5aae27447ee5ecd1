"""The things that a user counts: each outline, or each footprint of shapes that touch.

Both kinds have `ids`, `names`, `centres` and `bounds` in the order of the table's rows.
"""

import numpy as np

from mpp.io.polygons import burn, touching
from mpp.io.raster import Box
from mpp.result.apexes import positions
from mpp.result.footprints import Footprints
from mpp.result.measure import Measurements, measure_objects, measure_polygons
from mpp.shapes.table import ObjectTable


class Outlines:
    """A row for each object, by its traced outline or else by its shape."""

    gap = 0.0

    def __init__(self, shapes: ObjectTable, ids: np.ndarray) -> None:
        self._order = np.argsort(ids)
        self._shapes, self.ids = shapes[self._order], ids[self._order]
        self._traced = self._shapes.traced
        self.names = np.where(self._traced, "outline", self._shapes.objects.names)
        self.centres, self.bounds = positions(self._shapes), self._shapes.bounds

    def polygons(self, rows: slice) -> np.ndarray:
        return self._shapes[rows].polygons()

    def paint(self, box: Box) -> np.ndarray:
        """For each pixel of a window, the row that owns it, from 1, or else 0."""
        near = touching(self.bounds, box)
        traced, plain = near[self._traced[near]], near[~self._traced[near]]
        painted = burn(self._shapes.outlines[traced], traced + 1, box)
        if not len(plain):
            return painted
        from mpp.shapes.paint import paint

        return np.where(painted, painted, paint(self._shapes.objects[plain], plain + 1, box))

    def measure(self, matrices: np.ndarray) -> Measurements:
        table, traced = measure_objects(self._shapes.objects, matrices), self._traced
        if traced.any():
            own = measure_polygons(self._shapes.outlines[traced], matrices[traced], boxed=False)
            for name, values in own.items():
                table[name][traced] = values
        return table

    def total(self, values: np.ndarray) -> np.ndarray:
        """A value for each row, from one for each shape."""
        return values[self._order]

    greatest = total

    def mean(self, _name: str, values: np.ndarray) -> np.ndarray:
        return values[self._order]


Layout = Outlines | Footprints
