"""Objects that stand at their highest point: those with a measure named `apex_elevation`."""

from dataclasses import replace

import numpy as np

from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.shapes.table import ObjectTable

APEX = "apex_elevation"
NEAR = 0.45  # In typical radii: how far from the centre the apex is sought.
SIDE = 1024


def positions(table: ObjectTable) -> np.ndarray:
    """Where each object is said to be: at its apex, or else at the centre of its outline."""
    if APEX not in table.columns:
        return table.centres
    stands = np.isfinite(table.columns[APEX])[:, None]
    return np.where(stands, table.objects.rows[:, :2], table.centres)


def at_apexes(table: ObjectTable, maps: Maps) -> ObjectTable:
    """The table, in working pixels, with each shape moved to the image's own highest pixel near it.

    Working pixels may be means of several, which blunts a top. `height` rises with the apex.
    """
    if APEX not in table.columns or not np.isfinite(table.columns[APEX]).any():
        return table
    view, objects = maps.view, maps.to_image(table.objects, maps.whole)
    shape, near = (view.image.height, view.image.width), NEAR * (maps.radius or 0) * view.shrink
    reach = int(near)
    offsets = np.argwhere(np.hypot(*np.indices((2 * reach + 1,) * 2) - reach) <= near) - reach
    centres = np.rint(objects.rows[:, 1::-1]).astype(int).clip(0, np.subtract(shape, 1))
    rows, elevations = objects.rows.copy(), table.columns[APEX].copy()
    blocks, block = np.unique(centres // SIDE, axis=0, return_inverse=True)
    for k, (top, left) in enumerate((SIDE * blocks).tolist()):
        own, box = np.flatnonzero(block == k), Box(top, left, SIDE, SIDE).grown(reach, shape)
        bands, valid = view.flaws.read(view.image, box)
        places = (centres[own, None] + offsets).clip(0, np.subtract(shape, 1))
        values = np.where(valid, bands[0], -np.inf)[*np.moveaxis(places - box[:2], 2, 0)]
        rows[own, 1::-1] = places[np.arange(len(own)), values.argmax(axis=1)]
        elevations[own] = np.where(
            np.isfinite(values).any(axis=1), values.max(axis=1), elevations[own]
        )
    columns = table.columns | {APEX: elevations}
    if "height" in columns:
        columns["height"] = columns["height"] + elevations - table.columns[APEX]
    moved = maps.to_scene(replace(objects, rows=rows), maps.whole)
    return replace(table, objects=moved, columns=columns)
