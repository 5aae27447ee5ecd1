"""A pool as it stands in a result file. The samples are not kept: the seed gives them again."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from mpp.result.pool import COPIES, Candidates, Edit, Odds, Pool, Weighing
from mpp.shapes.objects import Objects

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class StoredOdds(msgspec.Struct):
    weighing: Weighing
    probability: list[float]
    approximate: list[Count]  # ids
    counts: Annotated[list[Count], msgspec.Meta(min_length=COPIES, max_length=COPIES)]


class StoredPool(msgspec.Struct):
    """`shapes` has a list for each of x, y, a, b, angle and kind, as the result's objects do."""

    edits: tuple[Edit, ...]
    annealed: Count
    far: float
    odds: StoredOdds | None
    shapes: list[list[float]]
    energy: list[float]
    columns: dict[str, list[float | None]]
    first: list[Count]
    second: list[Count]
    link: list[float]

    @classmethod
    def of(cls, pool: Pool) -> StoredPool:
        candidates, odds = pool.candidates, None
        if pool.odds and candidates.weighing:
            odds = StoredOdds(
                candidates.weighing,
                pool.odds.probabilities.tolist(),
                (np.flatnonzero(pool.odds.approximate) + 1).tolist(),
                pool.odds.counts.tolist(),
            )
        first, second = (candidates.pairs.T + 1).tolist()
        return cls(
            pool.edits,
            candidates.annealed,
            candidates.far,
            odds,
            candidates.objects.rows.T.tolist(),
            candidates.energies.tolist(),
            {name: values.tolist() for name, values in candidates.columns.items()},
            first,
            second,
            candidates.links.tolist(),
        )

    def restored(self, shown: Objects, ids: np.ndarray) -> Pool:
        """The pool of a result that shows these objects. Raises ValueError if it cannot be."""
        self._check(len(shown.forms), ids.tolist())
        candidates = Candidates(
            Objects(np.transpose(self.shapes), shown.forms, shown.stretch),
            np.array(self.energy, float),
            {name: np.array(values, float) for name, values in self.columns.items()},
            self.annealed,
            np.array([self.first, self.second], int).T - 1,
            np.array(self.link, float),
            sum(edit.added for edit in self.edits),
            self.far,
            self.odds.weighing if self.odds else None,
        )
        if self.odds is None:
            return Pool(candidates, None, self.edits)
        approximate = np.isin(np.arange(1, len(candidates) + 1), self.odds.approximate)
        odds = Odds(np.array(self.odds.probability, float), approximate, np.array(self.odds.counts))
        return Pool(candidates, odds, self.edits)

    def _check(self, forms: int, shown: list[int]) -> None:
        lists: list[list] = [
            *self.shapes,
            *self.columns.values(),
            *([self.odds.probability] if self.odds else []),
        ]
        if len(self.shapes) != 6 or {len(values) for values in lists} != {len(self.energy)}:
            raise ValueError("its candidates do not have one value each")
        if not len(self.first) == len(self.second) == len(self.link):
            raise ValueError("its links do not have two ends and one value each")
        named = [shown, self.first, self.second, *(e.candidates + e.flipped for e in self.edits)]
        if any(ids and not 0 < min(ids) <= max(ids) <= len(self.energy) for ids in named):
            raise ValueError("it names a candidate that it does not hold")
        if not set(self.shapes[-1]) <= set(range(forms)):
            raise ValueError("a candidate has no form")
