"""A pool as it stands in a result file. The samples are not kept: the seed gives them again."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np
import shapely

from mpp.result.outlines import StoredOutlines
from mpp.result.pool import SAMPLES, Calibration, Candidates, Edit, Marginals, Pool
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class StoredMarginals(msgspec.Struct):
    calibration: Calibration = msgspec.field(name="weighing")
    probability: list[float]
    approximate: list[Count]  # ids
    counts: Annotated[list[Count], msgspec.Meta(min_length=SAMPLES, max_length=SAMPLES)]


class StoredPool(msgspec.Struct):
    """`shapes` has a list for each of x, y, a, b, angle and kind, as the result's objects do."""

    edits: tuple[Edit, ...]
    annealed: Count
    far: float
    marginals: StoredMarginals | None = msgspec.field(name="odds")
    shapes: list[list[float]]
    energy: list[float]
    columns: dict[str, list[float | None]]
    first: list[Count]
    second: list[Count]
    link: list[float]
    outlines: StoredOutlines | None = None

    @classmethod
    def of(cls, pool: Pool) -> StoredPool:
        candidates, marginals = pool.candidates, None
        if pool.marginals and candidates.calibration:
            marginals = StoredMarginals(
                candidates.calibration,
                pool.marginals.probabilities.tolist(),
                (np.flatnonzero(pool.marginals.approximate) + 1).tolist(),
                pool.marginals.counts.tolist(),
            )
        first, second = (candidates.pairs.T + 1).tolist()
        return cls(
            pool.edits,
            candidates.annealed,
            candidates.far,
            marginals,
            candidates.objects.rows.T.tolist(),
            (-candidates.shapes.scores).tolist(),
            {name: values.tolist() for name, values in candidates.shapes.columns.items()},
            first,
            second,
            candidates.links.tolist(),
            StoredOutlines.of(candidates.shapes.outlines),
        )

    def restored(self, shown: Objects, ids: np.ndarray) -> Pool:
        """The pool of a result that shows these objects. Raises ValueError if it cannot be."""
        self._check(len(shown.forms), ids.tolist())
        shapes = ObjectTable(
            Objects(np.transpose(self.shapes), shown.forms, shown.stretch),
            -np.array(self.energy, float),
            {name: np.array(values, float) for name, values in self.columns.items()},
            self.outlines and self.outlines.restored(),
        )
        candidates = Candidates(
            shapes,
            self.annealed,
            self.marginals.calibration if self.marginals else None,
            np.array([self.first, self.second], int).T - 1,
            np.array(self.link, float),
            sum(edit.added for edit in self.edits),
            self.far,
        )
        if self.marginals is None:
            return Pool(candidates, None, self.edits)
        approximate = np.isin(np.arange(1, len(candidates) + 1), self.marginals.approximate)
        marginals = Marginals(
            np.array(self.marginals.probability, float),
            approximate,
            np.array(self.marginals.counts),
        )
        return Pool(candidates, marginals, self.edits)

    def _check(self, forms: int, shown: list[int]) -> None:
        lists: list[list] = [
            *self.shapes,
            *self.columns.values(),
            *([self.outlines.corners] if self.outlines else []),
            *([self.marginals.probability] if self.marginals else []),
        ]
        if len(self.shapes) != 6 or {len(values) for values in lists} != {len(self.energy)}:
            raise ValueError("its candidates do not have one value each")
        if not len(self.first) == len(self.second) == len(self.link):
            raise ValueError("its links do not have two ends and one value each")
        named = [shown, self.first, self.second]
        named += [[*edit.candidates, *edit.flipped, *edit.ruled_out] for edit in self.edits]
        if any(ids and not 0 < min(ids) <= max(ids) <= len(self.energy) for ids in named):
            raise ValueError("it names a candidate that it does not hold")
        places = shapely.from_wkt([edit.place for edit in self.edits], on_invalid="ignore")
        if shapely.is_missing(places).any() or not all(
            edit.candidates or edit.action in ("check", "adjust") for edit in self.edits
        ):
            raise ValueError("an edit has no place or no candidate")
        if sum(edit.added for edit in self.edits) > len(self.energy):
            raise ValueError("its edits added more candidates than it holds")
        if not set(self.shapes[-1]) <= set(range(forms)):
            raise ValueError("a candidate has no form")
