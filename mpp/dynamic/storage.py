"""Room for a model that grows and shrinks, at a cost set by each change and not by the model."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import DTypeLike

from mpp.dynamic.graph import (
    CONSTRAINT,
    NONE,
    SLOT,
    VARIABLE,
    Graph,
    Record,
    place_constraints,
    place_variables,
)


class Arena:
    """An array handed out in runs. It doubles when full, and reuses the runs given back."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.array = np.zeros(0, dtype)
        self.used = 0
        self._free: dict[int, list[int]] = defaultdict(list)

    def take(self, length: int) -> int:
        if self._free.get(length):
            return self._free[length].pop()
        start, self.used = self.used, self.used + length
        if self.used > len(self.array):
            old, self.array = self.array, np.zeros(2 * self.used, self.array.dtype)
            self.array[:start] = old[:start]
        return start

    def give_back(self, start: int, length: int) -> None:
        self._free[length].append(start)


class Storage:
    """The arrays of a `Graph`. It trusts its input, which `Sampler` has checked."""

    def __init__(self) -> None:
        self.variables, self.constraints = Arena(VARIABLE), Arena(CONSTRAINT)
        self.slots, self.numbers = Arena(SLOT), Arena(np.float64)

    @property
    def graph(self) -> Graph:
        return Graph(
            self.variables.array, self.constraints.array, self.slots.array, self.numbers.array
        )

    def add_variables(self, weights: np.ndarray, streams: np.ndarray) -> np.ndarray:
        first, start = self.variables.take(len(weights)), self.numbers.take(2 * weights.size)
        place_variables(self.graph, first, start, weights, streams)
        return np.arange(first, first + len(weights))

    def add_constraints(self, scopes: np.ndarray, tables: np.ndarray) -> np.ndarray:
        first, slot = self.constraints.take(len(scopes)), self.slots.take(scopes.size)
        start = self.numbers.take(tables.size)
        self.numbers.array[start : start + tables.size].reshape(tables.shape)[:] = tables
        place_constraints(self.graph, first, slot, start, scopes, np.array(tables.shape[1:]))
        return np.arange(first, first + len(scopes))

    def write(self, start: int, table: np.ndarray) -> None:
        self.numbers.array[start : start + table.size] = table.ravel()

    def scope(self, constraint: Record) -> list[int]:
        slots = self.slots.array[constraint.scope : constraint.scope + constraint.arity]
        return slots["variable"].tolist()

    def sizes(self, scope: list[int]) -> tuple[int, ...]:
        return tuple(self.variables.array["domain"][scope].tolist())

    def places(self, variables: np.ndarray) -> np.ndarray:
        """The slots that these variables fill in constraints, each list in its order."""
        slots, following = self.variables.array["slot"][variables], self.slots.array["next"]
        found = [slots[:0]]
        while (slots := slots[slots != NONE]).size:
            found.append(slots)
            slots = following[slots]
        return np.concatenate(found)

    def remove_constraint(self, constraint: Record) -> None:
        scope, following = self.scope(constraint), self.slots.array["next"]
        for slot, variable in enumerate(scope, constraint.scope):
            links, link = self.variables.array["slot"], variable
            while links[link] != slot:
                links, link = following, links[link]
            links[link] = following[slot]
        self.numbers.give_back(constraint.table, math.prod(self.sizes(scope)))
        self.slots.give_back(constraint.scope, constraint.arity)
        constraint.arity = NONE
