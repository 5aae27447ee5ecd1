"""What a result holds, and the rows of the table that follow from it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import msgspec
import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.result.border import WEIGHT, border_weights
from mpp.result.choices import Choices, Kept
from mpp.result.footprints import Footprints, Merging
from mpp.result.layout import Layout, Outlines
from mpp.result.origin import Origin
from mpp.result.pixels import Measured, measure_again
from mpp.result.pool import Pool
from mpp.shapes.table import ObjectTable

VERSIONS = {name: version(name) for name in ("mpp-detect", "numba", "numpy")}


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Shapes in the image's pixels, and the rows of a table that follow from them.

    `dataclasses.replace` gives a result with other shapes at once: footprints and measurements
    are brought up to date when they are next asked for.

    shapes     with their scores, outlines and further columns
    ids        one for each shape; an edit changes none, so it may leave gaps
    merging    if given, shapes that touch make one row, a footprint
    model      the model with every estimate filled in, as plain data
    run        energy, steps, acceptance and trace, as plain data
    pool       the candidates and the edits, after `confidence=True` or an edit
    seconds    the time spent annealing; not saved, as files must not differ between runs
    source     the open image, if the result has not been through a file
    choices    of `mpp measure`. They hide rows from `layout`, `measurements` and all that follows
               from these, while `shapes`, `ids` and what is named `whole_` hold every object.
    """

    shapes: ObjectTable
    ids: np.ndarray
    origin: Origin
    last_measured: Measured
    merging: Merging | None = None
    model: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    run: dict[str, Any] = field(default_factory=dict)
    pool: Pool | None = None
    versions: dict[str, str] = field(default_factory=lambda: dict(VERSIONS))
    seconds: float = 0.0
    source: Image | None = None
    choices: Choices = field(default_factory=Choices)

    def __len__(self) -> int:
        return len(self.layout.ids if self.merging or self.choices.filters else self.ids)

    @property
    def scores(self) -> np.ndarray:
        return self.shapes.scores

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return self.shapes.columns

    @cached_property
    def whole_layout(self) -> Layout:
        return layout_of(self.shapes, self.ids, self.merging)

    @cached_property
    def layout(self) -> Layout | Kept:
        whole = self.whole_layout
        return Kept(whole, np.flatnonzero(self.kept)) if self.choices.filters else whole

    @property
    def groups(self) -> np.ndarray | None:
        """For each shape the id of its footprint, if shapes are merged."""
        return self.whole_layout.groups if isinstance(self.whole_layout, Footprints) else None

    @cached_property
    def measured(self) -> Measured:
        if self.last_measured.shapes is self.shapes and self.last_measured.ids is self.ids:
            return self.last_measured
        image = None
        with suppress(InputError):  # Objects can still be removed when the image has gone.
            image = self.open_image()
        return measure_again(self.last_measured, image, self.shapes, self.ids, self.whole_layout)

    @cached_property
    def whole_geometry(self) -> dict[str, np.ndarray]:
        """The columns that need no pixels."""
        layout, scale = self.whole_layout, self.origin.scale
        table = {"id": layout.ids, "shape": layout.names}
        table["x"], table["y"] = layout.centres.T
        if scale.transform:
            table["map_x"], table["map_y"] = scale.to_map(layout.centres).T
        table["unit"] = np.full(len(layout.ids), scale.unit, object)
        table |= layout.measure(scale.matrices(layout.centres))
        table["score"] = layout.total(self.scores) + 0.0  # Minus no energy is 0, and not -0.
        table |= {
            name: layout.mean(name, np.asarray(values)) for name, values in self.columns.items()
        }
        if "probability" in table:  # A footprint is there if any of its shapes is.
            table["probability"] = layout.greatest(self.columns["probability"])
        if regions := self.origin.regions():
            table["region"] = regions.name_at(layout.centres)
        return table

    @cached_property
    def whole_table(self) -> dict[str, np.ndarray]:
        table = self.whole_geometry | self.measured.columns
        return self.choices.classified(table, self.origin.scale)

    @cached_property
    def kept(self) -> np.ndarray:
        """For each row of `whole_table`, whether it counts."""
        return self.choices.kept(self.whole_table, self.origin.scale)

    @cached_property
    def measurements(self) -> dict[str, np.ndarray]:
        """The columns of the table, as arrays."""
        if not self.choices.filters:
            return self.whole_table
        table = {name: values[self.kept] for name, values in self.whole_table.items()}
        if self.choices.exclude_border and not self.choices.inverted:
            table[WEIGHT] = border_weights(
                self.layout.polygons(slice(None)), self.measured.searched, self.origin
            )
        return table

    def chosen(self, choices: Choices, measured: Measured | None = None) -> Self:
        """The same objects under other choices, and perhaps with other measures of the pixels."""
        new = replace(self, choices=choices, last_measured=measured or self.measured)
        same = vars(self).keys() & {"whole_layout", "whole_geometry"}
        vars(new).update({name: vars(self)[name] for name in same})
        return new

    def excluded(self) -> Self:
        """The objects that `mpp measure` leaves out."""
        return self.chosen(
            msgspec.structs.replace(self.choices, inverted=not self.choices.inverted)
        )

    @property
    def excluded_count(self) -> int:
        return len(self.kept) - len(self) if self.choices.filters else 0

    def unfiltered(self) -> Self:
        """All objects, whether `mpp measure` keeps them or not."""
        return self.chosen(
            Choices(classes=self.choices.classes, ring=self.choices.ring, unit=self.choices.unit)
        )

    def open_image(self) -> Image | None:
        """The image as it was searched. A simulation has none, nor has a saved array."""
        return self.source or self.origin.open()


def layout_of(shapes: ObjectTable, ids: np.ndarray, merging: Merging | None) -> Layout:
    return Outlines(shapes, ids) if merging is None else Footprints(shapes, ids, merging)
