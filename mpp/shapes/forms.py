"""Unit forms: the outlines that objects are scaled, turned and shifted copies of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MOST_CORNERS = 32
OUTLINE_POINTS = 384

# What compiled code reads of a form.
FORM = np.dtype(
    [
        ("area", "f8"),
        ("round", "i8"),
        ("sides", "i8"),
        ("radius", "f8"),
        ("corners", "f8", (MOST_CORNERS + 1, 2)),
        ("outline", "f8", (OUTLINE_POINTS, 4)),
    ]
)


@dataclass(frozen=True, eq=False)
class Form:
    """A convex polygon around the origin within [-1, 1]², or with no corners the unit disc."""

    name: str
    corners: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "corners", np.array(self.corners, dtype=float).reshape(-1, 2))

    def __eq__(self, other: object) -> bool:
        same_name = isinstance(other, Form) and self.name == other.name
        return same_name and np.array_equal(self.corners, other.corners)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def round(self) -> bool:
        return not len(self.corners)

    @cached_property
    def area(self) -> float:
        return np.pi if self.round else float(self._fans.sum())

    def polygon(self, points: int = MOST_CORNERS) -> np.ndarray:
        """The corners; for the disc, those of the regular polygon of its area."""
        if not self.round:
            return self.corners
        step = 2 * np.pi / points
        return np.sqrt(step / np.sin(step)) * _directions(step * np.arange(points))

    def radius(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The radius of the bounding circle, at these half-axes."""
        if self.round:
            return np.maximum(a, b)
        return np.max([np.hypot(a * u, b * v) for u, v in self.corners], axis=0)

    @cached_property
    def record(self) -> np.ndarray:
        """The form as one FORM record."""
        record, corners = np.zeros((), FORM), self.polygon()
        record["area"], record["round"], record["sides"] = self.area, self.round, len(corners)
        record["radius"] = np.hypot(*corners.T).max()
        record["corners"][: len(corners) + 1] = np.vstack([corners, corners[:1]])
        record["outline"] = self._trace(np.arange(OUTLINE_POINTS) / OUTLINE_POINTS)
        return record

    @property
    def _edges(self) -> np.ndarray:
        return np.roll(self.corners, -1, axis=0) - self.corners

    @property
    def _fans(self) -> np.ndarray:
        """The area of the triangle between the origin and each edge."""
        return (self.corners[:, 0] * self._edges[:, 1] - self.corners[:, 1] * self._edges[:, 0]) / 2

    def _trace(self, shares: np.ndarray) -> np.ndarray:
        """Position and velocity on an outline that is run at a constant rate of swept area."""
        if self.round:
            u, v = _directions(2 * np.pi * shares).T
            return np.column_stack([u, v, -2 * np.pi * v, 2 * np.pi * u])
        durations = self._fans / self.area
        starts = np.cumsum(durations) - durations
        edge = np.searchsorted(starts, shares, side="right") - 1
        velocity = self._edges[edge] / durations[edge, None]
        position = self.corners[edge] + velocity * (shares - starts[edge])[:, None]
        return np.hstack([position, velocity])


def records(forms: tuple[Form, ...]) -> np.ndarray:
    return np.array([form.record for form in forms], dtype=FORM)


def _directions(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


CIRCLE = Form("circle", np.empty((0, 2)))
ELLIPSE = Form("ellipse", np.empty((0, 2)))
RECTANGLE = Form("rectangle", np.array([(1, -1), (1, 1), (-1, 1), (-1, -1)]))
