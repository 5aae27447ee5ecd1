"""What the page may ask to change in a result, and the edits that this comes to."""

from functools import partial
from typing import Annotated, Literal

import msgspec
import numpy as np
import shapely

from mpp.app.document import Aids
from mpp.app.outlines import rows_of
from mpp.core.errors import InputError
from mpp.editing import doubts, drawing, edits
from mpp.result.result import Result

WHOLE_PIXELS = 4096**2  # In a larger image, misses and adjustments are those of the view.

Coordinate = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
View = tuple[Coordinate, Coordinate, Coordinate, Coordinate]  # Left, top, right and bottom.


class Gesture(msgspec.Struct):
    """`points` are a click, a stroke, a box's corners, or the centre of a shape to decide on.

    value  a click's reach in pixels, the number of an adjustment, or the key of the step to undo
    """

    action: Literal[
        "add", "remove", "draw", "split", "join", "yes", "no", "adjust", "check", "undo"
    ]
    points: list[tuple[Coordinate, Coordinate]] = []
    value: Coordinate = 0

    def __post_init__(self) -> None:
        least = {"adjust": 0, "undo": 0, "draw": 2, "split": 2, "join": 2, "check": 2}
        if len(self.points) < least.get(self.action, 1):
            raise ValueError(f"{self.action} needs more points")

    def made(self, result: Result, view: View, aids: Aids) -> Result:
        points = np.array(self.points)
        edit = partial(edits.apply, result, reopened=aids.reopened)
        match self.action:
            case "add":
                return edit("pin", points[0].round(2).tolist())
            case "remove" if len(points) > 1:
                return edit("forbid", _lasso(points))
            case "remove":
                return edit("forbid", _in_nearest(result, shapely.Point(points[0]), self.value))
            case "draw" | "split" | "join":
                return getattr(drawing, self.action)(result, points)
            case "yes" | "no":
                return _decided(result, aids, points[0], self.action == "yes")
            case "adjust":
                return doubts.adjust(result, area_of(result, view), int(self.value), aids.misses)
            case "check":
                return edit("check", _on_image(result, points[:2].ravel()))
        if steps(result)[-1:] not in ([self.value], []):
            raise InputError("The last change was made elsewhere, so it is not undone from here.")
        return edits.undo(result)


def steps(result: Result) -> list[int]:
    """A key for each step that can be undone, by which a tab knows its own."""
    made = enumerate(edits.pool_of(result).edits)
    return [hash((k, e.action, e.place, e.flipped)) % 10**9 for k, e in made if not e.follows]


def is_large(result: Result) -> bool:
    return result.origin.height * result.origin.width > WHOLE_PIXELS


def area_of(result: Result, view: View) -> shapely.Geometry:
    """Where misses are sought and adjustments made."""
    if not is_large(result):
        return shapely.box(*result.origin.window)
    if (area := _on_image(result, np.array(view))).area > WHOLE_PIXELS:
        raise InputError("Zoom in first. In so large an image, this works on the part in view.")
    return area


def _on_image(result: Result, box: np.ndarray) -> shapely.Geometry:
    window = np.reshape(result.origin.window, (2, 2))
    return shapely.box(*box.round(1).reshape(2, 2).clip(*window).ravel())


def _lasso(points: np.ndarray) -> shapely.Geometry:
    if (area := drawing.enclosed(points.round(1))).is_empty:
        raise InputError("That line encloses nothing. Draw all the way around the objects.")
    return area


def _in_nearest(result: Result, point: shapely.Point, reach: float) -> list[float]:
    """The point, or one in the nearest object: a finger does not hit a small one."""
    polygons, *_ = rows_of(result, point.buffer(max(reach, 1e-6)).bounds)
    gaps = shapely.distance(polygons, point)
    if not (gaps <= reach).any():
        raise InputError("There is no object here to remove.")
    nearest, spot = polygons[gaps.argmin()], np.round(point.coords[0], 2).tolist()
    inside = shapely.contains_xy(nearest, *spot)
    return spot if inside else list(nearest.point_on_surface().coords[0])


def _decided(result: Result, aids: Aids, centre: np.ndarray, is_object: bool) -> Result:
    shapes = result.shapes[(result.shapes.objects.rows[:, :2] == centre).all(axis=1)]
    shapes = shapes or aids.misses.within(result, shapely.Point(centre))
    if not shapes:
        raise InputError("Another change has settled this one already.")
    return doubts.decide(result, shapes[:1], is_object)
