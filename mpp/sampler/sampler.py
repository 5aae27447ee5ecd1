"""The reversible-jump chain."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mpp.core.compiling import compiled, index, inlined
from mpp.core.errors import InputError
from mpp.core.random import Random, Seed
from mpp.sampler.acceptance import RULES, Metropolis, Rule, checked
from mpp.sampler.configuration import Configuration
from mpp.sampler.dispatch import DispatchTable, call
from mpp.sampler.energy import Energy
from mpp.sampler.kernels import Kernel, Proposer, Sizes, only_births_and_deaths, proposer_of
from mpp.sampler.moves import default_kernels
from mpp.sampler.process import Process
from mpp.sampler.reference import Reference, reference_of
from mpp.sampler.stability import refuse_runaway
from mpp.sampler.store import Store


class Sampler:
    """Proposes changes to a configuration with `kernels`, and accepts them by a rule."""

    def __init__(
        self,
        process: Process,
        kernels: Sequence[Kernel] | None = None,
        acceptance: Rule = Metropolis(),  # noqa: B008
        seed: Seed = 0,
    ) -> None:
        self.process, self.rule = process, checked(acceptance)
        self.kernels = tuple(default_kernels(process) if kernels is None else kernels)
        self.tally = np.zeros((len(self.kernels), 2), np.int64)  # Proposed, accepted.
        proposer = proposer_of(self.kernels, process.shapes)
        unrolled = only_births_and_deaths(self.kernels)
        self._parts = (
            proposer,
            reference_of(process),
            DispatchTable([self.rule], always=[rule() for rule in RULES.values()]),
            Random.seeded(seed),
            self.tally,
            (0,) * self.kernels[0].variate0.dimension if unrolled else None,
        )
        self._advance: Callable[..., int] | None = None

    def __call__(self, configuration: Configuration, temperature: float, steps: int = 1) -> None:
        """Take steps at one temperature. The configuration changes in place."""
        self.run(configuration, np.full(steps, float(temperature)))

    def run(self, configuration: Configuration, temperatures: np.ndarray) -> None:
        """Take a step at each temperature. With none, only compile."""
        temperatures = np.ascontiguousarray(temperatures, dtype=float)
        if configuration.process is not self.process:
            raise InputError("This configuration belongs to another process than the sampler.")
        if not math.isfinite(configuration.energy):
            raise InputError("The first objects have no finite energy: the model forbids them.")
        if not temperatures.min(initial=1) > 0:
            raise InputError(f"A temperature of {temperatures.min()} is not positive.")
        while True:
            args = configuration.store, configuration.terms, *self._parts, temperatures
            self._advance = self._advance or _advance.specialise(*args)
            taken = self._advance(*args)
            if configuration.must_grow:
                refuse_runaway(configuration, temperatures[taken - 1])
                configuration.make_room()
            temperatures = temperatures[taken:]
            if not len(temperatures):
                return


@compiled
def _advance(
    store: Store,
    energy: Energy,
    proposer: Proposer,
    reference: Reference,
    rule: DispatchTable,
    random: Random,
    tally: np.ndarray,
    parameters: tuple | None,
    temperatures: np.ndarray,
) -> int:
    """How many steps it took: all, unless the store must grow.

    For a chain of births and deaths alone, `parameters` has an entry for each parameter of an
    object. Its length is part of its type, so the compiler knows every size and unrolls the step.
    """
    parts = store, energy, proposer, reference, rule, random
    coming = proposer.move_of(random.peek())
    for step in range(len(temperatures)):
        random.next_step()
        # A step ahead, so that the processor knows its way as soon as it gets here.
        move, coming = coming, proposer.move_of(random.peek())
        tally[index(move >> 1), 0] += 1
        if parameters is None:
            change = _attempt(parts, move, proposer.sizes(move), temperatures[step])
        else:
            n = len(parameters)
            if move & 1:
                change = _attempt(parts, 1, (1, 0, n, n, n), temperatures[step])
            else:
                change = _attempt(parts, 0, (0, 1, n, n, n), temperatures[step])
        if math.isfinite(change):
            energy.commit(store, change)
            tally[index(move >> 1), 1] += 1
            if store.state[0].must_grow:
                return step + 1
    return len(temperatures)


@inlined
def _attempt(parts: tuple, move: int, sizes: Sizes, temperature: float) -> float:
    """ΔU of a proposed change if the rule accepts it, or else ∞."""
    store, energy, proposer, reference, rule, random = parts
    ratio = proposer.propose(move, sizes, store, reference, random)
    if not ratio > 0:
        return math.inf
    budget = call(rule, 0, "budget", (random.uniform(), ratio, temperature))
    change = energy.change(store, sizes[0], sizes[1], budget)
    return change if change <= budget else math.inf
