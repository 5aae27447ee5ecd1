"""Outlines by hand: drawn, split or joined. Each is a forbid of what it replaces, and pins."""

import numpy as np
import shapely
from shapely import ops

from mpp.core.errors import InputError
from mpp.editing.edits import forced, is_shown, pool_of
from mpp.editing.pinning import refuse_unsearched
from mpp.editing.places import rivals_of, touched
from mpp.result.outlines import on_grid
from mpp.result.result import Result
from mpp.shapes.fitting import moment_ellipses
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

LEAST_AREA = 2.0  # In pixels.
SLIVER = 0.03  # Of the object that is split.
TOLERANCE = 0.05  # In pixels.


def draw(result: Result, corners: np.ndarray) -> Result:
    """A new result with an object of this outline, in place of any that it mostly overlaps."""
    outlines = on_grid(np.array([enclosed(corners) & shapely.box(*result.origin.window)]))
    if outlines[0] is None or outlines[0].area < LEAST_AREA:
        raise InputError(
            "That outline holds nothing of the image. Draw all the way around an object."
        )
    if image := result.source:
        refuse_unsearched(image, *outlines[0].centroid.coords[0])
    return _replaced(
        result, _shown(result, rivals_of(pool_of(result).candidates, outlines)), outlines
    )


def split(result: Result, stroke: np.ndarray) -> Result:
    """A new result in which each object that a line crosses is cut along it."""
    line, ids, parts = shapely.LineString(stroke), [], []
    for id, outline in zip(*_under(result, line), strict=True):
        pieces = shapely.get_parts(ops.split(outline, line))
        pieces = pieces[shapely.area(pieces) > max(SLIVER * outline.area, LEAST_AREA)]
        if len(pieces) > 1:
            ids.append(id)
            parts += list(pieces)
    if not ids:
        raise InputError("That line cuts no object in two. Draw it right across one.")
    return _replaced(result, np.array(ids), on_grid(np.array(parts)))


def join(result: Result, stroke: np.ndarray) -> Result:
    """A new result in which the objects that a line touches are one."""
    line = shapely.LineString(stroke)
    ids, outlines = _under(result, line)
    if len(ids) < 2:
        raise InputError(
            "That line touches fewer than two objects. Draw it from one into the other."
        )
    parts = shapely.union_all(outlines)
    reach = np.sqrt(shapely.area(outlines).min() / np.pi) / 2
    whole = parts | parts.buffer(reach).buffer(-reach)  # It closes the slit between them.
    whole = whole.simplify(TOLERANCE) if whole.geom_type == "Polygon" else parts.convex_hull
    return _replaced(result, ids, on_grid(np.array([whole])))


def enclosed(corners: np.ndarray) -> shapely.Geometry:
    """The area within a stroke, which may cross itself."""
    ring = shapely.Polygon(corners if len(corners) > 2 else None)
    return shapely.make_valid(ring, method="structure", keep_collapsed=False)


def _shown(result: Result, ids: np.ndarray) -> np.ndarray:
    return ids[is_shown(result)[ids - 1]]


def _under(result: Result, line: shapely.LineString) -> tuple[np.ndarray, np.ndarray]:
    candidates = pool_of(result).candidates
    ids = _shown(result, touched(candidates, line))
    return ids, candidates.shapes[ids - 1].polygons()


def _replaced(result: Result, ids: np.ndarray, outlines: np.ndarray) -> Result:
    if result.merging:
        raise InputError("A footprint follows from its shapes. Add and remove these instead.")
    if len(ids):  # The place is the new outlines: what they leave of the old is not called ground.
        result = forced(result, "forbid", shapely.union_all(outlines), ids)
    for k, outline in enumerate(outlines[:, None]):
        candidates = pool_of(result).candidates
        rivals = rivals_of(candidates, outline)
        hidden = rivals[~is_shown(result)[rivals - 1]]
        larger = candidates.extended(_table(outline, candidates.objects))
        inside = shapely.set_precision(outline[0].point_on_surface(), 0.01)
        new = np.array([len(larger)])
        result = forced(result, "pin", inside, new, larger, hidden, follows=bool(k or len(ids)))
    return result


def _table(outlines: np.ndarray, like: Objects) -> ObjectTable:
    """The outlines, each with a shape of its moments and area in the first form of `like`."""
    square = np.linalg.inv(like.stretch)
    rows = moment_ellipses(shapely.transform(outlines, lambda xy: xy @ square.T))
    rows[:, :2] = rows[:, :2] @ like.stretch.T
    if like.forms[0].name == "circle":
        rows[:, 2:4] = np.sqrt(rows[:, 2:3] * rows[:, 3:4])
    rows[:, 2:4] *= np.sqrt(np.pi / like.forms[0].area)
    objects = Objects(np.pad(rows, ((0, 0), (0, 1))), like.forms, like.stretch)
    return ObjectTable(objects, np.zeros(len(rows)), {}, outlines)
