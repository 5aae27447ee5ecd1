"""The objects found in one image, with all that is needed to measure, export and repeat them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.io.raster import Box
from mpp.result.apexes import positions
from mpp.result.blocks import group_ids
from mpp.result.footprints import Merging
from mpp.result.origin import Origin
from mpp.result.pixels import Measured, Searched, measure_pixels
from mpp.result.pool import Pool, is_all_checked
from mpp.result.rows import Rows, layout_of
from mpp.shapes.fitting import moment_ellipses
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Result(Rows):
    """The objects of one image: their table, figures, files and edits."""

    @classmethod
    def found(
        cls,
        image: Image | Origin,
        shapes: ObjectTable,
        *,
        merging: Merging | None = None,
        **fields: Any,
    ) -> Self:
        """The result of shapes found in an image, or in an `Origin.simulated` window.

        The rows are numbered from 1 in reading order, and the shapes are sorted by their ids.
        """
        shapes, ids = shapes[np.argsort(_numbered(shapes, merging))], np.arange(len(shapes)) + 1
        layout = layout_of(shapes, ids, merging)
        if isinstance(image, Origin):
            left, top, right, bottom = image.window
            area = Searched((right - left) * (bottom - top))
            measured = Measured(shapes, ids, layout.ids, {}, area)
        else:
            measured = measure_pixels(image, shapes, ids, layout)
            fields["source"], image = image, Origin.of(image)
        result = cls(shapes, ids, image, measured, merging, **fields)
        vars(result)["whole_layout"] = layout
        return result

    @classmethod
    def nothing_in(cls, image: Image) -> Self:
        """No objects, but the image's scale and searched area, by which truth is read."""
        return cls.found(image, ObjectTable.empty())

    @cached_property
    def objects(self) -> Objects:
        """The shapes. An ellipse whose outline is traced has that outline's moments."""
        objects = self.shapes.objects
        rows, traced = objects.rows.copy(), self.shapes.traced & (objects.names == "ellipse")
        if traced.any():
            square = np.linalg.inv(objects.stretch)
            own = shapely.transform(self.shapes.outlines[traced], lambda xy: xy @ square.T)
            rows[traced, :5] = moment_ellipses(own)
            rows[traced, :2] = rows[traced, :2] @ objects.stretch.T
        return replace(objects, rows=rows)

    @property
    def doubtful(self) -> bool:
        """Whether the model hesitates so that the count may be far off, until all is checked."""
        edits = self.pool.edits if self.pool else ()
        return bool(self.run.get("doubtful")) and not is_all_checked(edits, self.origin.window)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} objects in {self.origin.name}>"

    @cached_property
    def table(self) -> pandas.DataFrame:
        """A row for each object, as in the CSV file."""
        import pandas

        return pandas.DataFrame(self.measurements)

    def labels(self, box: Box | None = None) -> np.ndarray:
        """The id that owns each pixel, or 0, in the image or in (top, left, height, width)."""
        ids = np.append(0, self.layout.ids)
        painted = self.layout.paint(box or (0, 0, self.origin.height, self.origin.width))
        return ids.astype(np.uint16 if ids.max() < 1 << 16 else np.uint32)[painted]

    def geometries(self) -> np.ndarray:
        """A shapely polygon for each row of the table, in pixels."""
        return self.layout.polygons(slice(None))

    def searched_area(self) -> Any:
        """The valid pixels within the mask, as a shapely geometry in pixels."""
        return self.last_measured.searched.polygon(self.origin.window, self.origin.width)

    @property
    def count_interval(self) -> tuple[int, int] | None:
        """A 90 % interval for the true count, if confidence was asked for. It holds `len(self)`."""
        if not (
            self.pool and self.pool.marginals and (calibration := self.pool.candidates.calibration)
        ):
            return None
        rows_per_shape = len(self) / len(self.ids) if len(self.ids) else 1
        low, high = rows_per_shape * self.pool.marginals.interval(
            calibration.drift, calibration.spread
        )
        return min(round(low), len(self)), max(round(high), len(self))

    def left_out(self, least: float = 0.25) -> Self:
        """The candidates that are not shown, though their probability is at least `least`."""
        if not (self.pool and self.pool.marginals):
            raise InputError("This result has no probabilities. Detect again with confidence.")
        likely = np.flatnonzero(self.pool.marginals.probabilities >= least) + 1
        others = self.showing(self.pool, np.setdiff1d(likely, self.ids))
        return replace(others, pool=None, merging=None)

    def showing(self, pool: Pool, ids: np.ndarray) -> Self:
        """A new result whose shapes are these candidates of `pool`."""
        return replace(self, shapes=pool.shapes(ids), ids=ids, pool=pool)

    @property
    def summary(self) -> dict[str, Any]:
        """The count, density and sizes, as in summary.csv."""
        from mpp.result.summary import summarise

        return summarise(self)

    def save(self, path: str | Path) -> None:
        """Write one file, in the format that the end of its name stands for."""
        from mpp.runs.outputs import save

        save(self, Path(path))

    def plot(self, kind: str = "overlay", ax: Any = None, **options: Any) -> Any:
        """Draw the outlines over the image, or another kind of figure, and return the Axes."""
        from mpp.figures.catalogue import plot

        return plot(self, kind, ax, **options)

    def _repr_html_(self) -> str:
        from mpp.figures.catalogue import notebook_html

        return notebook_html(self)

    def pin(self, *place: Any) -> Result:
        """A new result with an object at `x, y`, or with those in a box or polygon made certain."""
        from mpp.editing import edits

        return edits.apply(self, "pin", place[0] if len(place) == 1 else place)

    def forbid(self, *place: Any) -> Result:
        """A new result with no object at `x, y`, or in a box or polygon."""
        from mpp.editing import edits

        return edits.apply(self, "forbid", place[0] if len(place) == 1 else place)

    def check(self, *place: Any) -> Result:
        """A new result in which a box or polygon, by default all, is marked as right as it is."""
        from mpp.editing import edits

        return edits.apply(
            self, "check", place[0] if len(place) == 1 else place or self.origin.window
        )

    def undo(self) -> Result:
        """A new result without the last edit."""
        from mpp.editing import edits

        return edits.undo(self)


def _numbered(shapes: ObjectTable, merging: Merging | None) -> np.ndarray:
    """Ids in reading order. The first shapes of footprints come first, so that rows are 1 to N."""
    ids = np.argsort(np.lexsort(positions(shapes).T)) + 1
    if merging is None:
        return ids
    return (
        np.argsort(np.lexsort((ids, group_ids(merging.parts(shapes), ids, merging.gap) != ids))) + 1
    )
