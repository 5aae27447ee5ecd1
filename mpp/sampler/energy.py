"""What a change does to the energy U = Σ U1(x) + Σ U2(x, y), each unordered pair once.

Pairs beyond reach all add the same `far`, which is counted in closed form. Only the excess of
near pairs over it is summed and cached.
"""

import math
from typing import NamedTuple

from energies.algebra import Term
from mpp.core.compiling import called, index, part
from mpp.sampler.store import Store
from mpp.shapes.body import Body


@part
class Excess(NamedTuple):
    term: Term
    far: float

    def binary(self, first: Body, second: Body) -> float:
        return self.term.binary(first, second) - self.far


@part
class Energy(NamedTuple):
    unary: Term
    excess: Excess
    gap: float  # The reach of the excess; negative if there is none.
    unary_floor: float
    repulsive: bool  # No pair has a negative excess, so a partial sum is a lower bound.
    cached: bool

    def change(self, store: Store, budget: float) -> float:
        """ΔU of the staged change, or any value above `budget` if it exceeds that."""
        state = store.state[0]
        before, after = state.rows, state.rows + state.births - state.deaths
        total = self.excess.far * ((after * (after - 1) - before * (before - 1)) >> 1)
        for k in range(state.deaths):
            if not self.cached:
                _recompute(self, store, state.dead[k])
            dead = store.rows[index(state.dead[k])]
            total -= dead.unary + dead.pairs
        if state.deaths == 2:
            total += _pair(
                self.excess, self.gap, store.body(state.dead[0]), store.body(state.dead[1])
            )
        limit = budget if self.repulsive else math.inf
        for k in range(state.births):
            if total + (state.births - k) * self.unary_floor > limit:
                return math.inf
            born = store.rows[index(before + k)]
            born.unary = _single(self.unary, store.body(before + k))
            total += born.unary
        if state.births == 2:
            link = store.links[0]
            link.first, link.second = before, before + 1
            link.energy = _pair(self.excess, self.gap, store.body(before), store.body(before + 1))
            state.links = link.energy != 0
            total += link.energy
        for k in range(state.births):
            if total <= limit and self.gap >= 0:
                dying = state.dead[0], state.dead[1]
                total = store.link(self.excess, self.gap, before + k, dying, total, limit)
        return total

    def commit(self, store: Store, change: float) -> None:
        """Make the change that `change` has just summed in full."""
        state = store.state[0]
        state.energy += change
        if self.cached:
            store.share(1)
            for k in range(state.deaths):
                if store.rows[index(state.dead[k])].degree:
                    _link(self.excess, self.gap, store, state.dead[k], state.dead[0])
                    store.share(-1)
        store.commit()


@called
def _single(term: Term, body: Body) -> float:
    return term.unary(body)


@called
def _pair(excess: Excess, gap: float, first: Body, second: Body) -> float:
    return excess.binary(first, second) if gap >= 0 else 0.0


@called
def _link(excess: Excess, gap: float, store: Store, i: int, skip: int) -> float:
    return store.link(excess, gap, i, (i, skip), 0.0, math.inf) if gap >= 0 else 0.0


@called
def _recompute(energy: Energy, store: Store, i: int) -> None:
    row = store.rows[i]
    row.unary = _single(energy.unary, store.body(i))
    row.pairs = _link(energy.excess, energy.gap, store, i, i)
    store.state[0].links = 0


def energy_of(unary: Term, binary: Term, cached: bool) -> Energy:
    (low, high), far = binary.bounds(), float(binary.far())
    gap = -1.0 if low == high else float(binary.reach())
    return Energy(
        unary, Excess(binary, far), gap, float(unary.bounds()[0]), bool(low >= far), cached
    )
