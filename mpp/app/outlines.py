"""A result as page/viewer.js takes it: its frame, its outlines, and each object's numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from mpp.core.words import number
from mpp.editing.doubts import SURE, chances
from mpp.editing.edits import pool_of
from mpp.editing.places import meeting
from mpp.plot.marks import bar_length
from mpp.plot.picture import Picture
from mpp.result.dimensions import DIAMETER, label_of
from mpp.result.result import Result

FOUND, UNSURE, CONFIRMED, EXCLUDED = range(4)
COLOURS = ("#ffb020", "#ff5cd6", "#3ddcff", "#9aa3b2")  # As base.css has them.
FACTS = ("id", "shape", "x", "y", DIAMETER, "area", "length", "width", "score")
MOST_OUTLINES = 12_000  # A view that holds more shows dots.
DOT_CELLS = 256


def frame(result: Result) -> dict[str, Any]:
    """The window, the shape of a pixel, and scale bars for ever closer zooms."""
    picture = Picture(result.origin.window, result.origin.scale)
    width = picture.window[2] - picture.window[0]
    bars = (bar_length(picture.scale, width / 1.9**k) for k in range(24))
    return {
        "window": picture.window,
        "aspect": float(picture.pixel_aspect),
        "ruler": list(dict.fromkeys(bars)),
    }


def rows_of(result: Result, box: Sequence[float]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The polygons, ids and kinds of the objects that reach into a box."""
    near = _near(result, box)
    settled = pool_of(result).settled[result.ids[near] - 1]
    sureness = np.where(settled, 2, chances(result)[near])
    layout = (part := _part(result, near)).whole_layout
    sureness, rows = layout.greatest(sureness), meeting(layout.bounds, box)
    kinds = np.select([sureness > 1, sureness < SURE], [CONFIRMED, UNSURE], FOUND)
    if part.choices.filters:
        kinds[~part.kept] = EXCLUDED
    return layout.polygons(slice(None))[rows], layout.ids[rows], kinds[rows]


def in_view(result: Result, box: Sequence[float]) -> dict[str, Any]:
    """The outlines in a box or, if they are too many, a dot wherever there are objects."""
    if len(near := _near(result, box, merged=False)) <= MOST_OUTLINES:
        return packed(*rows_of(result, box))
    cell = max(box[2] - box[0], box[3] - box[1]) / DOT_CELLS
    centres = result.shapes.objects.rows[near, :2]
    _, firsts = np.unique(centres // cell @ (1, 1 << 20), return_index=True)
    return {"dots": centres[firsts].round().astype(int).ravel().tolist()}


def packed(polygons: np.ndarray, ids: Any = 0, kinds: Any = FOUND) -> dict[str, Any]:
    """Rings of so many `corners`, each with its owner, and the `steps` from corner to corner."""
    size = np.median(np.sqrt(shapely.area(polygons))) if len(polygons) else 1.0
    unit = 10 ** np.floor(np.log10(max(size, 1e-9) / 60))
    plain = shapely.simplify(polygons, unit, preserve_topology=False)
    plain = np.where(shapely.is_empty(plain), polygons, plain)
    parts, owners = shapely.get_parts(plain, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    points = np.rint(shapely.get_coordinates(rings) / unit).astype(int)
    return {
        "ids": np.broadcast_to(ids, len(polygons)).tolist(),
        "kinds": np.broadcast_to(kinds, len(polygons)).tolist(),
        "owners": owners[part].tolist(),
        "corners": shapely.get_num_coordinates(rings).tolist(),
        "unit": float(unit),
        "steps": np.diff(points, axis=0, prepend=0).ravel().tolist(),
    }


def facts_of(result: Result, box: Sequence[float]) -> dict[str, list[str]]:
    """The numbers of the objects in a box, as text under their labels; "id" is among them."""
    table, unit = _part(result, _near(result, box)).whole_table, result.origin.scale.unit
    means = [name for name in table if name.startswith("intensity_mean")]
    added = [*result.choices.classes, *(name for name in ("parent", "track") if name in table)]
    names = *FACTS, *result.columns, *means, *added
    return {label_of(name, unit): list(map(number, table[name].tolist())) for name in names}


def _near(result: Result, box: Sequence[float], merged: bool = True) -> np.ndarray:
    """The positions of the shapes that make the rows in a box."""
    if merged and result.merging:
        return np.arange(len(result.ids))
    return meeting(pool_of(result).candidates.bounds[result.ids - 1], box)


def _part(result: Result, near: np.ndarray) -> Result:
    """Some of a result's shapes, so that a large one need not be measured whole."""
    if len(near) == len(result.ids):
        return result
    shapes, ids, known = result.shapes[near], result.ids[near], result.last_measured
    rows, old = np.isin(known.rows, ids), np.isin(known.ids, ids)
    columns = {name: values[rows] for name, values in known.columns.items()}
    known = replace(
        known, shapes=known.shapes[old], ids=known.ids[old], rows=known.rows[rows], columns=columns
    )
    return replace(result, shapes=shapes, ids=ids, last_measured=known, pool=None)
