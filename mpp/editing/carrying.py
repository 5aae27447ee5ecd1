"""The edits of one result, made again on another of the same image."""

import numpy as np
import shapely

from mpp.editing.edits import NONE, forced, pool_of
from mpp.editing.places import centred_in, rivals_of, touched
from mpp.result.result import Result


def carried(old: Result, new: Result) -> Result:
    """`new`, which has no edits, with all that the user said of `old`.

    Pinned and checked outlines stay as they are, and forbidden places empty. Adjustments were
    made to the old model's choice, and are dropped.
    """
    before, own = pool_of(old), pool_of(new).candidates
    renumbered = np.zeros(len(before.candidates) + 1, int)
    for edit in before.edits:
        if edit.action == "adjust":
            continue
        place, named = shapely.from_wkt(edit.place), np.array(edit.candidates, int)
        if edit.action == "forbid":  # Of all that it ruled out, the user saw only these.
            seen = set(edit.candidates) & set(edit.flipped) or edit.candidates[-1:]
            named = named[np.isin(named, list(seen)) | (renumbered[named] > 0)]
        unknown, candidates = named[renumbered[named] == 0], pool_of(new).candidates
        renumbered[unknown] = len(candidates) + 1 + np.arange(len(unknown))
        candidates, ids = (
            candidates.extended(before.candidates.shapes[unknown - 1]),
            renumbered[named],
        )
        there = touched(own, place) if place.geom_type == "Point" else centred_in(own, place)
        if edit.action == "forbid":
            ids, ruled_out = np.union1d(ids, there), NONE
        else:
            ruled_out = rivals_of(own, before.candidates.shapes[named - 1].polygons())
            ruled_out = np.union1d(ruled_out, there) if edit.action == "check" else ruled_out
        new = forced(new, edit.action, place, ids, candidates, ruled_out, edit.follows)
    return new
