"""Views: which objects a kernel takes out of the configuration, and so which it puts back.

A view has `objects` objects of the shape numbered `kind`. It shows each as (x, y, a, b, angle), or
a circle as (x, y, radius). If `local`, (x, y) is measured along the object's own axes, where moving
an edge is linear; that change of coordinates has |det| = 1. A second object's angle is shown
within π of the first's.

`pick` stages deaths and returns the probability of that ordered choice, or 0 if it fails.
`pick_back` is the probability of choosing the staged objects once the change is made.
"""

import math
from typing import Any, NamedTuple

from mpp.core.compiling import called, index, part
from mpp.core.random import Random
from mpp.sampler.store import ALL, Store

View = Any


@part
class UniformView(NamedTuple):
    """0, 1 or 2 distinct objects, uniform among all; it fails on another kind."""

    objects: int
    kind: int = 0
    local: bool = False

    def pick(self, store: Store, random: Random) -> float:
        state = store.state[0]
        free, choices = state.rows - state.fixed, 1.0
        if free < self.objects:
            return 0.0
        for k in range(self.objects):
            i = state.fixed + random.below(free - k)
            i += (k == 1) & (i >= state.dead[0])
            if store.rows[index(i)].kind != self.kind:
                return 0.0
            store.stage_death(i)
            choices *= free - k
        return 1 / choices

    def pick_back(self, store: Store) -> float:
        state, choices = store.state[0], 1.0
        for k in range(self.objects):
            choices *= state.rows - state.fixed + state.births - state.deaths - k
        return 1 / choices


@part
class NeighbourView(NamedTuple):
    """A uniform object, then one of those whose bounding circles come within `gap` of its own."""

    gap: float = 0.0
    kind: int = 0
    local: bool = False
    objects: int = 2

    def pick(self, store: Store, random: Random) -> float:
        state = store.state[0]
        first = UniformView(1, self.kind, self.local).pick(store, random)
        count = _neighbours(self, store, state.dead[0]) if first else 0
        if not count:
            return 0.0
        second = store.links[random.below(count)].second
        store.stage_death(second)
        return first / count if second >= state.fixed else 0.0

    def pick_back(self, store: Store) -> float:
        born = store.state[0].rows
        if not self.binary(store.rows[born], store.rows[born + 1]):
            return 0.0
        free = born - store.state[0].fixed + 2 - store.state[0].deaths
        return 1 / (free * (_neighbours(self, store, born) + 1))

    def binary(self, first: Any, second: Any) -> float:
        square = (first.x - second.x) ** 2 + (first.y - second.y) ** 2
        near = square < (first.radius + second.radius + self.gap) ** 2
        return 1.0 if near and first.kind == second.kind else 0.0


@called
def _neighbours(view: NeighbourView, store: Store, i: int) -> int:
    """How many neighbours of row i are not dying. It leaves them in `store.links`."""
    state = store.state[0]
    count = store.link(view, view.gap, i, 0.0, math.inf, ALL)
    state.links = 0
    return int(count)


NOTHING = UniformView(0)
