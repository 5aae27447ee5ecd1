"""Samples of a field, cluster by cluster, each by the first of three ways that works.

1. As one block: exact, in one round.
2. As several blocks, with the resampling loop running across the weak links between them: exact.
3. By a Gibbs chain: approximate.

The samples of a cluster depend only on the seed and on its own candidates and clamps. So they
need not be kept: any cluster can be drawn again, alone, and gives the same copies.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mpp.dynamic.field import Clamp, Field, members_by_label
from mpp.dynamic.gibbs import gibbs
from mpp.dynamic.ordering import TooWide
from mpp.dynamic.sampler import BudgetSpent

WEAK = (0.1, 0.4)  # |log ψ| up to which links are cut; the second is tried if the first fails
DRAWS_EACH = 30  # the loop's budget, for each candidate and copy
BATCH = 2000  # candidates drawn at once, to share the cost of a call and bound the memory


class Frequencies(NamedTuple):
    """For each candidate, how many copies hold it; for each copy, how many candidates it holds."""

    hits: np.ndarray
    approximate: np.ndarray
    counts: np.ndarray


class Clusters:
    """The connected parts of a field. `start` flags a likely state, for the Gibbs chain."""

    def __init__(self, field: Field, start: np.ndarray, copies: int, seed: int) -> None:
        self.field, self.start, self.copies, self.seed = field, start, copies, seed
        self.labels = field.components()
        self._wide = np.zeros(len(self.labels), bool)  # by label, as they are discovered
        self._chained: dict[int, _Chained] = {}

    def around(self, candidates: Sequence[int] | np.ndarray) -> np.ndarray:
        """The members of the clusters that hold these candidates."""
        touched = np.zeros(len(self.labels), bool)
        touched[self.labels[candidates]] = True
        return np.flatnonzero(touched[self.labels])

    def tally(self, members: np.ndarray, clamps: Sequence[Clamp] = ()) -> Frequencies:
        """The frequencies of `members`, the rising positions of whole clusters, under clamps."""
        hits, approximate = np.zeros(len(members), int), np.zeros(len(members), bool)
        counts = np.zeros(self.copies, int)
        for batch in self._batches(members):
            for part, present, exact in self._draw(batch, clamps):
                places = np.searchsorted(members, part)
                hits[places], approximate[places] = present.sum(axis=0), not exact
                counts += present.sum(axis=1)
        return Frequencies(hits, approximate, counts)

    def _batches(self, members: np.ndarray) -> list[np.ndarray]:
        labels = self.labels[members]
        ahead = np.searchsorted(np.sort(labels), labels)
        return [members[batch] for batch in members_by_label(ahead // BATCH)]

    def _draw(
        self, batch: np.ndarray, clamps: Sequence[Clamp]
    ) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        yield *self._one_block(batch, clamps), True
        for label in np.unique(self.labels[batch][self._wide[self.labels[batch]]]):
            cluster = batch[self.labels[batch] == label]
            field = self.field.restricted(cluster)
            ids = set(field.ids.tolist())
            own = [clamp for clamp in clamps if not ids.isdisjoint(clamp.ids)]
            present = self._several_blocks(label, field, own)
            if present is None:
                seed = [self.seed, int(field.ids[0])]
                present = gibbs(field.clamped(own), self.start[cluster], self.copies, seed)
                yield cluster, present, False
            else:
                yield cluster, present, True

    def _one_block(
        self, batch: np.ndarray, clamps: Sequence[Clamp]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the batch whose clusters are narrow enough, and their samples."""
        narrow = batch[~self._wide[self.labels[batch]]]
        sampler = self.field.restricted(narrow).clamped(clamps).sampler(self.copies, self.seed)
        try:
            sampler.join(np.arange(len(narrow)))
        except TooWide as refusal:
            self._wide[self.labels[narrow[refusal.variables]]] = True
            return self._one_block(batch, clamps)
        return narrow, sampler.sample()

    def _several_blocks(self, label: int, field: Field, clamps: list[Clamp]) -> np.ndarray | None:
        """Exact samples of a wide cluster, or None. New clamps update those of the last call."""
        kept = self._chained.pop(label, None)
        with contextlib.suppress(TooWide, BudgetSpent):
            if kept is None or kept.clamps != clamps[: len(kept.clamps)]:
                kept = _Chained(field, self.copies, self.seed)
            for clamp in clamps[len(kept.clamps) :]:
                kept.update(clamp)
            present = kept.sampler.sample()
            self._chained[label] = kept
            return present
        return None


class _Chained:
    """The copies of a cluster of several blocks, and the clamps that they have been through."""

    def __init__(self, field: Field, copies: int, seed: int) -> None:
        self.field = field
        self.clamps: list[Clamp] = []
        self._budget = 1000 + DRAWS_EACH * len(field.ids)
        # Constraints have no ids to name their random numbers, so clusters must not share a seed.
        own_seed = [seed, int(field.ids[0])]
        for cut in WEAK:
            self.sampler = field.sampler(copies, own_seed)
            try:
                for block in members_by_label(field.components(cut)):
                    if len(block) > 1:
                        self.sampler.join(block)
                break
            except TooWide:
                if cut == WEAK[-1]:
                    raise
        self.sampler.update(self._budget)

    def update(self, clamp: Clamp) -> None:
        old_weights, _, old_tables = self.field.tables()
        self.field = self.field.clamped([clamp])
        weights, _, tables = self.field.tables()
        for variable in np.flatnonzero((weights != old_weights).any(axis=1)).tolist():
            self.sampler.set_weights(variable, weights[variable], log=True)
        for constraint in np.flatnonzero(tables[:, 1, 1] != old_tables[:, 1, 1]).tolist():
            self.sampler.set_table(constraint, tables[constraint], log=True)
        self.sampler.update(self._budget)
        self.clamps.append(clamp)


def likeliest(
    field: Field, clamps: Sequence[Clamp], state: np.ndarray, around: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates within two links of `around`, and their best flags given the rest of `state`.

    Cooling the field until only its best state has any weight needs no solver of its own.
    """
    free = around
    for _ in range(2):
        free = np.union1d(free, field.links[free].indices)
    held = state.copy()
    held[free] = False
    local = field.restricted(free).clamped(clamps)
    weights = local.weights + field.links[free] @ held
    cold = Field(local.ids, 1e6 * weights, 1e6 * local.links)
    return free, Clusters(cold, state[free], 1, 0).tally(np.arange(len(free))).hits > 0
