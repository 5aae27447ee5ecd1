"""Anneal a model over a prepared image, tile by tile, into a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

from mpp.annealing.run import Run
from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.maps.evidence import identity
from mpp.maps.maps import Maps
from mpp.maps.problem import Problem, build, probe
from mpp.maps.resample import WHOLE_SIDE, Box
from mpp.model.model import Model
from mpp.result.result import Result
from mpp.sampler.process import Process
from mpp.selection.record import Record
from mpp.selection.tiles import SCORE, Found, Mosaic, Tile, cut, waves
from mpp.shapes.objects import ELLIPSE, Objects

MAX_TILE_PIXELS = 2**25
MERGE_GAP = 0.25  # In working pixels.


class Snapshot(NamedTuple):
    """What an observer sees of the annealing. The objects are in the image's pixels."""

    objects: Objects
    steps: int
    planned: int
    temperature: float
    energy: float


Observer = Callable[[Snapshot], None]
Progress = Callable[[float], None]


def search(
    maps: Maps,
    model: Model | None = None,
    *,
    seed: int = 0,
    confidence: bool = False,
    workers: Workers | None = None,
    observers: Sequence[Observer] = (),
    progress: Progress | None = None,
) -> Result:
    """The best objects under `model`, by default the one that `maps` was prepared for.

    workers   share the tiles out; without them, all is done in this thread
    progress  is called with the share of the work that is done
    """
    model = maps.resolved(model or maps.model)
    tiles = plan_tiles(maps, model)
    if observers and len(tiles) > 1:
        raise InputError(f"{maps.image.name} is too large to watch whole. Use a crop of it.")
    watchers = [_in_image_pixels(observer, maps) for observer in observers]
    remote = workers is not None and workers.scheduler is not None
    if progress and len(tiles) == 1 and not remote:
        watchers.append(lambda state: progress(state.steps / state.planned))
    share_out = map if workers is None or (remote and watchers) else workers.map

    mosaic = Mosaic()
    outcomes: list[_Outcome] = []
    finished = count(1)
    for wave in waves(tiles):
        tasks = (
            _Task(maps, model, tile, mosaic.near(tile), seed, confidence, watchers) for tile in wave
        )
        done = []
        for outcome in share_out(_anneal_tile, tasks):
            done.append(outcome)
            if progress:
                progress(next(finished) / len(tiles))
        for tile, outcome in zip(wave, done, strict=True):
            if outcome:
                mosaic.replace(tile, outcome.found)
                outcomes.append(outcome)
    found = mosaic.whole() if outcomes else _nothing(model)
    result = _result(maps, model, seed, found, outcomes)
    if confidence:
        from mpp.selection.confidence import with_confidence

        misses = Found.join([found[:0], *(outcome.misses for outcome in outcomes)])
        return with_confidence(result, maps, model, misses)
    return result


def plan_tiles(maps: Maps, model: Model) -> list[Tile]:
    """One tile for a small image, and none if there is nothing to look for."""
    shape, radius = maps.view.shape, maps.radius
    if radius is None:
        return []
    if max(shape) < WHOLE_SIDE:
        return [Tile.only(maps.whole)]
    process = probe(model, maps)
    tiles = [Tile.only(maps.whole)]
    remedy = "That needs a Poisson count, and a binary energy that is 0 for objects far apart."
    if process.far == 0 and model.count.law == "poisson":
        context = max(model.image.context * radius, process.reach / 2)
        tiles = cut(shape, radius, context, process.reach)
        remedy = "The largest objects allowed are too large for that: narrow the range of sizes."
    if max(tile.box.height * tile.box.width for tile in tiles) > MAX_TILE_PIXELS:
        raise InputError(
            f"{maps.image.name} must be tiled, in parts of at most {MAX_TILE_PIXELS:,} "
            f"pixels. {remedy}"
        )
    return tiles


@dataclass(frozen=True)
class _Task:
    """`near` holds the objects of finished neighbours, in working pixels."""

    maps: Maps
    model: Model
    tile: Tile
    near: Objects | None
    seed: int
    confidence: bool
    watchers: Sequence[Callable[[Run], None]]


class _Outcome(NamedTuple):
    found: Found
    pair_energy: float  # What the tile added to the image's.
    record: Record
    misses: Found  # Empty unless confidence is asked for.


def _anneal_tile(task: _Task) -> _Outcome | None:
    """None if the tile has no pixel to search."""
    tile = task.tile
    problem = build(task.model, task.maps, tile.box, tile.window)
    if problem.scene and problem.scene.valid is not None and not problem.scene.valid.any():
        return None
    process = problem.process
    before, fixed = _neighbours(task, process)
    seed = (task.seed, *tile.place)
    run = problem.run(seed, fixed, task.watchers)
    objects = run.objects[_on_valid_pixels(run.objects, problem)]
    if before is None and len(objects) == len(run.objects):  # The chain has this sum already.
        pair_energy = run.energy - run.unary.sum()
    else:
        after = Objects.join([objects, fixed or objects[:0]])
        pair_energy = _pair_energy(process, after) - _pair_energy(process, before or objects[:0])
    found = _measured(run.objects, run.unary, problem, tile)
    misses = found[:0]
    if task.confidence:
        from mpp.candidates.near_misses import near_misses

        others = near_misses(problem, objects, tile, seed)
        misses = _measured(others, process.unary_energies(others), problem, tile)
    return _Outcome(found, pair_energy, Record.of(run), misses)


def _measured(objects: Objects, unary: np.ndarray, problem: Problem, tile: Tile) -> Found:
    """Those on valid pixels, with their columns, in working pixels."""
    kept = _on_valid_pixels(objects, problem)
    columns = {SCORE: -unary[kept]} | problem.measures(objects[kept])
    return Found(_shifted(objects[kept], tile.box, 1), columns)


def _neighbours(task: _Task, process: Process) -> tuple[Objects | None, Objects | None]:
    """All that lies in or near the window, and the part that stays, in the scene's pixels."""
    if task.near is None:
        return None, None
    window = task.tile.window
    near = task.near[window.holds(task.near, margin=process.reach)]
    in_scene = _shifted(near, task.tile.box, -1)
    return in_scene, in_scene[~task.tile.claim.holds(near)]


def _shifted(objects: Objects, box: Box, sign: int) -> Objects:
    return objects.mapped(np.eye(2), (sign * box.left, sign * box.top))


def _on_valid_pixels(objects: Objects, problem: Problem) -> np.ndarray:
    valid = problem.scene.valid if problem.scene else None
    if valid is None:
        return np.ones(len(objects), bool)
    centres = np.rint(objects.rows[:, 1::-1]).astype(int).clip(0, np.subtract(valid.shape, 1))
    return valid[*centres.T]


def _pair_energy(process: Process, objects: Objects) -> float:
    pairs = len(objects) * (len(objects) - 1) / 2
    return float(process.links(objects)[2].sum()) + process.far * pairs


def _in_image_pixels(observer: Observer, maps: Maps) -> Callable[[Run], None]:
    def watch(state: Run) -> None:
        objects = maps.to_image(state.objects, maps.whole)
        observer(Snapshot(objects, state.steps, state.planned, state.temperature, state.energy))

    return watch


def _nothing(model: Model) -> Found:
    columns = {name: np.empty(0) for name in (SCORE, *model.measures)}
    return Found(Objects(np.empty((0, 6)), (ELLIPSE,)), columns)


def _result(maps: Maps, model: Model, seed: int, found: Found, outcomes: list[_Outcome]) -> Result:
    columns = dict(found.columns)
    scores = columns.pop(SCORE)
    record = Record.pooled([outcome.record for outcome in outcomes])
    energy = sum(outcome.pair_energy for outcome in outcomes) - scores.sum()
    run = record.to_dict(energy) | {"tiles": len(outcomes), "estimated": list(maps.estimated)}
    evidence = maps.view.evidence
    run["evidence"] = identity(evidence)
    result = Result.found(
        maps.image,
        maps.to_image(found.objects, maps.whole),
        scores,
        columns=columns,
        merge_gap=MERGE_GAP * maps.ruler.shrink if model.image.merge else None,
        model=model.to_dict(),
        seed=seed,
        run=run,
        seconds=record.seconds,
    )
    if evidence and evidence.path:
        origin = msgspec.structs.replace(result.origin, evidence=str(evidence.path))
        return replace(result, origin=origin)
    return result
