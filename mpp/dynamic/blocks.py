"""Blocks: variables that are drawn together, exactly, with the constraints inside them.

Eliminating the variables one by one, in logarithms, leaves each a law given its remaining
neighbours; they are then drawn in the reverse order. A lone variable is a block of one.
"""

import itertools
import math

import numpy as np

from mpp.core.compiling import inlined
from mpp.dynamic.graph import NONE, Graph, Record, advance, locate
from mpp.dynamic.ordering import elimination_order
from mpp.dynamic.storage import Storage

_NO_ROUND = -1


def join(storage: Storage, members: np.ndarray) -> None:
    """Lay out the laws of a new block, and hand each constraint inside it to one of them."""
    scopes = _scopes_inside(storage, members)
    sizes = dict(zip(members.tolist(), storage.sizes(members.tolist()), strict=True))
    pairs = (pair for scope in scopes.values() for pair in itertools.combinations(scope, 2))
    order = elimination_order(sizes, pairs)
    turn = {variable: index for index, variable in enumerate(order)}.__getitem__
    owners = [min(scope, key=turn) for scope in scopes.values()]
    storage.constraints.array["owner"][list(scopes)] = owners
    _lay_out(storage, {variable: sorted(near, key=turn) for variable, near in order.items()}, sizes)


def _scopes_inside(storage: Storage, members: np.ndarray) -> dict[int, list[int]]:
    places = storage.slots.array[storage.places(members)]
    arities = storage.constraints.array["arity"][places["constraint"]]
    scopes: dict[int, list[int]] = {}
    whole = {}
    for (variable, _, constraint, _), arity in zip(places.tolist(), arities.tolist(), strict=True):
        scope = scopes.setdefault(constraint, [])
        scope.append(variable)
        if len(scope) == arity:
            whole[constraint] = scope
    return whole


def _lay_out(storage: Storage, parents: dict[int, list[int]], sizes: dict[int, int]) -> None:
    slots, cells = [], []
    for variable, scope in parents.items():
        stride = sizes[variable]
        for parent in scope:
            slots.append((parent, stride, NONE, NONE))
            stride *= sizes[parent]
        cells.append(stride)
    order, arities = np.array(list(parents)), [len(scope) for scope in parents.values()]
    first_slot, first_cell = storage.slots.take(len(slots)), storage.numbers.take(sum(cells))
    storage.slots.array[first_slot : first_slot + len(slots)] = slots
    variables = storage.variables.array
    variables["table"][order] = first_cell + np.cumsum(cells) - cells
    variables["scope"][order] = first_slot + np.cumsum(arities) - arities
    variables["arity"][order] = arities
    variables["block"][order] = order[0]
    variables["next"][order[:-1]] = order[1:]


@inlined
def tabulate(graph: Graph, block: int, trial: np.ndarray) -> bool:
    """Whether a block's constraints leave it an assignment. It computes the block's laws.

    A law has a row for each assignment of its scope. A row holds the running sums of the values'
    probabilities, except that the last, always 1, gives way to the log of the row's weight.
    `trial` is scratch: all zeros before and after.
    """
    member = block
    while member != NONE:
        _gather(graph, member, trial)
        member = graph.variables[member].next
    member = block
    while member != NONE:
        variable = graph.variables[member]
        for row in range(variable.table, variable.table + _cells(graph, variable), variable.domain):
            _normalise(graph.numbers, row, row + variable.domain)
        if variable.arity:
            _absorb(
                graph, graph.slots[variable.scope].variable, variable, variable.domain - 1, trial
            )
        elif graph.numbers[variable.table + variable.domain - 1] == -math.inf:
            return False
        member = variable.next
    return True


@inlined
def _cells(graph: Graph, variable: Record) -> int:
    cells = variable.domain
    for slot in range(variable.scope, variable.scope + variable.arity):
        cells *= graph.variables[graph.slots[slot].variable].domain
    return cells


@inlined
def _gather(graph: Graph, member: int, trial: np.ndarray) -> None:
    """Start a law from the variable's weights and the constraints that it owns."""
    variable = graph.variables[member]
    for row in range(variable.table, variable.table + _cells(graph, variable), variable.domain):
        for value in range(variable.domain):
            graph.numbers[row + value] = graph.numbers[variable.weights + value]
    slot = variable.slot
    while slot != NONE:
        constraint = graph.constraints[graph.slots[slot].constraint]
        if constraint.owner == member:
            _absorb(graph, member, constraint, 0, trial)
        slot = graph.slots[slot].next


@inlined
def _absorb(graph: Graph, member: int, factor: Record, shift: int, trial: np.ndarray) -> None:
    """Add to each cell of a law the factor's entry, `shift` cells on, for the same assignment."""
    variable, more = graph.variables[member], True
    while more:
        row = locate(graph, variable, trial)
        for value in range(variable.domain):
            trial[member] = value
            graph.numbers[row + value] += graph.numbers[locate(graph, factor, trial) + shift]
        more = advance(graph, variable, trial, _NO_ROUND)
    trial[member] = 0


@inlined
def _normalise(numbers: np.ndarray, start: int, stop: int) -> None:
    top = -math.inf
    for cell in range(start, stop):
        top = max(top, numbers[cell])
    if top == -math.inf:  # Never drawn from, and its weight already reads as zero.
        return
    total = 0.0
    for cell in range(start, stop):
        total += math.exp(numbers[cell] - top)
        numbers[cell] = total
    for cell in range(start, stop - 1):
        numbers[cell] /= total
    numbers[stop - 1] = top + math.log(total)


@inlined
def draw(graph: Graph, variable: Record, values: np.ndarray, uniform: float) -> int:
    """A value from the variable's law, given the values of its scope."""
    row, value = locate(graph, variable, values), 0
    for cell in range(row, row + variable.domain - 1):
        value += uniform >= graph.numbers[cell]
    return value
