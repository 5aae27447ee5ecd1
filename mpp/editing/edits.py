"""Pins and forbids: each repairs its neighbourhood, and leaves everything else as it was."""

import logging
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.dynamic.clusters import likeliest
from mpp.editing.places import Place, centred_in, geometry_of, in_words, rivals_of, touched
from mpp.editing.reopen import Reopened
from mpp.result.pool import SAMPLES, Candidates, Edit, Marginals, Pool
from mpp.result.result import Result

UNLIKELY = 0.05  # Under this probability, a pin trusts a new fit more than a candidate.
SLIGHT = 1e-3  # The log weight of a shape that an adjustment shows: any rival turns it out.
IDS_LISTED = 6
NONE = np.zeros(0, int)

log = logging.getLogger("mpp")


def apply(result: Result, action: str, place: Place, reopened: Reopened | None = None) -> Result:
    """A new result after one edit, or the same one if the edit touches nothing.

    reopened  the result's maps, if they are kept from one pin to the next
    """
    geometry, candidates = geometry_of(place, result.origin), pool_of(result).candidates
    point = geometry.geom_type == "Point"
    if action == "check" and point:
        raise InputError(f"A check {in_words(geometry)} covers nothing. Give a box or a polygon.")
    if action == "pin" and point:
        return _pin_point(result, geometry, reopened or Reopened(result))
    ids = _at_point(result, geometry) if point else centred_in(candidates, geometry)
    shown = ids[is_shown(result)[ids - 1]]
    if action == "check":
        return forced(result, action, geometry, shown, ruled_out=np.setdiff1d(ids, shown))
    if not len(shown):
        log.warning("No object is shown %s to %s.", in_words(geometry), action)
    ids = shown if action == "pin" else ids
    return _repaired(result, candidates, action, geometry, ids) if len(ids) else result


def forced(
    result: Result,
    action: Any,
    place: shapely.Geometry,
    ids: np.ndarray,
    candidates: Candidates | None = None,
    ruled_out: np.ndarray = NONE,
    follows: bool = False,
) -> Result:
    """A new result after an edit that shows or hides just the ids that it names, with no repair.

    candidates  those of the pool and after them the shapes that the edit adds, if any
    """
    shown = is_shown(result, candidates)
    flipped = [*ids[shown[ids - 1] == (action == "forbid")], *ruled_out[shown[ruled_out - 1]]]
    edit = Edit(action, place.wkt, _ids(ids), _ids(flipped), 0, _ids(ruled_out), follows)
    return recorded(result, edit, candidates)


def recorded(result: Result, edit: Edit, candidates: Candidates | None = None) -> Result:
    """A new result with one more edit, whose `flipped` is known."""
    pool = pool_of(result)
    candidates = candidates or pool.candidates
    edit = msgspec.structs.replace(edit, added=len(candidates) - len(pool.candidates))
    after = _resampled(pool, Pool(candidates, None, (*pool.edits, edit)), edit)
    return result.showing(after, _flipped(result.ids, edit.flipped))


def undo(result: Result) -> Result:
    """A new result without the last edit, and any that were made together with it."""
    pool = result.pool
    if not (pool and pool.edits):
        raise InputError(f"The result for {result.origin.name} has no edit left to undo.")
    *earlier, last = pool.edits
    candidates = pool.candidates
    if last.added:
        candidates = candidates.taken(np.arange(len(candidates) - last.added))
    before = _resampled(pool, Pool(candidates, None, tuple(earlier)), last)
    undone = result.showing(before, _flipped(result.ids, last.flipped))
    if last.follows and earlier:
        return undo(undone)
    return undone if earlier or pool.marginals else replace(undone, pool=None)


def history(result: Result) -> list[str]:
    """A line for each step that `undo` takes back, the earliest first."""
    text, shown = "", set(result.ids.tolist())
    for each in reversed(pool_of(result).edits):
        came = [id for id in each.flipped if id in shown]
        went = [id for id in each.flipped if id not in shown]
        changes = ", ".join([*_listed("removed", went), *_listed("added", came)])
        line = f"{each.action} {in_words(shapely.from_wkt(each.place))}"
        text = ("; " if each.follows else "\n") + f"{line}: {changes or 'the same objects'}{text}"
        shown ^= set(each.flipped)
    return text.splitlines()[1:]


def pool_of(result: Result) -> Pool:
    """A result made without confidence has its own objects as its pool."""
    return result.pool or Pool(Candidates(result.shapes, len(result.ids)))


def is_shown(result: Result, candidates: Candidates | None = None) -> np.ndarray:
    """A flag for each candidate."""
    shown = np.zeros(len(candidates or pool_of(result).candidates), bool)
    shown[result.ids - 1] = True
    return shown


def _pin_point(result: Result, point: shapely.Point, reopened: Reopened) -> Result:
    pool, shown = pool_of(result), is_shown(result)
    candidates = pool.candidates
    covering = touched(candidates, point)
    if len(there := covering[shown[covering - 1]]):
        distances = np.hypot(*(candidates.objects.rows[there - 1, :2] - (point.x, point.y)).T)
        chosen = there[distances.argmin()]
    else:
        chosen = _likeliest(pool, covering[[_has_room(pool, shown, id) for id in covering]])
    if chosen is None:
        from mpp.editing.pinning import with_shape_at

        candidates = with_shape_at(candidates, result, reopened, point.x, point.y)
        chosen = len(candidates)
    return _repaired(result, candidates, "pin", point, np.array([chosen]))


def _has_room(pool: Pool, shown: np.ndarray, id: int) -> bool:
    """Whether the repair would turn out all that lies over this candidate, as parts do a whole."""
    rivals = rivals_of(pool.candidates, pool.candidates.shapes[[id - 1]].polygons()) - 1
    rivals = rivals[shown[rivals]]
    linked = np.isin(rivals, pool.candidates.field.links[[id - 1]].indices)
    return bool((linked & ~pool.settled[rivals]).all())


def _likeliest(pool: Pool, ids: np.ndarray) -> int | None:
    """The likeliest of these now, else before any edit; None if none ever was likely."""
    candidates = pool.candidates
    if pool.marginals is None or not len(ids):
        return max(ids, key=lambda id: candidates.shapes.scores[id - 1], default=None)
    chances = pool.marginals.probabilities[ids - 1]
    if chances.max() < UNLIKELY and pool.edits:
        members = candidates.clusters.around(ids - 1)
        unedited = candidates.clusters.tally(members).hits[np.searchsorted(members, ids - 1)]
        chances = np.where(ids > len(candidates) - candidates.added, 1.0, unedited / SAMPLES)
    return ids[chances.argmax()] if chances.max() >= UNLIKELY else None


def _repaired(
    result: Result, candidates: Candidates, action: Any, place: shapely.Geometry, ids: np.ndarray
) -> Result:
    pool, shown = pool_of(result), is_shown(result, candidates)
    new, field = Edit(action, place.wkt, _ids(ids)), candidates.field
    weights, adjusted = field.weights.copy(), pool.adjusted - 1
    weights[adjusted] = np.where(shown[adjusted], SLIGHT, -np.inf)
    clamps = Pool(candidates, None, (*pool.edits, new)).clamps
    free, best = likeliest(field._replace(weights=weights), clamps, shown, ids - 1)
    new = msgspec.structs.replace(new, flipped=_ids(free[best != shown[free]] + 1))
    return recorded(result, new, candidates)


def _resampled(old: Pool, new: Pool, change: Edit) -> Pool:
    """`new`, with the odds of `old` brought up to date in the clusters that `change` touches."""
    if old.marginals is None or not (named := change.candidates + change.ruled_out):
        return replace(new, marginals=old.marginals)
    larger = max(old.candidates, new.candidates, key=len)
    members = larger.clusters.around(np.subtract(named, 1))
    were, are = (members[members < len(pool.candidates)] for pool in (old, new))
    before = old.candidates.clusters.tally(were, old.clamps)
    after = new.candidates.clusters.tally(are, new.clamps)
    probabilities = np.resize(old.marginals.probabilities, len(new.candidates))
    approximate = np.resize(old.marginals.approximate, len(new.candidates))
    probabilities[are], approximate[are] = after.hits / SAMPLES, after.approximate
    counts = np.maximum(old.marginals.counts - before.counts, 0) + after.counts
    return replace(new, marginals=Marginals(probabilities, approximate, counts))


def _at_point(result: Result, point: shapely.Point) -> np.ndarray:
    """Where shapes are merged, the user sees a footprint and means all of it."""
    candidates = pool_of(result).candidates
    ids = touched(candidates, point)
    footprints = (
        result.whole_layout.polygons(slice(None)) if result.merging else np.zeros(0, object)
    )
    for footprint in footprints[shapely.intersects(footprints, point)][:1]:
        ids = np.union1d(ids, centred_in(candidates, footprint))
    return ids


def _flipped(shown: np.ndarray, flipped: tuple[int, ...]) -> np.ndarray:
    return np.setxor1d(shown, np.array(flipped, int), assume_unique=True)


def _ids(ids: Any) -> tuple[int, ...]:
    return tuple(np.sort(ids).astype(int).tolist())


def _listed(verb: str, ids: list[int]) -> list[str]:
    if len(ids) > IDS_LISTED:
        return [f"{verb} {len(ids):,} objects"]
    return [f"{verb} no. {id}" for id in ids]
