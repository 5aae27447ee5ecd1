"""Choose the objects of one window: greedily among its candidates, and then by annealing."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mpp.annealing.anneal import anneal
from mpp.annealing.run import Run
from mpp.annealing.stopping import Plateau, WallTime
from mpp.core.random import Seed
from mpp.core.workers import stop_if_abandoned
from mpp.model import plugins, vocabulary
from mpp.model.problem import Problem
from mpp.sampler.process import Process
from mpp.shapes.objects import Objects


def starts_greedily(problem: Problem) -> bool:
    """Whether the annealing starts from a greedy choice of candidates, and not from nothing."""
    descent = problem.model.search.descent
    return any(descent or births.shapes is not None for births in problem.births)


def select(
    problem: Problem,
    candidates: Objects | None,
    seed: Seed,
    fixed: Objects | None = None,
    observers: Sequence[Callable[[Run], None]] = (),
) -> Run:
    """The annealing of the problem's process, with the `fixed` objects held in place."""
    search, start = problem.model.search, None
    if candidates is not None and starts_greedily(problem):
        start = greedy(problem.process, candidates, candidates[:0] if fixed is None else fixed)
    plateau = [Plateau(search.plateau)] if search.plateau else []
    deadline = [WallTime(search.seconds)] if search.seconds else []
    return anneal(
        problem.process,
        steps=problem.steps,
        kernels=problem.kernels,
        acceptance=problem.choice("acceptance", plugins.RULES),
        schedule=problem.choice("schedule", vocabulary.schedules(problem.model)),
        stop=[*plateau, *deadline],
        seed=seed,
        start=start,
        fixed=fixed,
        observers=[stop_if_abandoned, *observers],
        cached=search.cached,
    )


def greedy(process: Process, candidates: Objects, fixed: Objects) -> Objects:
    """The candidates taken best first. Each gives way if those it keeps out are worth more."""
    unary = process.unary_energies(candidates)
    shapes, energies = candidates[unary < 0], unary[unary < 0].tolist()
    links: list[dict[int, float]] = [{} for _ in range(len(shapes) + len(fixed))]
    pairs = process.links(Objects.join([shapes, fixed]))
    for i, j, link in zip(*(column.tolist() for column in pairs), strict=True):
        links[i][j] = links[j][i] = link
    chosen = set(range(len(shapes), len(links)))

    def cost(i: int) -> float:
        return energies[i] + sum(link for j, link in links[i].items() if j in chosen)

    def fill(free: Iterable[int]) -> dict[int, float]:
        taken = {}
        for i in sorted(free, key=energies.__getitem__):
            if (change := cost(i)) < 0:
                chosen.add(i)
                taken[i] = change
        return taken

    for i in fill(range(len(shapes))):
        if len(links[i]) < 2:  # A lone rival was judged already.
            continue
        chosen.remove(i)
        own, rivals = cost(i), fill(links[i].keys() - chosen)
        if own <= sum(rivals.values()):
            chosen.difference_update(rivals)
            chosen.add(i)
    return shapes[np.array(sorted(i for i in chosen if i < len(shapes)), int)]
