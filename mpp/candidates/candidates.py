"""Propose, refine, suppress. The greedy start, the confidence and the edits share the outcome.

A proposed shape is rough, and a cold chain rejects its birth unless it is good at once; a warm
chain loses faint objects. So each proposal first moves downhill alone.
"""

import math

import numpy as np

from mpp.annealing.anneal import descend
from mpp.candidates.proposals import allowed, halves, in_every_shape, peaks
from mpp.candidates.suppression import suppress
from mpp.core.random import Seed
from mpp.core.workers import stop_if_abandoned
from mpp.model.problem import Problem
from mpp.sampler.process import Process
from mpp.shapes.objects import Objects

PROPOSALS = 16  # At most, for each object that a birth map expects.
# Shares of the descent. After each, repeats are dropped: shapes with such an intersection over
# union. Once halves have joined it is over ½, as for a pair's larger lobe.
STAGES = ((0.25, 0.5), (0.3, 0.7), (0.45, 0.7))
USUAL_DESCENT = 50
BATCH = 2000  # Shapes that descend between two chances to stop.
OBLONG = 1.5  # From this aspect on, a shape may be two that touch.


def make_candidates(problem: Problem, seed: Seed) -> Objects:
    """Shapes that may be objects: those that the births hold ready, or their refined peaks."""
    process, generator = problem.process, np.random.default_rng(seed)
    ready = [births.shapes for births in problem.births if births.shapes is not None]
    rough = [
        peaks(births, math.ceil(PROPOSALS * (births.expected + 1)), process, generator)
        for births in problem.births
        if births.shapes is None
    ]
    if not problem.births:
        rough = [process.draw(generator).rows[:, :5]]
    parts = [of_equal_area(np.vstack(ready), process)] if ready else []
    if rough:
        descent = problem.model.search.descent or USUAL_DESCENT
        parts.append(_refined(process, allowed(np.vstack(rough), process), descent, seed))
    return Objects.join(parts)


def of_equal_area(ellipses: np.ndarray, process: Process) -> Objects:
    """The ellipses in the window and within the sizes, as each shape of the process."""
    left, top, right, bottom = process.window
    x, y = ellipses[:, :2].T
    ellipses = ellipses[(left < x) & (x < right) & (top < y) & (y < bottom)]
    parts = []
    for kind, shape in enumerate(process.shapes):
        scale, most = math.sqrt(math.pi / shape.form.area), 0.999 * shape.aspect[1]
        a, b = scale * ellipses[:, 2:4].T
        excess = np.sqrt(np.maximum(a / b / most, 1))
        rows = np.column_stack([ellipses[:, :2], a / excess, b * excess, ellipses[:, 4]])
        shapes = in_every_shape(rows, process)
        parts.append(shapes[shapes.kind == kind])
    return Objects.join(parts)


def _refined(process: Process, shapes: Objects, descent: int, seed: Seed) -> Objects:
    """The shapes after their descent. One that has no hope of a negative energy stops early."""
    stopped = []
    for stage, (share, same) in enumerate(STAGES):
        before, batches = process.unary_energies(shapes), [shapes[:0]]
        for first in range(0, len(shapes), BATCH):
            stop_if_abandoned()
            batch = shapes[first : first + BATCH]
            batches.append(descend(process, batch, math.ceil(share * descent), seed))
        shapes = Objects.join(batches)
        energies = process.unary_energies(shapes)
        hopeful = 2 * energies < before
        stopped.append(shapes[~hopeful & (energies > 0)])
        shapes = shapes[hopeful][suppress(shapes[:0], shapes[hopeful], energies[hopeful], same)]
        if stage == 0:
            oblong = np.maximum(shapes.a / shapes.b, shapes.b / shapes.a) > OBLONG
            shapes = Objects.join([shapes, allowed(halves(shapes[oblong]), process)])
    return Objects.join([shapes, *stopped])
