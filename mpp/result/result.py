"""The objects found in one image, with all that is needed to measure, export and repeat them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.io.raster import Box
from mpp.result.layout import Footprints, Layout, Shapes, group_ids
from mpp.result.origin import Origin
from mpp.result.pool import Pool
from mpp.result.survey import Searched, Survey, resurvey, survey
from mpp.shapes.objects import ELLIPSE, Objects

if TYPE_CHECKING:
    import pandas

_VERSIONS = {name: version(name) for name in ("mpp-detect", "numba", "numpy")}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Shapes in the image's pixels, and the rows of a table that follow from them.

    `dataclasses.replace` gives a result with other shapes at once: footprints and measurements
    are brought up to date when they are next asked for.

    ids        one for each shape; an edit changes none, so it may leave gaps
    scores     minus each shape's unary energy
    columns    further values for each shape, such as its height or probability
    merge_gap  if given, shapes within so many pixels of each other make one row, a footprint
    model      the model with every estimate filled in, as plain data
    run        energy, steps, acceptance and trace, as plain data
    pool       the candidates and the edits, after `confidence=True` or an edit
    seconds    the time spent annealing; not saved, as files must not differ between runs
    source     the open image, if the result has not been through a file
    """

    objects: Objects
    ids: np.ndarray
    scores: np.ndarray
    origin: Origin
    surveyed: Survey
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    merge_gap: float | None = None
    model: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    run: dict[str, Any] = field(default_factory=dict)
    pool: Pool | None = None
    versions: dict[str, str] = field(default_factory=lambda: dict(_VERSIONS))
    seconds: float = 0.0
    source: Image | None = None

    @classmethod
    def found(
        cls,
        image: Image | Origin,
        objects: Objects,
        scores: np.ndarray,
        *,
        columns: dict[str, np.ndarray] | None = None,
        merge_gap: float | None = None,
        **fields: Any,
    ) -> Self:
        """Number and measure the shapes found in an image, or in an `Origin.simulated` window.

        The rows are numbered from 1 in reading order, and the shapes are sorted by their ids.
        """
        order = np.argsort(_numbered(objects, merge_gap))
        objects, ids, scores = objects[order], np.arange(1, len(order) + 1), np.take(scores, order)
        columns = {name: np.take(values, order) for name, values in (columns or {}).items()}
        layout = _layout(objects, ids, merge_gap)
        if isinstance(image, Origin):
            left, top, right, bottom = image.window
            measured = Survey(
                objects, ids, layout.ids, {}, Searched((right - left) * (bottom - top))
            )
        else:
            measured = survey(image, objects, ids, layout)
            fields["source"], image = image, Origin.of(image)
        result = cls(
            objects, ids, scores.astype(float), image, measured, columns, merge_gap, **fields
        )
        vars(result)["layout"] = layout
        return result

    @classmethod
    def nothing_in(cls, image: Image) -> Self:
        """No objects, but the image's scale and searched area, by which truth is read."""
        return cls.found(image, Objects(np.empty((0, 6)), (ELLIPSE,)), np.empty(0))

    def __len__(self) -> int:
        return len(self.ids if self.merge_gap is None else self.layout.ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} objects in {self.origin.name}>"

    @cached_property
    def layout(self) -> Layout:
        return _layout(self.objects, self.ids, self.merge_gap)

    @property
    def groups(self) -> np.ndarray | None:
        """For each shape the id of its footprint, if shapes are merged."""
        return self.layout.groups if isinstance(self.layout, Footprints) else None

    @cached_property
    def survey(self) -> Survey:
        if self.surveyed.objects is self.objects and self.surveyed.ids is self.ids:
            return self.surveyed
        image = None
        with suppress(InputError):  # Objects can still be removed when the image has gone.
            image = self.open_image()
        return resurvey(self.surveyed, image, self.objects, self.ids, self.layout)

    @cached_property
    def measurements(self) -> dict[str, np.ndarray]:
        """The columns of the table, as arrays."""
        layout, scale = self.layout, self.origin.scale
        table = {"id": layout.ids, "shape": layout.names}
        table["x"], table["y"] = layout.centres.T
        if scale.transform:
            table["map_x"], table["map_y"] = scale.to_map(layout.centres).T
        table["unit"] = np.full(len(self), scale.unit, object)
        table |= layout.measure(scale.matrices(layout.centres))
        table["score"] = layout.total(self.scores)
        table |= {name: layout.mean(np.asarray(values)) for name, values in self.columns.items()}
        if "probability" in table:  # A footprint is there if any of its shapes is.
            table["probability"] = layout.greatest(self.columns["probability"])
        if regions := self.origin.regions():
            table["region"] = regions.name_at(layout.centres)
        return table | self.survey.columns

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
        return self.surveyed.searched.polygon(self.origin.window, self.origin.width)

    def open_image(self) -> Image | None:
        """The image as it was searched. A simulation has none, nor has a saved array."""
        return self.source or self.origin.open()

    @property
    def count_interval(self) -> tuple[int, int] | None:
        """A 90 % interval for the true count, if confidence was asked for. It holds `len(self)`."""
        if not (self.pool and self.pool.odds and (weighing := self.pool.candidates.weighing)):
            return None
        rows_per_shape = len(self) / len(self.ids) if len(self) else 1
        low, high = rows_per_shape * self.pool.odds.interval(weighing.drift, weighing.spread)
        return min(round(low), len(self)), max(round(high), len(self))

    def left_out(self, least: float = 0.25) -> Self:
        """The candidates that are not shown, though their probability is at least `least`."""
        if not (self.pool and self.pool.odds):
            raise InputError("This result has no probabilities. Detect again with confidence.")
        likely = np.flatnonzero(self.pool.odds.probabilities >= least) + 1
        others = self.showing(self.pool, np.setdiff1d(likely, self.ids))
        return replace(others, pool=None, merge_gap=None)

    def showing(self, pool: Pool, ids: np.ndarray) -> Self:
        """A new result whose shapes are these candidates of `pool`."""
        objects, scores = pool.candidates.objects[ids - 1], -pool.candidates.energies[ids - 1]
        columns = pool.columns(ids)
        return replace(self, objects=objects, ids=ids, scores=scores, columns=columns, pool=pool)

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

    def undo(self) -> Result:
        """A new result without the last edit."""
        from mpp.editing import edits

        return edits.undo(self)


def _layout(objects: Objects, ids: np.ndarray, gap: float | None) -> Layout:
    return Shapes(objects, ids) if gap is None else Footprints(objects, ids, gap)


def _numbered(objects: Objects, gap: float | None) -> np.ndarray:
    """Ids in reading order. The first shapes of footprints come first, so that rows are 1 to N."""
    ids = np.argsort(np.lexsort((objects.x, objects.y))) + 1
    if gap is None:
        return ids
    return np.argsort(np.lexsort((ids, group_ids(objects, ids, gap) != ids))) + 1
