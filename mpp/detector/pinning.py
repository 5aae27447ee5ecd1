"""A new shape for a pin that no candidate answers."""

import logging
import math
from dataclasses import replace

import numpy as np
import shapely

from energies.errors import InputError
from mpp.annealing.anneal import descend
from mpp.detector.build import Problem, build
from mpp.detector.detect import workspace_of
from mpp.detector.near_misses import in_every_shape
from mpp.detector.pool import Candidates
from mpp.detector.resample import WHOLE_SIDE, Box
from mpp.detector.result import Result
from mpp.detector.workspace import Workspace
from mpp.shapes.objects import Objects

STARTS = 32
DESCENT = 600  # steps from each start

log = logging.getLogger("mpp")


def with_shape_at(candidates: Candidates, result: Result, x: float, y: float) -> Candidates:
    """The candidates, and after them one that covers (x, y), with its links."""
    try:
        workspace = workspace_of(result)
    except InputError as error:
        if not len(result):
            raise
        log.warning(f"{error} The pin at {x:g},{y:g} gets a shape of typical size.")
        columns = {name: np.array([np.nan]) for name in candidates.columns}
        return candidates.extended(_typical(result.objects, x, y), np.zeros(1), columns)
    spot = Objects(np.array([x, y, 1, 1, 0, 0]), candidates.objects.forms)
    box, problem = _problem_around(workspace, workspace.to_scene(spot, workspace.whole))
    shape = _fitted(problem, *workspace.to_scene(spot, box).rows[0, :2], result.seed)
    energy, columns = problem.process.unary_energies(shape), problem.measures(shape)
    larger = candidates.extended(workspace.to_image(shape, box), energy, columns)
    objects = workspace.to_scene(larger.objects, box)
    near = np.flatnonzero(
        np.hypot(objects.x - shape.x, objects.y - shape.y) <= problem.process.reach
    )
    first, second, links = problem.process.links(objects[near])
    own = near[second] == len(candidates)
    return larger.linked(near[first[own]], near[second[own]], links[own])


def _problem_around(workspace: Workspace, spot: Objects) -> tuple[Box, Problem]:
    """The scene near a spot, with centres allowed within a radius of it."""
    shape, radius = workspace.view.shape, workspace.radius or 0
    row, column = np.rint(spot.rows[0, 1::-1]).astype(int).clip(0, np.subtract(shape, 1)).tolist()
    window = Box(row, column, 1, 1).grown(math.ceil(radius), shape)
    crop = window.grown(math.ceil(workspace.model.image.context * radius), shape)
    box = workspace.whole if max(shape) < WHOLE_SIDE else crop
    return box, build(workspace.model, workspace, box, window)


def _fitted(problem: Problem, x: float, y: float, seed: int) -> Objects:
    """The shape of least U1 that covers the point, from starts of about the typical size."""
    process, generator = problem.process, np.random.default_rng(seed)
    halves = problem.radius * np.exp(generator.normal(-0.2, 0.3, (STARTS, 2)))
    marks = np.column_stack([halves, generator.uniform(0, np.pi, STARTS)])
    marks = np.vstack(
        [marks, process.shapes[0].draw(generator, 1)]
    )  # This one is sure to be allowed.
    starts = in_every_shape(np.column_stack([np.tile((x, y), (len(marks), 1)), marks]), process)
    shapes = Objects.join([starts, descend(process, starts, DESCENT, seed)])
    shapes = shapes[shapely.intersects_xy(shapes.polygons(), x, y)]
    energies = process.unary_energies(shapes)
    if not np.isfinite(energies).any():
        raise InputError("The model allows no object at that pin. Check that it was searched.")
    return shapes[[energies.argmin()]]


def _typical(objects: Objects, x: float, y: float) -> Objects:
    middling = objects.rows[np.argsort(objects.area)[len(objects) // 2]]
    return replace(objects, rows=np.array([x, y, *middling[2:]]))
