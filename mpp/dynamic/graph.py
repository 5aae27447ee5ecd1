"""A graphical model as flat records, which compiled code can walk and Python can change in place.

Constraints and variables both own a table in `numbers` and a scope in `slots`. A constraint's
table holds log φ. A variable's is the law that it is drawn from, and its scope is the variables
of its block that are drawn before it: none, unless it was joined to a block.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import compiled, inlined

NONE = -1

_TABLE = [
    ("table", np.int64),  # where it starts in `numbers`
    ("scope", np.int32),  # its first slot
    ("arity", np.int32),  # how many slots; NONE once a constraint is removed
    ("stamp", np.int64),  # the last round that queued it
    ("queued", np.int32),  # the next in that round's queue
]
_VARIABLE = [
    ("domain", np.int32),  # how many values
    ("weights", np.int64),  # where its log weights start in `numbers`
    ("stream", np.int64),  # names its random numbers
    ("slot", np.int32),  # heads the list of its places in constraints
    ("block", np.int32),  # the first of its block, in the order of elimination
    ("next", np.int32),  # the next of its block
    ("removed", np.bool_),
]
_CONSTRAINT = [
    ("owner", np.int32),  # the variable whose law absorbs it, or NONE if the loop tests it
    ("kappa", np.float64),  # log κ, in the current round
]
_SLOT = [
    ("variable", np.int32),
    ("stride", np.int32),  # cells between two of the variable's values
    ("constraint", np.int32),
    ("next", np.int32),  # the variable's next place in a constraint
]
VARIABLE = np.dtype((np.record, _TABLE + _VARIABLE), align=True)
CONSTRAINT = np.dtype((np.record, _TABLE + _CONSTRAINT), align=True)
SLOT = np.dtype((np.record, _SLOT), align=True)

Record = Any


class Graph(NamedTuple):
    variables: np.ndarray
    constraints: np.ndarray
    slots: np.ndarray
    numbers: np.ndarray


def compiled_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """`compiled`, for arguments whose types never vary: reading them costs more than an update."""
    entry, code = compiled(function), None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal code
        code = code or entry.specialise(*args)
        return code(*args)

    return call


@inlined
def locate(graph: Graph, factor: Record, values: np.ndarray) -> int:
    """Where `values` fall in the table of a constraint or variable."""
    cell = factor.table
    for slot in range(factor.scope, factor.scope + factor.arity):
        cell += graph.slots[slot].stride * values[graph.slots[slot].variable]
    return cell


@inlined
def advance(graph: Graph, factor: Record, trial: np.ndarray, held: int) -> bool:
    """Whether the scope has a next assignment. `trial` steps to it, or else back to zeros.

    Variables queued in round `held` keep their values.
    """
    for slot in range(factor.scope, factor.scope + factor.arity):
        index = graph.slots[slot].variable
        if graph.variables[index].stamp != held:
            trial[index] += 1
            if trial[index] < graph.variables[index].domain:
                return True
            trial[index] = 0
    return False


@compiled_once
def place_variables(
    graph: Graph, first: int, start: int, weights: np.ndarray, streams: np.ndarray
) -> None:
    """Fill the records from `first` on, and the numbers from `start` on: weights, then laws."""
    count, size = weights.shape
    for row in range(count):
        variable = graph.variables[first + row]
        variable.domain, variable.stream = size, streams[row]
        variable.weights = start + 2 * size * row
        variable.table = variable.weights + size
        variable.block, variable.next, variable.slot = first + row, NONE, NONE
        for value in range(size):
            graph.numbers[variable.weights + value] = weights[row, value]


@compiled_once
def place_constraints(
    graph: Graph, first: int, slot: int, table: int, scopes: np.ndarray, sizes: np.ndarray
) -> None:
    """Fill the records and slots from `first` and `slot` on, and list each slot at its variable."""
    count, arity = scopes.shape
    for row in range(count):
        constraint = graph.constraints[first + row]
        constraint.table, constraint.owner = table, NONE
        constraint.scope, constraint.arity = slot + row * arity, arity
        stride = 1
        for axis in range(arity - 1, -1, -1):
            place, variable = (
                graph.slots[constraint.scope + axis],
                graph.variables[scopes[row, axis]],
            )
            place.variable, place.stride, place.constraint = scopes[row, axis], stride, first + row
            place.next, variable.slot = variable.slot, constraint.scope + axis
            stride *= sizes[axis]
        table += stride
