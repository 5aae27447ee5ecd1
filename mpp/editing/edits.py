"""Pins and forbids: each repairs its neighbourhood, and leaves everything else as it was."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import msgspec
import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.dynamic.clusters import likeliest
from mpp.io.polygons import touching
from mpp.result.pool import SAMPLES, Candidates, Edit, Marginals, Pool
from mpp.result.result import Result

Place: TypeAlias = Sequence[float] | shapely.Geometry
"""A point (x, y), a box (left, top, right, bottom) or a shapely geometry, in pixels."""

UNLIKELY = 0.05  # Under this probability, a pin trusts a new fit more than a candidate.

log = logging.getLogger("mpp")


def apply(result: Result, action: str, place: Place) -> Result:
    """A new result after one edit, or the same one if the edit touches nothing."""
    geometry, pool = _geometry(place, result), result.pool or _plain_pool(result)
    point = geometry.geom_type == "Point"
    if action == "pin" and point:
        return _pin_point(result, pool, geometry)
    if point:
        ids = _covering(pool.candidates, geometry, _footprint_at(result, geometry))
    else:
        ids = _centred_in(pool.candidates, geometry)
    shown = np.intersect1d(ids, result.ids, assume_unique=True)
    if action == "check":
        return _applied(result, pool, pool.candidates, action, geometry, shown)
    if not len(shown):
        log.warning("No object is shown %s to %s.", _where(geometry), action)
    ids = shown if action == "pin" else ids
    if not len(ids):
        return result
    return _applied(result, pool, pool.candidates, action, geometry, ids)


def undo(result: Result) -> Result:
    """A new result without the last edit."""
    pool = result.pool
    if not (pool and pool.edits):
        raise InputError(f"The result for {result.origin.name} has no edit left to undo.")
    *earlier, last = pool.edits
    candidates = pool.candidates
    if last.added:
        candidates = candidates.taken(np.arange(len(candidates) - 1))
    before = _resampled(pool, Pool(candidates, None, tuple(earlier)), last)
    undone = result.showing(before, _flipped(result.ids, last.flipped))
    return undone if earlier or pool.marginals else replace(undone, pool=None)


def history(result: Result) -> list[str]:
    """A line for each edit, the earliest first."""
    lines, shown = [], set(result.ids.tolist())
    for each in reversed(result.pool.edits if result.pool else ()):
        changes = [f"{'added' if id in shown else 'removed'} {id}" for id in each.flipped]
        where = _where(shapely.from_wkt(each.place))
        lines.append(f"{each.action} {where}: {', '.join(changes) or 'the same objects'}")
        shown ^= set(each.flipped)
    return lines[::-1]


def _pin_point(result: Result, pool: Pool, point: shapely.Point) -> Result:
    candidates = pool.candidates
    covering = _covering(candidates, point)
    if len(shown := np.intersect1d(covering, result.ids, assume_unique=True)):
        distances = np.hypot(*(candidates.objects.rows[shown - 1, :2] - (point.x, point.y)).T)
        chosen = shown[distances.argmin()]
    else:
        chosen = _likeliest(pool, covering)
    if chosen is None:
        from mpp.editing.pinning import with_shape_at

        candidates = with_shape_at(candidates, result, point.x, point.y)
        chosen = len(candidates)
    return _applied(result, pool, candidates, "pin", point, np.array([chosen]))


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


def _applied(
    result: Result,
    pool: Pool,
    candidates: Candidates,
    action: Any,
    place: shapely.Geometry,
    ids: np.ndarray,
) -> Result:
    new = Edit(action, place.wkt, tuple(ids.tolist()), added=candidates is not pool.candidates)
    shown = np.zeros(len(candidates), bool)
    shown[result.ids - 1] = True
    clamps = Pool(candidates, None, (*pool.edits, new)).clamps
    free, best = likeliest(candidates.field, clamps, shown, ids - 1)
    new = msgspec.structs.replace(new, flipped=tuple((free[best != shown[free]] + 1).tolist()))
    after = _resampled(pool, Pool(candidates, None, (*pool.edits, new)), new)
    return result.showing(after, _flipped(result.ids, new.flipped))


def _resampled(old: Pool, new: Pool, change: Edit) -> Pool:
    """`new`, with the odds of `old` brought up to date in the clusters that `change` touches."""
    if old.marginals is None or not change.candidates:
        return replace(new, marginals=old.marginals)
    larger = max(old.candidates, new.candidates, key=len)
    members = larger.clusters.around(np.subtract(change.candidates, 1))
    were, are = (members[members < len(pool.candidates)] for pool in (old, new))
    before = old.candidates.clusters.tally(were, old.clamps)
    after = new.candidates.clusters.tally(are, new.clamps)
    probabilities = np.resize(old.marginals.probabilities, len(new.candidates))
    approximate = np.resize(old.marginals.approximate, len(new.candidates))
    probabilities[are], approximate[are] = after.hits / SAMPLES, after.approximate
    counts = np.maximum(old.marginals.counts - before.counts, 0) + after.counts
    return replace(new, marginals=Marginals(probabilities, approximate, counts))


def _flipped(shown: np.ndarray, flipped: tuple[int, ...]) -> np.ndarray:
    return np.setxor1d(shown, np.array(flipped, int), assume_unique=True)


def _plain_pool(result: Result) -> Pool:
    """A result made without confidence has its own objects as its pool."""
    return Pool(Candidates(result.shapes, len(result.ids)))


def _covering(
    candidates: Candidates, point: shapely.Point, region: shapely.Geometry | None = None
) -> np.ndarray:
    near = touching(candidates.bounds, (round(point.y), round(point.x), 1, 1))
    covering = near[shapely.intersects(candidates.shapes[near].polygons(), point)] + 1
    return covering if region is None else np.union1d(covering, _centred_in(candidates, region))


def _centred_in(candidates: Candidates, region: shapely.Geometry) -> np.ndarray:
    x, y = candidates.objects.x, candidates.objects.y
    left, _, right, _ = region.bounds
    near = np.flatnonzero((left <= x) & (x <= right))
    return near[shapely.intersects_xy(region, x[near], y[near])] + 1


def _footprint_at(result: Result, point: shapely.Point) -> shapely.Geometry | None:
    """Where shapes are merged, the user sees a footprint and means all of it."""
    if result.merging is None:
        return None
    footprints = result.geometries()
    return next(iter(footprints[shapely.intersects(footprints, point)]), None)


def _geometry(place: Place, result: Result) -> shapely.Geometry:
    if not isinstance(place, shapely.Geometry):
        numbers = np.asarray(place)
        if (
            numbers.shape not in ((2,), (4,))
            or numbers.dtype.kind not in "iuf"
            or not np.isfinite(numbers).all()
        ):
            raise InputError(f"{place} is no place. Give x, y or left, top, right, bottom.")
        place = shapely.Point(place) if len(place) == 2 else shapely.box(*place)
    if place.geom_type not in ("Point", "Polygon", "MultiPolygon"):
        raise InputError(f"A {place.geom_type} is no place to edit. Give a point or a polygon.")
    if not place.intersects(shapely.box(*result.origin.window)):
        origin = result.origin
        raise InputError(
            f"An edit {_where(place)} lies outside {origin.name}, which is {origin.width} x "
            f"{origin.height} px. Give x (the column) and y (the row) in pixels."
        )
    return place


def _where(place: shapely.Geometry) -> str:
    if place.geom_type == "Point":
        return f"at {place.x:g},{place.y:g}"
    return "within " + ",".join(f"{side:g}" for side in place.bounds)
