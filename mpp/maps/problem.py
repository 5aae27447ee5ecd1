"""From a model and a scene to a process, with the way to search it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from energies.births import BirthMap
from energies.scene import Scene
from mpp.annealing.anneal import anneal
from mpp.annealing.run import Run
from mpp.annealing.stopping import Plateau, WallTime
from mpp.candidates.refinement import head_start
from mpp.core.compiling import working_time
from mpp.core.errors import InputError
from mpp.core.once import once
from mpp.core.workers import stop_if_abandoned
from mpp.maps.maps import Maps
from mpp.maps.resample import Box
from mpp.model import vocabulary
from mpp.model.expression import Functions, evaluate
from mpp.model.model import EntryError, Model
from mpp.model.sizes import Ruler, families
from mpp.sampler.acceptance import RULES
from mpp.sampler.counts import Poisson, UniformCount
from mpp.sampler.kernels import Kernel
from mpp.sampler.measure import measure
from mpp.sampler.moves import default_kernels
from mpp.sampler.process import Process, Window
from mpp.shapes.objects import Objects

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
        count = self.model.count
        laws = [
            UniformCount(*count.range) if count.law == "uniform" and count.range else Poisson(mean)
            for mean in self._mean_counts
        ]
        return Process(
            families(self.model, self.ruler),
            window=self.window,
            count=laws,
            unary=self.value("unary", self.model.unary),
            binary=self.value("binary", self.model.binary),
        )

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
        expected = [
            _expected_in(self.window, births) for births in self.births
        ] or self._mean_counts
        return math.ceil(search.effort * max(sum(expected), LEAST_EXPECTED))

    def run(
        self,
        seed: int | Sequence[int],
        fixed: Objects | None = None,
        observers: Sequence[Callable[[Run], None]] = (),
    ) -> Run:
        """Anneal the process, with the `fixed` objects held in place."""
        search = self.model.search
        plateau = [Plateau(search.plateau)] if search.plateau else []
        deadline = [WallTime(search.seconds)] if search.seconds else []
        process, births, start = self.process, self.births, None
        began = working_time()
        if search.descent and births:
            start = head_start(process, births, search.descent, seed, fixed)
        spent = max(working_time() - began, 0.0)
        run = anneal(
            process,
            steps=self.steps,
            kernels=self.kernels,
            acceptance=self._choice("acceptance", RULES),
            schedule=self._choice("schedule", vocabulary.schedules(self.model)),
            stop=[*plateau, *deadline],
            seed=seed,
            start=start,
            fixed=fixed,
            observers=[stop_if_abandoned, *observers],
            cached=search.cached,
        )
        run.seconds += spent
        return run

    def measures(self, objects: Objects) -> dict[str, np.ndarray]:
        """The model's own columns of the table."""
        return {
            name: measure(self.value(f"measures.{name}", text), objects)
            for name, text in self.model.measures.items()
        }

    def _choice(self, key: str, functions: Functions) -> Any:
        choice = self.value(f"search.{key}", getattr(self.model.search, key), functions)
        if isinstance(choice, float | str) or type(choice) is tuple:
            raise EntryError(f"search.{key}", f"choose from: {', '.join(functions)}.")
        return choice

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


def build(model: Model, maps: Maps, box: Box | None = None, window: Box | None = None) -> Problem:
    """The problem on the scene of `box`, with centres in `window`. By default both are the whole.

    Its objects are in the pixels of `box`: `maps.to_image` brings them back.
    """
    if maps.radius is None:
        raise InputError(f"Nothing stands out in {maps.image.name}. Give a diameter.")
    box = box or maps.whole
    window = window or box
    left, top = window.left - box.left - 0.5, window.top - box.top - 0.5
    return Problem(
        maps.resolved(model),
        maps.scene(box),
        Window(left, top, left + window.width, top + window.height),
        maps.ruler,
        maps.radius,
        share=window.height * window.width / math.prod(maps.view.shape),
    )


def probe(model: Model, maps: Maps) -> Process:
    """The process on a scrap of the image. Building it settles the statistics that tiles share."""
    scene = maps.sample_scene()
    window = Window(0, 0, *scene.shape[::-1])
    problem = Problem(model, scene, window, maps.ruler, scene.radius)
    _ = problem.births
    for name, text in model.measures.items():
        problem.value(f"measures.{name}", text)
    return problem.process
