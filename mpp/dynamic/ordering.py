"""The order in which a block's variables are eliminated: fewest neighbours first."""

import heapq
import math
from collections.abc import Iterable

from mpp.core.errors import InputError

LARGEST_LAW = 2**13  # cells: a binary variable may be conditioned on twelve others


class TooWide(InputError):
    """A block is too densely linked to draw at once. `variables` are its dense parts."""

    def __init__(self, variables: list[int]) -> None:
        super().__init__(
            f"{len(variables)} variables of this block are too densely linked: drawing one would "
            f"take a table of over {LARGEST_LAW} cells. Join smaller blocks."
        )
        self.variables = variables


def elimination_order(
    sizes: dict[int, int], pairs: Iterable[tuple[int, int]]
) -> dict[int, set[int]]:
    """Each variable, in order, with the neighbours that it has left when its turn comes.

    sizes  how many values each variable has
    pairs  the variables that share a constraint

    Ties go to the lowest handle, so the order within a connected part ignores the other parts.
    """
    neighbours: dict[int, set[int]] = {variable: set() for variable in sizes}
    for first, second in pairs:
        neighbours[first].add(second)
        neighbours[second].add(first)
    waiting = sorted((len(near), variable) for variable, near in neighbours.items())
    order = {}
    while waiting:
        degree, variable = heapq.heappop(waiting)
        near = neighbours.get(variable)
        if near is None or len(near) != degree:
            continue
        if sizes[variable] * math.prod([sizes[other] for other in near]) > LARGEST_LAW:
            continue
        order[variable] = neighbours.pop(variable)
        for other in near:
            neighbours[other] |= near
            neighbours[other] -= {other, variable}
            heapq.heappush(waiting, (len(neighbours[other]), other))
    if neighbours:
        raise TooWide(list(neighbours))
    return order
