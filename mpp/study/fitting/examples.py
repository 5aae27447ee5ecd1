"""A labelled image: what models find in it, and how any shape compares with its labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.annealing.anneal import descend
from mpp.candidates.proposals import in_every_shape
from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.model.model import Confidence, Model
from mpp.model.sizes import Ruler, diameters
from mpp.result.pool import Pool
from mpp.result.result import Result
from mpp.runs.job import Job
from mpp.selection.confidence import recalibrated
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable
from mpp.study.fitting.labels import Labels, centres_of
from mpp.study.fitting.pieces import cut, pieces
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Drawn, Truth
from mpp.study.sweeping.images import Subject

LABEL = "label"
WHOLE_PIXELS = 1_500_000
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
    """The objects of an image whose centre lies in `part`. The parts of an image share their runs.

    start  its network stands in for that of any model
    box    the piece of a large image that is looked at, in whose pixels all else is given
    part   left, top, right and bottom
    """

    subject: Subject
    start: Model
    all_labels: Labels
    seed: int
    box: Box | None = None
    part: tuple[float, ...] = (-math.inf, -math.inf, math.inf, math.inf)
    _maps: dict[Any, Maps] = field(default_factory=dict)
    _results: dict[str, Result] = field(default_factory=dict)

    def pieces(self, pixels: float) -> list["Example"]:
        """Itself if it is small, or else the parts with most labels, of so many `pixels` in all."""
        if self.pixels <= min(pixels, WHOLE_PIXELS):
            return [self]
        image, labels = self.subject.image, self.all_labels
        return [
            replace(self, all_labels=labels.cut(box), box=box, part=core, _results={})
            for box, core in pieces(image, labels, pixels)
        ]

    def strips(self, count: int, turn: int = 0) -> list["Example"]:
        """Parts side by side with as many marks in each. `turn` says which get one more."""
        x = np.sort(centres_of(self.labels.marks)[:, 0])
        cuts = np.linspace(0, (self.box or self.subject.image).width, count + 1)
        if len(x):
            gaps = np.array([-math.inf, *(x[1:] + x[:-1]) / 2, math.inf])
            cuts = gaps[(np.arange(count + 1) * len(x) + turn % count) // count]
        left, top, right, bottom = self.part
        ends = pairwise([left, *cuts[1:-1].clip(left, right).tolist(), right])
        return [replace(self, part=(first, top, last, bottom)) for first, last in ends]

    def holds(self, points: np.ndarray) -> np.ndarray:
        (left, top, right, bottom), x, y = self.part, points[..., 0], points[..., 1]
        return (left <= x) & (x < right) & (top <= y) & (y < bottom)

    @cached_property
    def labels(self) -> Labels:
        labels = self.all_labels
        false = labels.false[self.holds(centres_of(labels.false))]
        return replace(labels[self.holds(labels.centres)], false=false)

    @property
    def pixels(self) -> int:
        frame = self.box or self.subject.image
        return frame.height * frame.width

    @cached_property
    def corrections(self) -> dict[str, Any]:
        """The polarity and the diameter of the labels, each if it is estimated wrongly."""
        maps, corrections = self.maps(self.start), dict[str, Any]()
        if "polarity" in maps.estimated and self.labels.are_dark_in(maps):
            corrections["polarity"] = "dark" if maps.model.polarity == "bright" else "bright"
            maps = self.maps(msgspec.structs.replace(self.start, **corrections))
        if "diameter" in maps.estimated and (diameter := self.labels.diameter):
            # A network finds all sizes of a population, whichever of them is taken for typical.
            low, high = np.quantile(
                self.labels.whole.radii, (0.1, 0.9) if maps.weights else (0.5,) * 2
            )
            if not low / MISJUDGED < (maps.radius or 0) * maps.ruler.shrink < high * MISJUDGED:
                corrections["diameter"] = diameter
        return corrections

    def corrected(self, model: Model) -> Model:
        """`model` with the labels' word in place of a wrong estimate, which would teach nothing."""
        wrong = {
            k: v for k, v in self.corrections.items() if getattr(model, k) == getattr(self.start, k)
        }
        return msgspec.structs.replace(model, **wrong)

    def maps(self, model: Model) -> Maps:
        """The maps that `detect` would prepare. Estimates and maps are made only once."""
        model = msgspec.structs.replace(model, network=self.start.network)
        given: tuple[Any, ...] = model.diameter, model.polarity, model.network
        if model.network.weights:  # Its pyramid has the levels that the sizes need.
            given += (diameters(model, Ruler(self.subject.image.scale)),)
        if given not in self._maps:
            self._maps[given] = Job(model, self.subject).maps()
        if self.box and (given, self.box) not in self._maps:
            self._maps[given, self.box] = cut(self._maps[given], self.box)
        return self._maps[(given, self.box) if self.box else given]

    def detect(self, model: Model) -> Result:
        """The result with its near misses. The constants of other weights would not suit them."""
        own = {"confidence": Confidence(spread=0.0), "network": self.start.network}
        if (key := repr(model := msgspec.structs.replace(model, **own))) not in self._results:
            job = Job(model, self.subject, self.seed, confidence=True)
            self._results[key] = job.run(self.maps(model))
        return self._results[key]

    def forget_maps(self) -> None:
        """A network's votes take many times the memory of their image."""
        self._maps.clear()

    def tally(self, model: Model) -> Tally:
        result, labels = self.detect(model), self.all_labels
        matched, partners = compare(result, labels.truth).pairs()
        true, centres = self.holds(labels.centres), result.layout.centres
        found = self.holds(centres) & labels.are_known(result.geometries(), centres)
        found[partners] = true[matched]  # A match counts where its label is.
        return Tally(int(true.sum()), int(found.sum()), int(true[matched].sum()))

    def checked(self, model: Model) -> tuple[Result, Truth]:
        """The candidates and the truth where every object is labelled."""
        result, labels = self.detect(model), self.labels
        assert result.pool
        centres = result.pool.candidates.shapes.centres
        kept = np.flatnonzero(self.holds(centres) & labels.are_checked(centres))
        pool = Pool(result.pool.candidates.taken(kept))
        shown = result.showing(pool, np.arange(pool.candidates.annealed) + 1)
        true = labels.geometries[labels.are_checked(labels.centres)]
        truth = Drawn(true, labels.truth.boxes, labels.truth.points)
        return recalibrated(shown, Confidence()), truth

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
        centres, matches = objects.rows[:, :2], self.all_labels.matching(objects)
        known = (matches >= 0) | self.labels.are_known(objects.polygons(16), centres)
        table = ObjectTable(objects, np.zeros(len(objects)), {LABEL: matches})
        return table[self.holds(centres) & known]
