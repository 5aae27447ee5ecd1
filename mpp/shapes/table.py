"""The table of objects that passes from stage to stage."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import shapely

from mpp.shapes.objects import ELLIPSE, Objects


@dataclass(frozen=True, eq=False)
class ObjectTable:
    """Shapes, and what is known of each.

    scores    minus the unary energy
    columns   further values, such as a height or a probability
    outlines  the shapely polygon that was traced or drawn, or None where the shape is the outline
    """

    objects: Objects
    scores: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    outlines: Any = None

    def __post_init__(self) -> None:
        if self.outlines is None:
            object.__setattr__(self, "outlines", np.full(len(self), None))

    @classmethod
    def empty(cls, columns: Sequence[str] = ()) -> "ObjectTable":
        nothing = np.empty(0)
        return cls(Objects(nothing, (ELLIPSE,)), nothing, dict.fromkeys(columns, nothing))

    @classmethod
    def join(cls, parts: Sequence["ObjectTable"]) -> "ObjectTable":
        return cls(
            Objects.join([part.objects for part in parts]),
            np.concatenate([part.scores for part in parts]),
            {k: np.concatenate([part.columns[k] for part in parts]) for k in parts[0].columns},
            np.concatenate([part.outlines for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.objects)

    def __getitem__(self, rows: Any) -> "ObjectTable":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return ObjectTable(self.objects[rows], self.scores[rows], columns, self.outlines[rows])

    @property
    def traced(self) -> np.ndarray:
        return ~shapely.is_missing(self.outlines)

    @property
    def centres(self) -> np.ndarray:
        centres, traced = self.objects.rows[:, :2].copy(), self.traced
        centres[traced] = shapely.get_coordinates(shapely.centroid(self.outlines[traced]))
        return centres

    @property
    def bounds(self) -> np.ndarray:
        """Left, top, right and bottom of a box around each outline."""
        centres, radii = self.objects.rows[:, :2], self.objects.radius[:, None]
        squares = np.hstack([centres - radii, centres + radii])
        return np.where(self.traced[:, None], shapely.bounds(self.outlines), squares)

    def polygons(self) -> np.ndarray:
        polygons, plain = self.outlines.copy(), ~self.traced
        polygons[plain] = self.objects[plain].polygons()
        return polygons

    def mapped(self, matrix: Any, offset: Any = (0.0, 0.0)) -> "ObjectTable":
        """The table under p -> matrix @ p + offset."""
        outlines = shapely.transform(self.outlines, lambda xy: xy @ np.transpose(matrix) + offset)
        return replace(self, objects=self.objects.mapped(matrix, offset), outlines=outlines)
