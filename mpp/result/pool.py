"""The candidates behind a result: its objects and their near misses, with the edits made so far.

Candidate k has id k + 1. The annealed objects come first, then the near misses, then the shapes
that edits have added.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np
import shapely

from mpp.model.model import NonNegative, Positive
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

if TYPE_CHECKING:
    from mpp.dynamic.clusters import Clusters
    from mpp.dynamic.field import Clamp, Field

HUGE = 1e30  # Stands for an infinite energy, which JSON cannot hold nor a product survive.
SAMPLES = 500
# The samples are independent, so evenly spaced quantiles serve as a normal draw for each.
_NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / SAMPLES) for k in range(SAMPLES)])


class Calibration(msgspec.Struct, frozen=True):
    """A candidate weighs exp((offset − U1) / temperature), and a link exp(−U2 / temperature).

    `drift` and `spread` widen the count interval (see `Marginals.interval`).
    """

    temperature: Positive
    offset: float
    drift: float
    spread: NonNegative
    seed: int


class Edit(msgspec.Struct, frozen=True):
    """One pin or forbid, with all that is needed to take it back.

    A check pins the objects of a region, and says that the rest of it is ground. An adjustment
    shows more or fewer objects there and forces none: it is not the user's word on any of them.

    place       a point or a region, as WKT in pixels
    candidates  the ids that it forces
    flipped     the ids that it showed or hid
    added       how many candidates it added to the pool
    ruled_out   the ids that must give way to those that it pins
    follows     whether it was made, and is undone, together with the edit before it
    """

    action: Literal["pin", "forbid", "check", "adjust"]
    place: str
    candidates: tuple[int, ...]
    flipped: tuple[int, ...] = ()
    added: bool | Annotated[int, msgspec.Meta(ge=0)] = 0
    ruled_out: tuple[int, ...] = ()
    follows: bool = False


def checked_regions(edits: tuple[Edit, ...]) -> shapely.Geometry:
    places = [edit.place for edit in edits if edit.action == "check"]
    return shapely.union_all(shapely.make_valid(shapely.from_wkt(places)))


def is_all_checked(edits: tuple[Edit, ...], window: Sequence[float]) -> bool:
    """Whether the centre of every pixel is, since people type a box from 0,0."""
    return checked_regions(edits).covers(shapely.box(*np.add(window, [0.5, 0.5, -0.5, -0.5])))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Shapes in the image's pixels, and the energies that they have in the model.

    pairs     the positions of two linked candidates, and `links` their U2 − far
    annealed  how many are the annealed objects
    added     how many were added by edits
    far       U2 beyond reach
    """

    shapes: ObjectTable
    annealed: int
    calibration: Calibration | None = None
    pairs: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    links: np.ndarray = field(default_factory=lambda: np.zeros(0))
    added: int = 0
    far: float = 0.0

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def objects(self) -> Objects:
        return self.shapes.objects

    @cached_property
    def costs(self) -> np.ndarray:
        """U1, and the far value with each annealed object: a term that couples all is no link."""
        others = self.annealed - (np.arange(len(self)) < self.annealed)
        return self.far * others - self.shapes.scores

    @cached_property
    def field(self) -> Field:
        """The law exp(−U) over the candidates. An added shape exists only through its edit."""
        from mpp.dynamic.field import Field, symmetric

        weights = -self.costs
        weights[len(self) - self.added :] = -np.inf
        links = symmetric(len(self), self.pairs, -self.links)
        return Field(np.arange(1, len(self) + 1), weights, links)

    @cached_property
    def clusters(self) -> Clusters:
        from mpp.dynamic.clusters import Clusters
        from mpp.dynamic.field import Field

        assert self.calibration
        ids, weights, links = self.field
        temperature, offset = self.calibration.temperature, self.calibration.offset
        weighed = Field(ids, (weights + offset) / temperature, links / temperature)
        return Clusters(weighed, ids <= self.annealed, SAMPLES, self.calibration.seed)

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.shapes.bounds

    def linked(self, first: np.ndarray, second: np.ndarray, links: np.ndarray) -> Candidates:
        """The same candidates with more links."""
        pairs = np.vstack([self.pairs, np.column_stack([first, second])])
        links = np.append(self.links, links.clip(-HUGE, HUGE))
        return replace(self, pairs=pairs, links=links)._within(self.bounds)

    def extended(self, shapes: ObjectTable) -> Candidates:
        """The candidates, and after them shapes that an edit adds. These may lack columns."""
        if not len(shapes):
            return self
        blanks = dict.fromkeys(self.shapes.columns, np.full(len(shapes), np.nan))
        joined = ObjectTable.join([self.shapes, replace(shapes, columns=blanks | shapes.columns)])
        larger = replace(self, shapes=joined, added=self.added + len(shapes))
        return larger._within(np.vstack([self.bounds, shapes.bounds]))

    def taken(self, positions: np.ndarray) -> Candidates:
        """Those at these rising positions, with the links among them."""
        renumbered = np.full(len(self), -1)
        renumbered[positions] = np.arange(len(positions))
        pairs = renumbered[self.pairs]
        inside = (pairs >= 0).all(axis=1)
        return replace(
            self,
            shapes=self.shapes[positions],
            annealed=int((positions < self.annealed).sum()),
            pairs=pairs[inside],
            links=self.links[inside],
            added=int((positions >= len(self) - self.added).sum()),
        )._within(self.bounds[positions])

    def _within(self, bounds: np.ndarray) -> Candidates:
        """Itself, spared a pass over all outlines at each edit."""
        vars(self)["bounds"] = bounds
        return self


@dataclass(frozen=True, eq=False)
class Marginals:
    """What the samples of the candidates give. Sample k of every cluster is one of the scene.

    probabilities  the share of the samples that hold each candidate
    approximate    whether each candidate's cluster was too dense to sample exactly
    counts         how many candidates each sample holds
    """

    probabilities: np.ndarray
    approximate: np.ndarray
    counts: np.ndarray

    def interval(self, drift: float, spread: float) -> np.ndarray:
        """The 5 % and 95 % quantiles of the count, allowing for errors that a whole image shares.

        Such an error adds one number to every log weight, taken as normal with mean `drift` and
        standard deviation `spread`. To first order that moves the count by its variance times the
        number, so an image with little doubt keeps a narrow interval.
        """
        shifted = self.counts + self.counts.var() * (drift + spread * _NORMAL)
        return np.quantile(shifted.clip(0), [0.05, 0.95])


@dataclass(frozen=True, eq=False)
class Pool:
    """`marginals` is None for a result made without confidence, which takes edits all the same."""

    candidates: Candidates
    marginals: Marginals | None = None
    edits: tuple[Edit, ...] = ()

    @property
    def clamps(self) -> list[Clamp]:
        from mpp.dynamic.field import Clamp

        return [
            Clamp(ids, present)
            for edit in self.edits
            for ids, present in (
                (edit.ruled_out, False),
                (edit.candidates, edit.action != "forbid"),
            )
            if ids
        ]

    @cached_property
    def settled(self) -> np.ndarray:
        """For each candidate, whether the user has said that it is an object or is none."""
        settled = np.zeros(len(self.candidates), bool)
        for edit in self.edits:
            settled[np.array(edit.candidates + edit.ruled_out, int) - 1] = True
        return settled

    @cached_property
    def adjusted(self) -> np.ndarray:
        """The ids that are shown, or hidden, by adjustments alone."""
        ids = set[int]()
        for edit in self.edits:
            if edit.action == "adjust":
                ids.symmetric_difference_update(edit.flipped)
            elif ids:
                ids.difference_update(edit.flipped, edit.candidates, edit.ruled_out)
        return np.array(sorted(ids), int)

    def shapes(self, ids: np.ndarray) -> ObjectTable:
        """These candidates, with their probabilities if there are any."""
        shapes = self.candidates.shapes[ids - 1]
        if self.marginals:
            shapes.columns["probability"] = self.marginals.probabilities[ids - 1]
            shapes.columns["approximate"] = self.marginals.approximate[ids - 1]
        return shapes
