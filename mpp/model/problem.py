"""From a model and the maps of a window to a process, with its births and its moves."""

import math
from dataclasses import dataclass
from typing import Any

from energies.births import BirthMap
from energies.scene import Scene
from mpp.core.once import once
from mpp.model import vocabulary
from mpp.model.expression import Functions, evaluate
from mpp.model.model import EntryError, Model
from mpp.model.sizes import Ruler, families
from mpp.sampler.counts import Poisson, UniformCount
from mpp.sampler.kernels import Kernel
from mpp.sampler.measure import measure
from mpp.sampler.moves import default_kernels
from mpp.sampler.process import Process, Window
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

LEAST_EXPECTED = 20  # A lone object is cheap to fit well, and a map may have missed some.


@dataclass(eq=False)
class Problem:
    """A model applied to a scene, or to an empty window.

    radius  the typical radius, in the scene's pixels
    share   how much of the whole image the window is, for the totals that the model gives
    """

    model: Model
    scene: Scene | None
    window: Window
    ruler: Ruler
    radius: float
    share: float = 1.0

    def value(self, key: str, text: str | float, functions: Functions | None = None) -> Any:
        """The value here of an expression, the model's entry `key`."""
        names = vocabulary.values(self.model, self.ruler, self.radius)
        with vocabulary.entry(key):
            return evaluate(str(text), names, functions or vocabulary.EnergyFunctions(self.scene))

    @once
    def process(self) -> Process:
        if self.model.process:
            return self._in_window(self.value("process", self.model.process))
        count = self.model.count
        laws = [
            UniformCount(*count.range) if count.law == "uniform" and count.range else Poisson(mean)
            for mean in self._mean_counts
        ]
        process = Process(
            families(self.model, self.ruler),
            window=self.window,
            count=laws,
            unary=self.value("unary", self.model.unary),
            binary=self.value("binary", self.model.binary),
        )
        if self.model.network.weights and process.unary.bounds()[0] >= 0:
            raise EntryError(
                "unary", "no object could ever be kept, since votes() is at most 20. Lower the "
                "cost, or use --preset blobs, the model without a network."
            )  # fmt: skip
        return process

    @once
    def births(self) -> list[BirthMap]:
        maps = self.value("births", self.model.births) if self.model.births else []
        if not isinstance(maps, list):
            raise EntryError("births", "this must be a function that proposes births, not a term.")
        return maps

    @once
    def kernels(self) -> list[Kernel]:
        size = None if self.model.diameter is None else self.radius
        moves = self.model.search.moves
        return default_kernels(self.process, births=self.births, weights=moves, size=size)

    @property
    def steps(self) -> int:
        search = self.model.search
        if search.steps:
            return math.ceil(search.steps * self.share)
        expected = [_expected_in(self.window, births) for births in self.births] or [
            self.process.mean_count
        ]
        return math.ceil(search.effort * max(sum(expected), LEAST_EXPECTED))

    def table(self, objects: Objects, chosen: int | None = None) -> ObjectTable:
        """The objects with their scores, the model's own columns, and their traced outlines.

        The first `chosen`, by default all, share the pixels out. The rest are traced as if alone.
        """
        columns = {
            name: measure(self.value(f"measures.{name}", text), objects)
            for name, text in self.model.measures.items()
        }
        table = ObjectTable(objects, -self.process.unary_energies(objects), columns)
        if self.model.trace and len(objects):
            tracer = self.value("trace", self.model.trace)
            if not callable(tracer):
                raise EntryError("trace", "this must be a function that traces outlines.")
            table.outlines[:] = tracer(objects, len(objects) if chosen is None else chosen)
        return table

    def choice(self, key: str, functions: Functions) -> Any:
        """The acceptance rule or the schedule that the entry `key` of [search] names."""
        choice = self.value(f"search.{key}", getattr(self.model.search, key), functions)
        if isinstance(choice, float | str) or type(choice) is tuple:
            raise EntryError(f"search.{key}", f"choose from: {', '.join(functions)}.")
        return choice

    def _in_window(self, own: Any) -> Process:
        """A user's process with this window, and as many objects for each area."""
        if not isinstance(own, Process):
            raise EntryError("process", f"this gives a {type(own).__name__}, not an mpp.Process.")
        share = self.window.area / own.window.area
        laws = [Poisson(law.mean * share) if type(law) is Poisson else law for law in own.counts]
        return Process(own.shapes, self.window, laws, own.unary, own.binary)

    @property
    def _mean_counts(self) -> list[float]:
        """The reference process's mean count in the window, for each shape."""
        count, kinds = self.model.count, len(self.model.shapes)
        if count.law == "uniform" and count.range:
            return [sum(count.range) / 2] * kinds
        if isinstance(count.mean, tuple):
            return [mean * self.share for mean in count.mean]
        if count.mean:
            return [count.mean * self.share / kinds] * kinds
        objects_that_fit = self.window.area / (math.pi * self.radius**2)
        return [count.density * objects_that_fit / kinds] * kinds


def _expected_in(window: Window, births: BirthMap) -> float:
    """A tile's map also covers the margin around its window."""
    left, top, right, bottom = ((side + 0.5) / births.cell for side in window)
    inside = births.weight[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].sum()
    return births.expected * float(inside / births.weight.sum()) if inside else 0.0
