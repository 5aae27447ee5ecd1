"""What a change does to the energy U = Σ U1(x) + Σ U2(x, y), each unordered pair once.

Pairs beyond reach all add the same `far`, which is counted in closed form. Only the excess of
near pairs over it is summed and cached.
"""

import math
from typing import Any, NamedTuple

from mpp.core.compiling import called, index, part
from mpp.sampler.dispatch import Callback, invoke
from mpp.sampler.measure import binary_callback, unary_callback
from mpp.sampler.process import Process
from mpp.sampler.store import ALL, Store


@part
class Energy(NamedTuple):
    unary: Callback
    pair: Callback
    far: float
    gap: float  # The reach of the excess; negative if there is none.
    unary_floor: float
    unary_varies: bool
    repulsive: bool  # No pair has a negative excess, so a partial sum is a lower bound.
    cached: bool

    def binary(self, first: Any, second: Any) -> float:
        """The excess of two rows over `far`."""
        return invoke(self.pair, (first, second)) - self.far if self.gap >= 0 else 0.0

    def change(self, store: Store, deaths: int, births: int, budget: float) -> float:
        """ΔU of the staged change, or any value above `budget` if it exceeds that."""
        state = store.state[0]
        before, after = state.rows, state.rows + births - deaths
        total = self.far * ((after * (after - 1) - before * (before - 1)) >> 1)
        for k in range(deaths):
            if not self.cached:
                _recompute(self, store, state.dead[k])
            dead = store.rows[index(state.dead[k])]
            total -= dead.unary + dead.pairs
        if deaths == 2:
            # Cached sums have taken their pair off twice, and fresh ones never.
            pair = self.binary(store.rows[state.dead[0]], store.rows[state.dead[1]])
            total += pair if self.cached else -pair
        limit = budget if self.repulsive else math.inf
        for k in range(births):
            if total + (births - k) * self.unary_floor > limit:
                return math.inf
            born = store.rows[index(before + k)]
            born.unary = invoke(self.unary, (born, born)) if self.unary_varies else self.unary_floor
            total += born.unary
        if births == 2:
            link = store.links[0]
            link.first, link.second = before, before + 1
            link.energy = self.binary(store.rows[before], store.rows[before + 1])
            state.links = link.energy != 0
            total += link.energy
        for k in range(births):
            if total <= limit and self.gap >= 0:
                total = store.link(self, self.gap, before + k, total, limit, ALL)
        return total

    def commit(self, store: Store, change: float) -> None:
        """Make the change that `change` has just summed in full."""
        state = store.state[0]
        state.energy += change
        if self.cached:
            store.apply_links(1)
            for k in range(state.deaths):
                degree = store.rows[index(state.dead[k])].degree + 0  # As int64, like ALL.
                if degree:
                    _link(self, store, state.dead[k], degree)
                    store.apply_links(-1)
        store.commit()


@called
def _link(energy: Energy, store: Store, i: int, most: int) -> float:
    return store.link(energy, energy.gap, i, 0.0, math.inf, most) if energy.gap >= 0 else 0.0


@called
def _recompute(energy: Energy, store: Store, i: int) -> None:
    row = store.rows[i]
    row.unary, row.pairs = invoke(energy.unary, (row, row)), _link(energy, store, i, ALL)
    store.state[0].links = 0


def energy_of(process: Process, cached: bool) -> Energy:
    low, high = process.binary.bounds()
    return Energy(
        unary_callback(process.unary, process.forms),
        binary_callback(process.binary, process.forms),
        process.far,
        gap=-1.0 if low == high else float(process.binary.reach()),
        unary_floor=float(process.unary.bounds()[0]),
        unary_varies=process.unary.arity() is not None,
        repulsive=bool(low >= process.far),
        cached=cached,
    )
