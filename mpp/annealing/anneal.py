"""Simulated annealing: run the chain while a schedule lowers the temperature."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from mpp.annealing.run import TRACE_POINTS, Run
from mpp.annealing.schedules import Constant, Geometric, Schedule
from mpp.core.errors import InputError
from mpp.core.random import Seed
from mpp.sampler.acceptance import Metropolis, Rule
from mpp.sampler.configuration import Configuration
from mpp.sampler.kernels import Kernel
from mpp.sampler.moves import MOVES, default_kernels
from mpp.sampler.process import Process
from mpp.sampler.sampler import Sampler
from mpp.sampler.stability import require_stable
from mpp.shapes.objects import Objects

STEPS_PER_OBJECT = 20_000
LONGEST_CHUNK = 2**15  # Short enough for Ctrl-C, long enough to hide the cost of the call.
FROZEN = 1e-12


def anneal(
    process: Process,
    *,
    steps: int | None = None,
    kernels: Sequence[Kernel] | None = None,
    acceptance: Rule = Metropolis(),  # noqa: B008
    schedule: Schedule = Geometric(),  # noqa: B008
    stop: Sequence[Callable[[Run], bool]] = (),
    observers: Sequence[Callable[[Run], None]] = (),
    seed: Seed = 0,
    start: Objects | None = None,
    fixed: Objects | None = None,
    cached: bool = True,
) -> Run:
    """A run that seeks the least energy or, with a constant schedule, samples the process.

    steps      by default 20,000 for each object that the reference expects
    stop       the run ends early as soon as one of these is true of it
    observers  are shown the run between chunks of steps, and do not change it
    start      the first objects; by default none
    fixed      objects that act on the others but are neither changed nor returned

    A count that runs away raises InputError.
    """
    planned = int(STEPS_PER_OBJECT * max(process.mean_count, 1) if steps is None else steps)
    if planned < 0:
        raise InputError(f"steps={steps} is negative: give the number of steps to take.")
    sampler = Sampler(process, kernels, acceptance, seed)
    run = Run(sampler, Configuration(process, start, fixed, cached), planned)
    sampler.run(run.configuration, np.empty(0))
    hot = functools.cache(lambda: starting_temperature(process, sampler.kernels, seed))
    chunk = min(math.ceil(planned / TRACE_POINTS), LONGEST_CHUNK)
    while run.steps < planned:
        numbers = np.arange(run.steps, min(run.steps + chunk, planned), dtype=float)
        run.advance(schedule(numbers, planned, hot))
        for observer in observers:
            observer(run)
        if any(rule(run) for rule in stop):
            break
    if isinstance(schedule, Constant):  # Even a calm run is no sample if there is no law.
        require_stable(run.configuration)
    return run


def starting_temperature(process: Process, kernels: Sequence[Kernel], seed: Seed = 0) -> float:
    """Twice the spread of the energy's change in one step of a chain that ignores it.

    Salamon's rule takes the spread of the whole energy, which grows with the window; this does not.
    """
    sampler, configuration = Sampler(process, kernels, seed=seed), Configuration(process)
    sampler(configuration, 1e300, steps=math.ceil(min(40 * process.mean_count, 10**6)))
    energies = []
    for _ in range(300):
        sampler(configuration, 1e300)
        energies.append(configuration.energy)
    changes = np.diff(energies)
    return 2 * math.sqrt(np.sum(changes**2) / np.count_nonzero(changes)) if changes.any() else 1.0


def descend(process: Process, objects: Objects, steps_each: int, seed: Seed = 0) -> Objects:
    """The objects, in order, each moved downhill on its unary energy as if it were alone.

    One that the model forbids stays as it is.
    """
    configuration = Configuration(process)
    configuration.terms = configuration.terms._replace(gap=-1.0)
    configuration.add(objects)
    configuration.state.energy = 0.0
    moves = dict.fromkeys(MOVES.keys() - {"translate", "scale", "rotate", "edge", "corner"}, 0.0)
    size = float(np.median(np.sqrt(objects.a * objects.b))) if len(objects) else None
    sampler = Sampler(process, default_kernels(process, weights=moves, size=size), seed=seed)
    for done in range(0, steps_each * len(objects), LONGEST_CHUNK):
        sampler(configuration, FROZEN, min(LONGEST_CHUNK, steps_each * len(objects) - done))
    return configuration.objects
