"""A labelled image: what models find in it, and how any shape compares with its labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.annealing.anneal import descend
from mpp.candidates.proposals import in_every_shape
from mpp.maps.maps import Maps
from mpp.model.model import Confidence, Model
from mpp.result.result import Result
from mpp.runs.job import Job
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable
from mpp.study.fitting.labels import Labels
from mpp.study.scoring.matching import compare
from mpp.study.sweeping.images import Subject

LABEL = "label"
DESCENTS = (10, 40, 150)  # Steps from a labelled shape. A long descent may leave its object.
MISJUDGED = 1.5  # An estimated diameter that is off by this factor is beyond any weights.


class Tally(NamedTuple):
    """How many objects are labelled, found, and both, as `evaluate` matches them."""

    true: int
    found: int
    matched: int

    @classmethod
    def total(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def errors(self) -> int:
        """Missed objects and false ones."""
        return self.true + self.found - 2 * self.matched

    @property
    def f1(self) -> float:
        return 1 - self.errors / max(self.true + self.found, 1)


@dataclass(frozen=True, eq=False)
class Example:
    """The objects of an image whose x lies in `strip`. The strips of an image share their runs."""

    subject: Subject
    start: Model
    all_labels: Labels
    seed: int
    strip: tuple[float, float] = (-math.inf, math.inf)
    _estimates: dict[Any, Maps] = field(default_factory=dict)
    _workspaces: dict[Any, Maps] = field(default_factory=dict)
    _results: dict[str, Result] = field(default_factory=dict)

    @classmethod
    def of(cls, subject: Subject, start: Model, seed: int) -> "Example":
        assert subject.truth is not None
        nothing = Result.nothing_in(subject.image)
        return cls(subject, start, Labels.of(subject.truth, nothing.searched_area()), seed)

    def halves(self) -> list["Example"]:
        """The left and the right, with as many labels in each."""
        x = self.labels.centres[:, 0]
        cut = float(np.median(x)) if len(x) else self.subject.image.width / 2
        return [replace(self, strip=(-math.inf, cut)), replace(self, strip=(cut, math.inf))]

    @cached_property
    def labels(self) -> Labels:
        return self.all_labels[self._holds(self.all_labels.centres[:, 0])]

    @cached_property
    def corrections(self) -> dict[str, Any]:
        """The polarity and the diameter of the labels, each if it is estimated wrongly."""
        maps, corrections = self._estimated(self.start), dict[str, Any]()
        if self.start.polarity is None and self.labels.are_dark_in(maps):
            corrections["polarity"] = "dark" if maps.model.polarity == "bright" else "bright"
            maps = self._estimated(msgspec.structs.replace(self.start, **corrections))
        if "diameter" in maps.estimated and (diameter := self.labels.diameter):
            ratio = float(maps.model.diameter or 0) / diameter
            if not 1 / MISJUDGED < ratio < MISJUDGED:
                corrections["diameter"] = diameter
        return corrections

    def corrected(self, model: Model) -> Model:
        """`model` with the labels' word in place of a wrong estimate, which would teach nothing."""
        open_entries = {k: v for k, v in self.corrections.items() if getattr(model, k) is None}
        return msgspec.structs.replace(model, **open_entries)

    def maps(self, model: Model) -> Maps:
        """The maps that `detect` would prepare. Estimates and maps are made only once."""
        estimates = self._estimated(model)
        if estimates.radius is None:
            return estimates
        fresh = Job(estimates.resolved(model), self.subject).maps()
        key = fresh.model.diameter, fresh.model.polarity, fresh.ruler.shrink
        return self._workspaces.setdefault(key, fresh)

    def detect(self, model: Model) -> Result:
        """The result with its near misses. The constants of other weights would not suit them."""
        model = msgspec.structs.replace(model, confidence=Confidence(spread=0.0))
        if (key := repr(model)) not in self._results:
            job = Job(model, self.subject, self.seed, confidence=True)
            self._results[key] = job.run(self.maps(model))
        return self._results[key]

    def tally(self, model: Model) -> Tally:
        result = self.detect(model)
        matched, partners = compare(result, self.all_labels.truth).pairs()
        true = self._holds(self.all_labels.centres[:, 0])
        found = self._holds(result.layout.centres[:, 0])
        found[partners] = true[matched]  # A match counts where its label is.
        return Tally(int(true.sum()), int(found.sum()), int(true[matched].sum()))

    def candidates(self, result: Result, model: Model) -> ObjectTable:
        """The shapes that `result` weighed, and the labelled ones as `model` would draw them."""
        assert result.pool
        maps = self.maps(model)
        process = maps.problem(model).process
        stages = [in_every_shape(self.labels.ellipses(maps).rows[:, :5], process)]
        for steps in DESCENTS:
            stages.append(descend(process, stages[-1], steps, self.seed))
        drawn = maps.to_image(Objects.join(stages[1:]), maps.whole)
        objects = Objects.join([drawn, result.pool.candidates.objects])
        objects = objects[self._holds(objects.x)]
        return ObjectTable(
            objects, np.zeros(len(objects)), {LABEL: self.all_labels.matching(objects)}
        )

    def _estimated(self, model: Model) -> Maps:
        """A maps with what `model` leaves to be estimated, though perhaps with other sizes."""
        if (given := (model.diameter, model.polarity)) not in self._estimates:
            self._estimates[given] = Job(model, self.subject).maps()
        return self._estimates[given]

    def _holds(self, x: np.ndarray) -> np.ndarray:
        return (self.strip[0] <= x) & (x < self.strip[1])
