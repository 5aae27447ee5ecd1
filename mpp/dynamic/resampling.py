"""The resampling loop of Feng, Vishnoi and Yin (STOC 2019).

    while R is not empty:
        E = the constraints with a variable in R
        for e in E:  κ_e = min φ_e(y) / φ_e(X_e), over the y that equal X on R
        for v in R:  draw X_v afresh
        for e in E:  e passes with probability κ_e φ_e(X_e)
        R = the scopes of the constraints that failed

Given R and its values, the other variables always follow the target conditioned on them. So the
neighbours of R carry a factor φ_e(old X) that belongs to values about to be thrown away, and κ_e
divides it out. R and E are queues threaded through the records, so nothing is allocated or cleared.
"""

import math

import numpy as np

from mpp.core.compiling import inlined
from mpp.core.random import splitmix, unit
from mpp.dynamic.blocks import draw, tabulate
from mpp.dynamic.graph import NONE, Graph, Record, advance, compiled_once, locate


@compiled_once
def prepare(graph: Graph, changed: np.ndarray, trial: np.ndarray, now: int) -> tuple[int, int]:
    """How many blocks and variables have `changed`; no variables if a block is infeasible.

    It tabulates those blocks, and lists them at the start of `changed`.
    """
    blocks = members = 0
    member = _enqueue_all(graph, changed, now)
    while member != NONE:
        if graph.variables[member].block == member:
            changed[blocks] = member
            blocks += 1
            if not tabulate(graph, member, trial):
                return blocks, 0
        members += 1
        member = graph.variables[member].queued
    return blocks, members


@compiled_once
def resample(
    graph: Graph,
    blocks: np.ndarray,
    copies: np.ndarray,
    trial: np.ndarray,
    seed: int,
    now: int,
    budget: int,
) -> tuple[int, int, bool]:
    """The last round, the draws made and whether all copies finished, from R = `blocks`.

    It stops once one copy has made `budget` draws. The unfinished R is then the variables queued in
    the last round.
    """
    draws = 0
    for copy in range(len(copies)):
        values, limit = copies[copy], draws + budget
        now += 1
        queue = _enqueue_all(graph, blocks, now)
        while queue != NONE:
            if draws >= limit:
                return now, draws, False
            touched = _touched(graph, queue, values, trial, now)
            while queue != NONE:
                variable = graph.variables[queue]
                values[queue] = draw(graph, variable, values, _uniform(seed, variable.stream, now))
                queue = variable.queued
                draws += 1
            queue = _failed(graph, touched, values, seed, now)
            now += queue != NONE
    return now, draws, True


@inlined
def _enqueue(graph: Graph, queue: int, index: int, now: int) -> int:
    """The queue with a variable's block at its front, reversed to the order of draws."""
    if graph.variables[index].stamp != now:
        member = graph.variables[index].block
        while member != NONE:
            variable = graph.variables[member]
            variable.stamp, variable.queued = now, queue
            queue, member = member, variable.next
    return queue


@inlined
def _enqueue_all(graph: Graph, indices: np.ndarray, now: int) -> int:
    queue = NONE
    for index in indices:
        queue = _enqueue(graph, queue, index, now)
    return queue


@inlined
def _touched(graph: Graph, queue: int, values: np.ndarray, trial: np.ndarray, now: int) -> int:
    """The queue of E, each constraint with its κ."""
    touched = NONE
    while queue != NONE:
        slot = graph.variables[queue].slot
        while slot != NONE:
            index = graph.slots[slot].constraint
            constraint = graph.constraints[index]
            if constraint.owner == NONE and constraint.stamp != now:
                constraint.stamp, constraint.queued, touched = now, touched, index
                constraint.kappa = log_kappa(graph, constraint, values, trial, now)
            slot = graph.slots[slot].next
        queue = graph.variables[queue].queued
    return touched


@inlined
def log_kappa(
    graph: Graph, constraint: Record, values: np.ndarray, trial: np.ndarray, now: int
) -> float:
    """log κ, with 0/0 as 1.

    Values of no weight are left out of the minimum: with them, the loop can run for ever beside a
    pinned variable.
    """
    slots = range(constraint.scope, constraint.scope + constraint.arity)
    held = 0
    for slot in slots:
        held += graph.variables[graph.slots[slot].variable].stamp == now
    if held == constraint.arity:
        return 0.0
    for slot in slots:
        index = graph.slots[slot].variable
        trial[index] = values[index] if graph.variables[index].stamp == now else 0
    least = current = graph.numbers[locate(graph, constraint, values)]
    more = True
    while more:
        if _possible(graph, constraint, trial, now):
            least = min(least, graph.numbers[locate(graph, constraint, trial)])
        more = advance(graph, constraint, trial, now)
    for slot in slots:
        trial[graph.slots[slot].variable] = 0
    return least - current if least < current else 0.0


@inlined
def _possible(graph: Graph, constraint: Record, trial: np.ndarray, now: int) -> bool:
    for slot in range(constraint.scope, constraint.scope + constraint.arity):
        index = graph.slots[slot].variable
        variable = graph.variables[index]
        if variable.stamp != now and graph.numbers[variable.weights + trial[index]] == -math.inf:
            return False
    return True


@inlined
def _failed(graph: Graph, touched: int, values: np.ndarray, seed: int, now: int) -> int:
    """The queue of the next round's R: the scopes of the constraints of E that fail."""
    queue = NONE
    while touched != NONE:
        constraint = graph.constraints[touched]
        log_pass = constraint.kappa + graph.numbers[locate(graph, constraint, values)]
        # Constraints take the negative streams.
        if log_pass < 0 and _uniform(seed, -1 - touched, now) >= math.exp(log_pass):
            for slot in range(constraint.scope, constraint.scope + constraint.arity):
                queue = _enqueue(graph, queue, graph.slots[slot].variable, now + 1)
        touched = constraint.queued
    return queue


@inlined
def _uniform(seed: int, stream: int, now: int) -> float:
    """A stream's uniform number for this round, whatever the other streams have drawn."""
    return unit(splitmix(splitmix(np.uint64(seed), stream), now))
