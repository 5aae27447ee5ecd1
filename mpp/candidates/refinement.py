"""A good first configuration for the annealing.

A suggested shape is rough, and a cold chain rejects its birth unless it is good at once; a warm
chain loses faint objects. So each suggestion first moves downhill alone, and the annealing starts
from those that then go well together.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from energies.births import BirthMap
from mpp.annealing.anneal import descend
from mpp.candidates.proposals import distinct, halves, in_every_shape, peaks
from mpp.core.random import Seed
from mpp.core.workers import stop_if_abandoned
from mpp.sampler.process import Process
from mpp.shapes.objects import Objects

GUESSES = 16  # At most, for each object that a birth map expects.
# Shares of the descent. After each, the hopeless are dropped, and repeats: shapes with such an
# intersection over union. Once halves have joined it is over ½, as for a pair's larger lobe.
STAGES = ((0.25, 0.5), (0.3, 0.7), (0.45, 0.7))
BATCH = 2000  # Shapes that descend between two chances to stop.
OBLONG = 1.5  # From this aspect on, a shape may be two that touch.


def head_start(
    process: Process, births: Sequence[BirthMap], descent: int, seed: Seed, fixed: Objects | None
) -> Objects:
    """Objects of low energy beside the `fixed`, each after `descent` steps from a suggestion."""
    generator = np.random.default_rng(seed)
    rows = [
        peaks(each, math.ceil(GUESSES * (each.expected + 1)), process, generator) for each in births
    ]
    shapes = _allowed(np.vstack(rows), process)
    for stage, (share, same) in enumerate(STAGES):
        shapes = _hopeful(process, shapes, math.ceil(share * descent), same, seed)
        if stage == 0:
            oblong = np.maximum(shapes.a / shapes.b, shapes.b / shapes.a) > OBLONG
            shapes = Objects.join([shapes, _allowed(halves(shapes[oblong]), process)])
    return _select(process, shapes, shapes[:0] if fixed is None else fixed)


def _allowed(rows: np.ndarray, process: Process) -> Objects:
    """The rows (x, y, a, b, angle) in the window, brought within the first shape's sizes."""
    left, top, right, bottom = process.window
    x, y, a, b, angle = rows.T
    shape, within = process.shapes[0], np.array([1 + 1e-6, 1 - 1e-6])
    size = np.sqrt(np.clip(a * b, *within * shape.product))
    stretch = np.sqrt(np.clip(a / b, *within * (1 / shape.aspect[1], shape.aspect[1])))
    rows = np.column_stack([x, y, size * stretch, size / stretch, angle])
    return in_every_shape(rows[(left < x) & (x < right) & (top < y) & (y < bottom)], process)


def _hopeful(process: Process, shapes: Objects, steps: int, same: float, seed: Seed) -> Objects:
    """The distinct shapes after `steps` downhill, if as much again would bring them below 0."""
    before, batches = process.unary_energies(shapes), [shapes[:0]]
    for first in range(0, len(shapes), BATCH):
        stop_if_abandoned()
        batches.append(descend(process, shapes[first : first + BATCH], steps, seed))
    shapes = Objects.join(batches)
    energies = process.unary_energies(shapes)
    hopeful = 2 * energies < before
    return shapes[hopeful][distinct(shapes[:0], shapes[hopeful], energies[hopeful], same)]


def _select(process: Process, shapes: Objects, fixed: Objects) -> Objects:
    """Take the best first; then let each give way, if those that it keeps out are worth more."""
    energies = process.unary_energies(shapes).tolist()
    links: list[dict[int, float]] = [{} for _ in range(len(shapes) + len(fixed))]
    pairs = process.links(Objects.join([shapes, fixed]))
    for i, j, link in zip(*(column.tolist() for column in pairs), strict=True):
        links[i][j] = links[j][i] = link
    chosen = set(range(len(shapes), len(links)))

    def cost(i: int) -> float:
        return energies[i] + sum(link for j, link in links[i].items() if j in chosen)

    def fill(free: Iterable[int]) -> dict[int, float]:
        taken = {}
        for i in sorted(free, key=energies.__getitem__):
            if (change := cost(i)) < 0:
                chosen.add(i)
                taken[i] = change
        return taken

    for i in fill(range(len(shapes))):
        chosen.remove(i)
        own, rivals = cost(i), fill(links[i].keys() - chosen)
        if own <= sum(rivals.values()):
            chosen.difference_update(rivals)
            chosen.add(i)
    return shapes[np.array(sorted(i for i in chosen if i < len(shapes)), int)]
