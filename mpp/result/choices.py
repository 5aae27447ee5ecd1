"""What the user chose with `mpp measure`: which objects count, and their classes."""

from typing import Any

import msgspec
import numpy as np

from mpp.io.raster import Box
from mpp.io.scale import Scale
from mpp.result.layout import Layout

Table = dict[str, np.ndarray]


class Choices(msgspec.Struct, frozen=True, omit_defaults=True):
    """They are applied whenever the table is made, so they hold for what an edit adds.

    keep      conditions that an object must all meet
    classes   a condition for each name; it may name the classes before it
    unit      of the bare numbers in conditions
    inverted  whether the objects that count are those that are not kept
    """

    exclude_border: bool = False
    keep: list[str] = []
    classes: dict[str, str] = {}
    ring: str | None = None
    unit: str | None = None
    inverted: bool = False

    @property
    def filters(self) -> bool:
        return bool(self.exclude_border or self.keep or self.inverted)

    def classified(self, table: Table, scale: Scale) -> Table:
        """The table with a column for each class."""
        for name, condition in self.classes.items():
            table = table | {name: self._holds(condition, table, scale)}
        return table

    def kept(self, table: Table, scale: Scale) -> np.ndarray:
        """For each row, whether it counts."""
        kept = np.ones(len(table["id"]), bool)
        if self.exclude_border:
            kept &= ~table["touches_border"]
        for condition in self.keep:
            kept &= self._holds(condition, table, scale)
        return kept ^ self.inverted

    def _holds(self, condition: str, table: Table, scale: Scale) -> np.ndarray:
        from mpp.result.conditions import holds

        # Tracks are made of the objects that are kept, and so cannot decide which those are.
        return holds(condition, {k: v for k, v in table.items() if k != "track"}, scale, self.unit)


class Kept:
    """The layout of some `rows` of another. They own the same pixels as they do there."""

    def __init__(self, whole: Layout, rows: np.ndarray) -> None:
        self._whole, self._rows = whole, rows
        self.ids, self.names = whole.ids[rows], whole.names[rows]
        self.centres, self.bounds = whole.centres[rows], whole.bounds[rows]
        self._numbers = np.zeros(len(whole.ids) + 1, np.int32)
        self._numbers[rows + 1] = np.arange(len(rows)) + 1

    def polygons(self, rows: slice) -> np.ndarray:
        chosen: Any = self._rows[rows]
        return self._whole.polygons(chosen)

    def paint(self, box: Box) -> np.ndarray:
        return self._numbers[self._whole.paint(box)]
