"""The only assembly of the stages: maps → candidates → selection → result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.annealing.run import Run
from mpp.candidates.candidates import make_candidates
from mpp.core.compiling import working_time
from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.io.image import open_image
from mpp.maps.evidence import identity
from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.model import plugins
from mpp.model.model import Model
from mpp.model.problem import Problem
from mpp.result.apexes import at_apexes, positions
from mpp.result.footprints import Merging
from mpp.result.merging import merging_of, read_parcels
from mpp.result.origin import Origin
from mpp.result.outlines import finished
from mpp.result.pixels import is_searched
from mpp.result.result import Result
from mpp.result.statistics import Statistics, totals
from mpp.sampler.process import Process
from mpp.selection.confidence import is_doubtful, near_misses, with_confidence
from mpp.selection.selection import select, starts_greedily
from mpp.selection.tiles import Mosaic, Tile, plan_tiles, waves
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable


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
    """The best objects under `model`, by default the one that `maps` were made for.

    workers   share the tiles out; without them, all is done in this thread
    progress  is called with the share of the work that is done
    """
    model = maps.resolved(model or maps.model)
    model.require_unary()
    tiles, parcels = plan_tiles(maps, model), read_parcels(maps.image, model)
    if observers and len(tiles) > 1:
        raise InputError(f"{maps.image.name} is too large to watch whole. Use a crop of it.")
    watchers = [_in_image_pixels(observer, maps) for observer in observers]
    remote = workers is not None and workers.scheduler is not None
    if progress and len(tiles) == 1 and not remote:
        watchers.append(lambda state: progress(state.steps / state.planned))
    share_out = workers.map if workers and (len(tiles) > 1 or (remote and not watchers)) else map

    mosaic, outcomes = Mosaic(), list[_Outcome | None]()
    for wave in waves(tiles):
        tasks = [_Task(maps, model, t, mosaic.near(t), seed, confidence, watchers) for t in wave]
        for tile, outcome in zip(wave, share_out(_search_tile, tasks), strict=True):
            if outcome:
                mosaic.replace(tile, outcome.chosen)
            outcomes.append(outcome and outcome._replace(chosen=outcome.chosen[:0]))
            if progress:
                progress(len(outcomes) / len(tiles))

    done, nothing = list(filter(None, outcomes)), ObjectTable.empty(list(model.measures))
    pieces = mosaic.emptied() if done else [nothing]
    everywhere = ObjectTable.join([_in_image(piece, maps, model) for piece in pieces])
    chosen = _within_mask(everywhere, maps)
    merging = merging_of(maps, model, chosen, parcels)
    result = _result(maps, model, seed, chosen, merging, [outcome.statistics for outcome in done])
    candidates = result.run.get("candidates", 0)
    result.run["doubtful"] = is_doubtful(everywhere.scores, candidates, model.confidence)
    if not confidence:
        return result
    misses = ObjectTable.join([outcome.misses for outcome in done] or [nothing])
    return with_confidence(result, maps, model, _within_mask(_in_image(misses, maps, model), maps))


def result_of_run(run: Run, image: Any = None, name: str = "process", **fields: Any) -> Result:
    """The objects of a chain as a result, in its window or measured on `image`."""
    window = run.configuration.process.window
    origin = Origin.simulated(name, window) if image is None else open_image(image)
    shapes = fields.pop("shapes", ObjectTable(run.objects, -run.unary))
    facts = totals([Statistics.of(run)])
    return Result.found(origin, shapes, run=facts, seconds=run.seconds, **fields)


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
    """In working pixels. There are `misses` only if confidence is asked for."""

    chosen: ObjectTable
    misses: ObjectTable
    statistics: Statistics


def _search_tile(task: _Task) -> _Outcome | None:
    """One pass through the stages; None if the tile has nothing to search."""
    maps, tile, seed = task.maps, task.tile, (task.seed, *task.tile.place)
    if maps.is_void(tile.window):
        return None
    problem = maps.problem(task.model, tile.box, tile.window)
    process, greedy, began = problem.process, starts_greedily(problem), working_time()

    candidates = make_candidates(problem, seed) if greedy or task.confidence else None

    before, fixed = _neighbours(task, process)
    run = select(problem, candidates, seed, fixed, task.watchers)
    seconds = max(working_time() - began, run.seconds)

    chosen = run.objects[_on_valid_pixels(run.objects, problem)]
    misses = chosen[:0]
    if task.confidence and candidates is not None:
        in_core = tile.core.holds(_shifted(candidates, tile.box, 1))
        misses = near_misses(
            problem, chosen, candidates[in_core & _on_valid_pixels(candidates, problem)]
        )
    table = problem.table(Objects.join([chosen, misses]), len(chosen))
    table = table.mapped(np.eye(2), (tile.box.left, tile.box.top))
    after = Objects.join([chosen, fixed or chosen[:0]])
    pairs = _pair_energy(process, after) - _pair_energy(process, before or chosen[:0])
    statistics = Statistics.of(run)._replace(
        energy=pairs, seconds=seconds, candidates=len(candidates or ()) * greedy
    )
    return _Outcome(table[: len(chosen)], table[len(chosen) :], statistics)


def _neighbours(task: _Task, process: Process) -> tuple[Objects | None, Objects | None]:
    """All that lies in or near the window, and the part that stays, in the scene's pixels."""
    if task.near is None:
        return None, None
    near = task.near[task.tile.window.holds(task.near, margin=process.reach)]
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


def _in_image(table: ObjectTable, maps: Maps, model: Model) -> ObjectTable:
    """With their final outlines, in the image's pixels."""
    return finished(at_apexes(table, maps), maps, maps.whole, model)


def _within_mask(table: ObjectTable, maps: Maps) -> ObjectTable:
    return table[is_searched(maps.image, positions(table))] if maps.image.mask else table


def _result(
    maps: Maps,
    model: Model,
    seed: int,
    chosen: ObjectTable,
    merging: Merging | None,
    windows: list[Statistics],
) -> Result:
    run = totals(windows)
    run |= {"estimated": list(maps.estimated), "evidence": identity(maps.evidence)}
    run["energy"] -= float(chosen.scores.sum())
    result = Result.found(
        maps.image,
        chosen,
        merging=merging,
        model=model.to_dict(),
        seed=seed,
        run=run,
        seconds=sum(window.seconds for window in windows),
    )
    result.versions.update({path.name: checksum for path, checksum in plugins.LOADED.items()})
    if maps.evidence and maps.evidence.path:
        origin = msgspec.structs.replace(result.origin, evidence=str(maps.evidence.path))
        return replace(result, origin=origin)
    return result
