"""A new shape for a pin that no candidate answers."""

import logging
from dataclasses import replace

import numpy as np
import shapely

from mpp.annealing.anneal import descend
from mpp.candidates.candidates import of_equal_area
from mpp.candidates.proposals import in_every_shape
from mpp.candidates.suppression import suppress
from mpp.core.errors import InputError
from mpp.editing.reopen import Reopened, spot
from mpp.io.image import Image
from mpp.model.problem import Problem
from mpp.result.outlines import finished
from mpp.result.pool import HUGE, Candidates
from mpp.result.result import Result
from mpp.sampler.process import Process
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

STARTS = 48
DESCENT = 400  # steps from each start

log = logging.getLogger("mpp")


def with_shape_at(
    candidates: Candidates, result: Result, reopened: Reopened, x: float, y: float
) -> Candidates:
    """The candidates, and after them one that covers (x, y), with its links."""
    try:
        maps = reopened.maps
    except InputError as error:
        if not len(result.ids):
            raise
        log.warning(f"{error} The pin at {x:g},{y:g} gets a shape of typical size.")
        return candidates.extended(ObjectTable(_typical(result.shapes.objects, x, y), np.zeros(1)))
    refuse_unsearched(maps.image, x, y)
    box, problem = reopened.problem_at(x, y)
    process, point = problem.process, maps.to_scene(spot(x, y), box).rows[0, :2]
    if maps.weights:  # Where few pixels vote, the least energy would be that of a sliver.
        shapes = _voted(problem, point)
        ranks = np.arange(len(shapes), dtype=float)
    else:
        shapes, ranks = _fits(process, point, problem.radius, result.seed), None
    reach = (2 * process.reach + problem.radius) * maps.view.step.max()
    near = np.flatnonzero(np.hypot(candidates.objects.x - x, candidates.objects.y - y) <= reach)
    known = [kind for kind, form in enumerate(candidates.objects.forms) if form in process.forms]
    near = near[np.isin(candidates.objects[near].kind, known)]
    others, shown = maps.to_scene(candidates.objects[near], box), np.isin(near + 1, result.ids)
    shape = _best(process, shapes, others[shown], candidates.shapes.scores[near[shown]], ranks)
    if not len(shape):
        raise InputError(f"The model allows no object at {x:g},{y:g}. Pin in the searched area.")
    added = finished(problem.table(shape), maps, box, maps.model)
    if not shapely.intersects_xy(added.polygons(), x, y).all():  # Nothing there can be traced.
        added = ObjectTable(maps.to_image(shape, box), added.scores, added.columns)
    larger = candidates.extended(added)
    _, rivals, links = _links(process, shape, others)
    return larger.linked(near[rivals], np.full_like(rivals, len(candidates)), links)


def refuse_unsearched(image: Image, x: float, y: float) -> None:
    """An object there would add to the count and not to the area, and so spoil the density."""
    last = image.height - 1, image.width - 1
    row, column = np.rint((y, x)).astype(int).clip(0, last).tolist()
    if not image.read((row, column, 1, 1))[1].all():
        raise InputError(f"{x:g},{y:g} is masked or has no data. Pin in the searched area.")


def _voted(problem: Problem, point: np.ndarray) -> Objects:
    """Shapes that cover the point: those that the network names there, and then plain discs."""
    from energies.learned.proposals import votes_at

    assert problem.scene
    discs = [(*point, size, size, 0) for size in problem.radius * np.array([1, 0.6, 0.3])]
    rows = np.vstack([votes_at(problem.scene, *point), discs])
    shapes = Objects.join([of_equal_area(row[None], problem.process) for row in rows])
    return shapes[shapely.intersects_xy(shapes.polygons(), *point)]


def _fits(process: Process, point: np.ndarray, radius: float, seed: int) -> Objects:
    """Shapes that cover the point: starts of many sizes, and where their descents end."""
    generator = np.random.default_rng(seed)
    logs = generator.uniform(-1.2, 0.5, (STARTS, 1)) + generator.normal(0, 0.2, (STARTS, 2))
    marks = np.column_stack([radius * np.exp(logs), generator.uniform(0, np.pi, STARTS)])
    marks = np.vstack([marks, process.shapes[0].draw(generator, 1)])  # One is sure to be allowed.
    starts = in_every_shape(np.column_stack([np.tile(point, (len(marks), 1)), marks]), process)
    shapes = Objects.join([starts, descend(process, starts, DESCENT, seed)])
    return shapes[shapely.intersects_xy(shapes.polygons(), *point)]


def _best(
    process: Process, shapes: Objects, shown: Objects, scores: np.ndarray, ranks: np.ndarray | None
) -> Objects:
    """The first by `ranks`, or else by the energy it adds, that repeats no shown neighbour.

    It may count on turning rivals out only if the scene then gains: a pin on blank ground must not
    stretch to take over the object beside it.
    """
    own, rival, links = _links(process, shapes, shown)
    rivalry = np.bincount(own, np.minimum(links, scores[rival]), len(shapes))
    costs = process.unary_energies(shapes) + rivalry
    ousts = np.isin(range(len(shapes)), own[links >= scores[rival]])
    costs = (costs if ranks is None else ranks) + HUGE * (ousts & (costs >= 0))
    return shapes[suppress(shown[np.unique(rival)], shapes, costs)[:1]]


def _links(
    process: Process, new: Objects, old: Objects
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The links between the two sets, as positions in each and their energies."""
    first, second, links = process.links(Objects.join([new, old]))
    across = (first < len(new)) & (second >= len(new))
    return first[across], second[across] - len(new), links[across]


def _typical(objects: Objects, x: float, y: float) -> Objects:
    middling = objects.rows[np.argsort(objects.area)[len(objects) // 2]]
    return replace(objects, rows=np.array([x, y, *middling[2:]]))
