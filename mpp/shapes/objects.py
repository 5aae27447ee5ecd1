"""A set of objects, as Python code sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpp.shapes.forms import CIRCLE, ELLIPSE, RECTANGLE, Form

__all__ = ["CIRCLE", "ELLIPSE", "RECTANGLE", "Form", "Objects"]

COLUMNS = ("x", "y", "a", "b", "angle", "kind")


def _column(name: str) -> Any:
    return property(lambda self: self.rows[:, COLUMNS.index(name)])


@dataclass(frozen=True, eq=False)
class Objects:
    """Unit forms, each scaled by the half-axes (a, b), turned and centred on (x, y).

    rows     one per object: x, y, a, b, angle, and the index of its form
    stretch  a 2 x 2 matrix applied to every outline about its centre, for oblong pixels
    """

    rows: np.ndarray
    forms: tuple[Form, ...]
    stretch: np.ndarray = field(default_factory=lambda: np.eye(2))

    x, y, a, b, angle = map(_column, COLUMNS[:5])

    def __post_init__(self) -> None:
        rows = np.ascontiguousarray(self.rows, dtype=float).reshape(-1, len(COLUMNS))
        object.__setattr__(self, "rows", rows)
        object.__setattr__(self, "forms", tuple(self.forms))
        object.__setattr__(self, "stretch", np.asarray(self.stretch, dtype=float))

    @classmethod
    def join(cls, sets: Sequence["Objects"]) -> "Objects":
        """The objects of one or more sets that have the same stretch."""
        forms = tuple(dict.fromkeys(form for objects in sets for form in objects.forms))
        rows = np.concatenate([objects.among(forms).rows for objects in sets])
        return cls(rows, forms, sets[0].stretch)

    def among(self, forms: tuple[Form, ...]) -> "Objects":
        """The same objects, with their kinds counted in `forms`."""
        rows = self.rows.copy()
        for kind in np.unique(self.kind):
            rows[self.kind == kind, -1] = forms.index(self.forms[kind])
        return Objects(rows, forms, self.stretch)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> "Objects":
        return Objects(self.rows[index], self.forms, self.stretch)

    @property
    def kind(self) -> np.ndarray:
        return self.rows[:, -1].astype(np.intp)

    @property
    def names(self) -> np.ndarray:
        return np.array([form.name for form in self.forms], dtype=object)[self.kind]

    @property
    def axes(self) -> np.ndarray:
        """For each object, the 2 x 2 matrix that takes its unit form to its outline."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        turned = np.array([[self.a * cos, -self.b * sin], [self.a * sin, self.b * cos]])
        return self.stretch @ turned.transpose(2, 0, 1)

    @property
    def area(self) -> np.ndarray:
        unit = np.array([form.area for form in self.forms])[self.kind]
        return unit * self.a * self.b * abs(np.linalg.det(self.stretch))

    @property
    def perimeter(self) -> np.ndarray:
        lengths = np.empty(len(self))
        for kind, form in enumerate(self.forms):
            chosen = self.kind == kind
            axes = self[chosen].axes
            if form.round:
                lengths[chosen] = ellipse_perimeter(*np.linalg.svd(axes, compute_uv=False).T)
            else:
                edges = axes @ (form.corners - np.roll(form.corners, 1, axis=0)).T
                lengths[chosen] = np.linalg.norm(edges, axis=1).sum(axis=1)
        return lengths

    @property
    def radius(self) -> np.ndarray:
        """The radius of a circle about each centre that holds the object."""
        radii = np.array([form.radius(self.a, self.b) for form in self.forms])
        return radii[self.kind, np.arange(len(self))] * np.linalg.norm(self.stretch, 2)

    def neighbours(self, gap: float = 0.0, shrink: float = 1.0) -> np.ndarray:
        """The sorted pairs i < j whose bounding circles, times `shrink`, lie within `gap`."""
        import shapely

        x, y, reach = self.x, self.y, shrink * self.radius + gap / 2
        squares = shapely.box(x - reach, y - reach, x + reach, y + reach)
        i, j = pairs = shapely.STRtree(squares).query(squares)
        pairs = pairs[:, (i < j) & (np.hypot(x[i] - x[j], y[i] - y[j]) <= reach[i] + reach[j])]
        return pairs[:, np.lexsort(pairs[::-1])].T

    def outlines(self, points: int = 48) -> np.ndarray:
        """Open rings as (object, point, xy). A ring with fewer corners repeats its last."""
        rings = [form.polygon(points) for form in self.forms]
        most = max(map(len, rings))
        unit = np.array([np.pad(ring, ((0, most - len(ring)), (0, 0)), "edge") for ring in rings])
        return unit[self.kind] @ self.axes.transpose(0, 2, 1) + self.rows[:, None, :2]

    def polygons(self, points: int = 48) -> np.ndarray:
        """Shapely polygons. Those of round objects have `points` corners and the true area."""
        import shapely

        polygons = np.empty(len(self), dtype=object)
        for kind, form in enumerate(self.forms):
            chosen = self.kind == kind
            rings = self[chosen].outlines(points)[:, : len(form.polygon(points))]
            polygons[chosen] = shapely.polygons(rings)
        return polygons

    def mapped(self, matrix: Any, offset: Any = (0.0, 0.0)) -> "Objects":
        """The objects under p -> matrix @ p + offset. A uniform scale goes into a and b."""
        matrix = np.asarray(matrix, dtype=float)
        scale = np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))
        rows = self.rows.copy()
        rows[:, :2] = rows[:, :2] @ matrix.T + offset
        rows[:, 2:4] *= scale
        return Objects(rows, self.forms, matrix @ self.stretch / scale)


def ellipse_perimeter(a: Any, b: Any) -> Any:
    """Ramanujan's second formula: within 0.002 % up to axes of 10 to 1."""
    h = 3 * ((a - b) / (a + b)) ** 2
    return np.pi * (a + b) * (1 + h / (10 + np.sqrt(4 - h)))
