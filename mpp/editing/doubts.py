"""The least sure objects and the likeliest misses, to decide on one by one or to adjust in bulk.

A result made without confidence has no near misses. They are then made here, and enter its pool
only with an edit that takes them up, so that looking changes no file.
"""

import msgspec
import numpy as np
import shapely

from mpp.candidates.candidates import make_candidates
from mpp.editing import edits
from mpp.editing.edits import forced, is_shown, pool_of, recorded
from mpp.editing.places import centred_in, meeting, overlaps
from mpp.editing.reopen import Reopened
from mpp.model.model import Confidence
from mpp.result.outlines import finished
from mpp.result.pixels import is_searched
from mpp.result.pool import Candidates, Edit
from mpp.result.result import Result
from mpp.selection.confidence import calibration_for, near_misses
from mpp.selection.tiles import Tile
from mpp.shapes.table import ObjectTable

SURE = 0.8
CLEAR = 0.25  # A miss shares less than this with any object, or it is only another outline of it.


def chances(result: Result) -> np.ndarray:
    """For each shape its probability, or a guess from its score; 1 if the user vouches for it."""
    guess = result.columns.get("probability")
    if guess is None:
        constants = msgspec.convert(result.model.get("confidence", {}), Confidence)
        weighing = calibration_for(constants, result.scores, result.seed)
        guess = (1 + np.tanh((result.scores + weighing.offset) / weighing.temperature / 2)) / 2
    return np.where(pool_of(result).settled[result.ids - 1], 1.0, guess)


def least_sure(result: Result, most: int) -> ObjectTable:
    """The shapes that the user has not vouched for, the least sure first."""
    order = np.lexsort((result.scores, chances(result)))
    return result.shapes[order[~pool_of(result).settled[result.ids[order] - 1]][:most]]


class Misses:
    """The near misses of a result and of its edited versions, made a tile at a time."""

    def __init__(self, reopened: Reopened) -> None:
        self._reopened = reopened
        self._tiles: dict[Tile, ObjectTable] = {}

    def within(self, result: Result, region: shapely.Geometry) -> ObjectTable:
        """Those that could be shown beside the objects and against no edit, the likeliest first."""
        pool = pool_of(result)
        if pool.marginals:
            found = pool.candidates.shapes[~is_shown(result) & ~pool.settled]
        else:
            tables = [self._of(tile) for tile in self._tiles_in(region)]
            found = ObjectTable.join(tables or [pool.candidates.shapes[:0]])
        found = found[shapely.intersects_xy(region, found.objects.x, found.objects.y)]
        found = found[np.argsort(-found.scores, kind="stable")]
        if not len(outlines := found.polygons()):
            return found
        near = meeting(pool.candidates.bounds, shapely.total_bounds(outlines))
        taken = pool.candidates.shapes[near[(is_shown(result) | pool.settled)[near]]].polygons()
        free = np.ones(len(found), bool)
        free[overlaps(outlines, taken, CLEAR)[0]] = False
        for edit in pool.edits:
            if edit.action in ("forbid", "check"):
                place = shapely.from_wkt(edit.place)
                free &= ~shapely.intersects_xy(place, found.objects.x, found.objects.y)
        found, outlines, free = found[free], outlines[free], free[free]
        for better, worse in sorted(overlaps(outlines, outlines, CLEAR).T.tolist()):
            free[worse] &= worse <= better or not free[better]
        return found[free]

    def _tiles_in(self, region: shapely.Geometry) -> list[Tile]:
        tiles, step = self._reopened.tiles, self._reopened.maps.view.step
        top, left, height, width = np.transpose([tile.core for tile in tiles])
        bounds = np.column_stack([left, top, left + width, top + height]) * np.tile(step, 2)
        return [tiles[k] for k in meeting(bounds - 0.5, region.bounds)]

    def _of(self, tile: Tile) -> ObjectTable:
        if tile not in self._tiles:
            self._tiles[tile] = self._made(tile)
        return self._tiles[tile]

    def _made(self, tile: Tile) -> ObjectTable:
        result, maps = self._reopened.result, self._reopened.maps
        candidates = pool_of(result).candidates
        if maps.radius is None or maps.is_void(tile.window):
            return candidates.shapes[:0]
        problem = self._reopened.warm(tile)
        shapes = make_candidates(problem, (result.seed, *tile.place))
        core = tile.core._replace(top=tile.core.top - tile.box.top)
        core = core._replace(left=core.left - tile.box.left)
        chosen = maps.to_scene(candidates.objects[: candidates.annealed], tile.box)
        near = chosen[core.holds(chosen, problem.process.reach)]
        misses = near_misses(problem, near, shapes[core.holds(shapes)])
        if problem.scene and (valid := problem.scene.valid) is not None:
            pixels = np.rint(misses.rows[:, 1::-1]).astype(int).clip(0, np.subtract(valid.shape, 1))
            misses = misses[valid[*pixels.T]]
        table = finished(problem.table(misses, 0), maps, tile.box, maps.model)
        return table[is_searched(maps.image, table.centres)]


def decide(result: Result, shape: ObjectTable, is_object: bool) -> Result:
    """A new result in which one shape, shown or missed, is pinned or forbidden."""
    candidates, ids = _among(pool_of(result).candidates, shape)
    inside = shapely.set_precision(shape.polygons()[0].point_on_surface(), 0.01)
    return forced(result, "pin" if is_object else "forbid", inside, ids, candidates)


def adjustment(result: Result, region: shapely.Geometry) -> int:
    """How many more objects than the model chose are shown in a region, by `adjust`."""
    ids = _adjusted_in(result, region)
    return int(2 * is_shown(result)[ids - 1].sum() - len(ids))


def adjust(result: Result, region: shapely.Geometry, more: int, misses: Misses) -> Result:
    """A new result with the `more` likeliest misses of a region, or less its weakest objects.

    It takes the place of earlier adjustments there, and leaves alone what the user has settled.
    """
    last = pool_of(result).edits[-1:]
    if last and (last[0].action, last[0].place) == ("adjust", region.wkt):
        result = edits.undo(result)
    pool, flipped = pool_of(result), _adjusted_in(result, region)
    plain = result.showing(pool, np.setxor1d(result.ids, flipped))
    candidates = pool.candidates
    if more > 0:
        candidates, ids = _among(candidates, misses.within(plain, region)[:more])
    else:
        ids = plain.ids[np.lexsort((plain.scores, chances(plain)))]
        ids = ids[~pool.settled[ids - 1] & np.isin(ids, centred_in(candidates, region))][:-more]
    if not len(flipped := np.setxor1d(flipped, ids)):
        return result
    return recorded(result, Edit("adjust", region.wkt, (), tuple(flipped.tolist())), candidates)


def _adjusted_in(result: Result, region: shapely.Geometry) -> np.ndarray:
    pool = pool_of(result)
    objects = pool.candidates.objects[pool.adjusted - 1]
    return pool.adjusted[shapely.intersects_xy(region, objects.x, objects.y)]


def _among(candidates: Candidates, shapes: ObjectTable) -> tuple[Candidates, np.ndarray]:
    """The candidates with those of the shapes that they lack, and the ids of the shapes."""
    rows = candidates.objects.rows
    alike = np.flatnonzero(np.isin(rows[:, 0], shapes.objects.x))
    known = {rows[k, :5].tobytes(): k + 1 for k in alike}
    ids = np.array([known.get(row[:5].tobytes(), 0) for row in shapes.objects.rows], int)
    larger = candidates.extended(shapes[ids == 0])
    ids[ids == 0] = np.arange(len(candidates), len(larger)) + 1
    return larger, ids
