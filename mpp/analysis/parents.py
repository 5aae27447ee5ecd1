"""Objects within the objects of another search of the same image."""

from collections.abc import Hashable

import numpy as np
import shapely

from mpp.result.choices import Table
from mpp.result.origin import Origin
from mpp.result.result import Result


def plane_key(origin: Origin) -> Hashable:
    """Equal for searches of the same pixels, in whichever channel."""
    return origin.checksum, origin.plane, origin.planes, origin.height, origin.width


def parent_ids(children: Result, parents: Result) -> np.ndarray:
    """For every child, the id of the kept parent around its centre, or 0. The nearest of several.

    A child of a parent that is left out does not pass to that one's neighbour.
    """
    centres, whole = children.whole_layout.centres, parents.whole_layout
    tree = shapely.STRtree(shapely.points(centres))
    parent, child = tree.query(whole.polygons(slice(None)), "intersects")
    farthest_first = np.argsort(-np.hypot(*(centres[child] - whole.centres[parent]).T))
    ids = np.zeros(len(centres), np.int64)
    shown = whole.ids * parents.kept if parents.choices.filters else whole.ids
    ids[child[farthest_first]] = shown[parent[farthest_first]]
    return ids


def parent_table(children: Result, parents: Result) -> Table:
    """The parents' table, with how many of the kept children, and of each class, each holds."""
    table, ids = children.measurements, parents.layout.ids
    flags = {"count": True} | {f"count_{name}": table[name] for name in children.choices.classes}
    held = np.isin(table["parent"], ids)
    counts = {
        name: np.bincount(np.searchsorted(ids, table["parent"][held & flag]), minlength=len(ids))
        for name, flag in flags.items()
    }
    return {"id": ids} | counts | parents.measurements
