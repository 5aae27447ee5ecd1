"""Shapes that the annealing might have chosen instead, or as well."""

import math

import numpy as np

from mpp.annealing.anneal import descend
from mpp.candidates.proposals import distinct, halves, in_every_shape, peaks
from mpp.core.random import Seed
from mpp.maps.problem import Problem
from mpp.selection.tiles import Tile
from mpp.shapes.objects import Objects

MISSES = 4  # for each object, found or expected
DESCENT = 50  # steps for each near miss


def near_misses(problem: Problem, found: Objects, tile: Tile, seed: Seed) -> Objects:
    """The best guesses in the tile's core that differ from `found`, each after a short descent."""
    process, generator = problem.process, np.random.default_rng(seed)
    expected = sum(births.expected for births in problem.births)
    wanted = math.ceil(MISSES * (max(expected, len(found)) + 5))
    guesses = [peaks(births, 10 * wanted, process, generator) for births in problem.births]
    rows = np.vstack([halves(found), *(guesses or [process.draw(generator).rows[:, :5]])])
    starts = in_every_shape(rows, process)
    starts = starts[tile.core.holds(starts.mapped(np.eye(2), (tile.box.left, tile.box.top)))]
    starts = starts[distinct(found, starts, process.unary_energies(starts))[:wanted]]
    return descend(process, starts, DESCENT, seed)
