"""What labels tell about their objects: sizes, polarity, and which shapes match them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.shapes.objects import ELLIPSE, Objects
from mpp.study.fitting.weights import rounded
from mpp.study.scoring.matching import intersections, iou_matrix
from mpp.study.scoring.truth import Drawn, Truth, clipped

MATCH = 0.5  # The least intersection over union.
AGREEING = 0.75  # The share of the labels that must agree on a polarity.


@dataclass(frozen=True, eq=False)
class Labels:
    """Some of the `geometries` of a truth, in the image's pixels, and the area `searched`.

    checked  the area in which every object is labelled; None for all that is searched
    false    outlines that are known to be no object
    guessed  outlines that nobody marked, and that are probably objects; a few count as labels
    """

    truth: Truth
    searched: Any
    geometries: np.ndarray
    checked: Any = None
    false: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    guessed: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    @classmethod
    def of(cls, truth: Truth, searched: Any) -> "Labels":
        return cls(truth, searched, truth.geometries)

    def __len__(self) -> int:
        return len(self.geometries)

    def __getitem__(self, index: Any) -> "Labels":
        return replace(self, geometries=self.geometries[index])

    @cached_property
    def centres(self) -> np.ndarray:
        return centres_of(self.geometries)

    @cached_property
    def marks(self) -> np.ndarray:
        """The true and the false that somebody pointed at."""
        guesses = alike(self.guessed, self.geometries)[1]
        return np.append(np.delete(self.geometries, guesses), self.false)

    @cached_property
    def has_clicks(self) -> bool:
        """Whether the marks stand among objects that nobody has judged."""
        return len(self.guessed) > 0 or not self.are_checked(centres_of(self.marks)).all()

    def cut(self, box: Box) -> "Labels":
        """Those in a box of the image, in its own pixels."""
        frame = shapely.box(-0.5, -0.5, box.width - 0.5, box.height - 0.5)
        corner = np.array([box.left, box.top])
        place = shapely.transform(frame, lambda xy: xy + corner)

        def moved(geometries: Any) -> Any:
            return shapely.transform(geometries & place, lambda xy: xy - corner)

        def held(geometries: np.ndarray) -> np.ndarray:
            near = moved(geometries[shapely.intersects(place, geometries)])
            return near if self.truth.points else near[shapely.area(near) > 0]

        truth = Drawn(held(self.geometries), self.truth.boxes, self.truth.points)
        checked = moved(self.searched if self.checked is None else self.checked)
        return Labels(truth, frame, truth.geometries, checked, held(self.false), held(self.guessed))

    def are_checked(self, points: np.ndarray) -> np.ndarray:
        if self.checked is None:
            return np.ones(len(points), bool)
        return shapely.intersects_xy(self.checked, *points.T)

    def are_known(self, polygons: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Which of the objects are surely false, unless they match a label."""
        known = self.are_checked(centres)
        known[alike(self.false, polygons)[1]] = True
        return known

    @property
    def whole(self) -> "Labels":
        """Those that show their size: no point, and none that the border cuts."""
        cut = shapely.dwithin(self.geometries, self.searched.boundary, 0.25)
        return self[~cut & (shapely.area(self.geometries) > 0)]

    @property
    def diameter(self) -> float | None:
        """The median diameter, if the labels show one."""
        return rounded(2 * np.median(whole.radii)) if len(whole := self.whole) else None

    def ellipses(self, maps: Maps) -> Objects:
        """An ellipse of equal area for each, in working pixels. A point gets a typical circle."""
        rows = np.zeros((len(self), 6))
        rows[:, :2] = self.centres
        if self.truth.points:
            rows[:, 2:4] = (maps.radius or 0) * maps.ruler.shrink
        else:
            frames = shapely.oriented_envelope(self.geometries)
            corners = shapely.get_coordinates(frames).reshape(-1, 5, 2) @ (1, 1j)
            along, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
            stretch = np.sqrt(abs(along / across))
            rows[:, 2:5] = np.transpose(
                [self.radii * stretch, self.radii / stretch, np.angle(along)]
            )
        return maps.to_scene(Objects(rows, (ELLIPSE,)), maps.whole)

    def are_dark_in(self, maps: Maps) -> bool:
        """Whether most are darker than their surroundings, where objects should be bright."""
        grey, ellipses = maps.scene(maps.whole).grey, self.ellipses(maps)
        centres = ellipses.rows[:, None, :2]

        def ring(size: float) -> np.ndarray:
            points = np.rint(centres + size * (ellipses.outlines(16) - centres)).astype(int)
            x, y = points.clip(0, np.subtract(grey.shape[::-1], 1)).T
            return np.median(grey[y, x], axis=0)

        return bool(np.sum(ring(0.7) < ring(1.3)) > AGREEING * len(self))

    def matching(self, objects: Objects) -> np.ndarray:
        """The label that each shape matches, or −1. A shape matches a point that it holds alone."""
        labels = np.full(len(objects), -1)
        shapes = clipped(objects.polygons(16), self.searched)
        if self.truth.points:
            true, found = shapely.STRtree(shapes).query(self.geometries, "intersects")
            true, found = np.array([true, found])[:, np.bincount(found)[found] == 1]
        else:
            true, found = alike(
                self._outlines, shapely.envelope(shapes) if self.truth.boxes else shapes
            )
        labels[found] = true
        return labels

    @property
    def radii(self) -> np.ndarray:
        """Of the discs of equal area. A box is taken to bound an ellipse."""
        return np.sqrt(shapely.area(self.geometries) / (4 if self.truth.boxes else np.pi))

    @cached_property
    def _outlines(self) -> np.ndarray:
        """Without the staircase of their pixels, which makes intersections slow."""
        return shapely.simplify(self.geometries, np.minimum(self.radii / 10, 1))


def alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The indices, in each set of polygons, of the pairs that match."""
    areas = shapely.area(first), shapely.area(second)
    ious = iou_matrix(*intersections(first, second), *areas).tocoo()
    return np.array(ious.coords)[:, ious.data >= MATCH]


def centres_of(geometries: np.ndarray) -> np.ndarray:
    return shapely.get_coordinates(shapely.centroid(geometries))
