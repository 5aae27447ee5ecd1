"""Approximate samples of a field too dense for exact ones: a Gibbs chain over small blocks.

Each step redraws a candidate together with some of its neighbours, given the rest. Flipping one
at a time would never swap two strong rivals, nor one candidate for two.
"""

import math

import numpy as np

from mpp.core.compiling import compiled, inlined
from mpp.core.random import Random, Seed
from mpp.dynamic.field import Field

BLOCK = 6
BURN_IN = 100  # sweeps


def gibbs(field: Field, start: np.ndarray, copies: int, seed: Seed) -> np.ndarray:
    """Flags (copy, candidate): the states after successive sweeps from the flags `start`."""
    free, forced = np.isfinite(field.weights), field.weights == np.inf
    links = field.links[free][:, free]
    weights = (field.weights + field.links @ forced)[free]
    states = np.zeros((BURN_IN + copies, free.sum()), bool)
    states[0] = start[free]
    rows = links.indptr.astype(np.int64), links.indices.astype(np.int64), links.data
    scratch = np.zeros(BLOCK, np.int64), np.zeros(2**BLOCK), np.zeros((BLOCK, BLOCK))
    _chain(weights, rows, states, scratch, Random.seeded(seed))
    present = np.tile(forced, (copies, 1))
    present[:, free] = states[BURN_IN:]
    return present


@compiled
def _chain(
    weights: np.ndarray, rows: tuple, states: np.ndarray, scratch: tuple, random: Random
) -> None:
    block, logs, inner = scratch
    for sweep in range(1, len(states)):
        state = states[sweep]
        for candidate in range(len(state)):
            state[candidate] = states[sweep - 1, candidate]
        for _ in range((len(state) + 1) // 2):
            size = _choose(rows, random.below(len(state)), block, random)
            _weigh(weights, rows, state, block[:size], inner, logs)
            subset = _pick(logs[: 1 << size], random.uniform())
            for place in range(size):
                state[block[place]] = subset >> place & 1


@inlined
def _choose(rows: tuple, centre: int, block: np.ndarray, random: Random) -> int:
    """The size of `block`, filled with the centre and random neighbours, whatever their state."""
    starts, neighbours, _ = rows
    block[0], size = centre, 1
    for link in range(starts[centre], starts[centre + 1]):
        if random.below(starts[centre + 1] - link) < BLOCK - size:
            block[size] = neighbours[link]
            size += 1
    return size


@inlined
def _weigh(
    weights: np.ndarray,
    rows: tuple,
    state: np.ndarray,
    block: np.ndarray,
    inner: np.ndarray,
    logs: np.ndarray,
) -> None:
    """Empty the block, and put in `logs` the log weight of each of its subsets, by bit mask."""
    starts, neighbours, links = rows
    for member in block:
        state[member] = False
    logs[0] = 0.0
    for place in range(len(block)):
        member = block[place]
        alone = weights[member]
        for earlier in range(place):
            inner[place, earlier] = 0.0
        for link in range(starts[member], starts[member + 1]):
            alone += links[link] * state[neighbours[link]]
            for earlier in range(place):
                if block[earlier] == neighbours[link]:
                    inner[place, earlier] = links[link]
        for subset in range(1 << place):
            total = logs[subset] + alone
            for earlier in range(place):
                total += inner[place, earlier] * (subset >> earlier & 1)
            logs[subset | 1 << place] = total


@inlined
def _pick(logs: np.ndarray, uniform: float) -> int:
    """An index, in proportion to exp(logs), which it overwrites."""
    top, total = 0.0, 0.0
    for log in logs:
        top = max(top, log)
    for index in range(len(logs)):
        total += math.exp(logs[index] - top)
        logs[index] = total
    index = 0
    while logs[index] < uniform * total:
        index += 1
    return index
