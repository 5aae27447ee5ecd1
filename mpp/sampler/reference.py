"""The reference process, as the chain needs it.

Each shape k has a count law p and independent objects of uniform density f. A set of objects
then has the density π = Π p(n) n! fⁿ over the shapes: the n! counts its orderings.
"""

from typing import NamedTuple

import numpy as np

from energies.compiled import inlined, part
from mpp.sampler.counts import Poisson, UniformCount
from mpp.sampler.menu import Menu, call, menu
from mpp.sampler.process import Process
from mpp.shapes.families import allows

inlined(allows)


@part
class Reference(NamedTuple):
    window: tuple[float, float, float, float]
    limits: np.ndarray
    densities: np.ndarray
    counts: Menu

    def holds(self, x: float, y: float) -> bool:
        left, top, right, bottom = self.window
        return (left <= x) & (x < right) & (top <= y) & (y < bottom)

    def allows(self, kind: int, a: float, b: float) -> bool:
        return allows(self.limits[kind], a, b)

    def ratio(self, kind: int, old: int, new: int) -> float:
        """The factor on π when the count of one shape goes from `old` to `new`."""
        ratio = call(self.counts, kind, "pdf_ratio", (old, new))
        for n in range(min(old, new), max(old, new)):
            factor = (n + 1) * self.densities[kind]
            ratio *= factor if new > old else 1 / factor
        return ratio


def reference_of(process: Process) -> Reference:
    return Reference(
        tuple(process.window),  # type: ignore[arg-type]
        np.array([shape.limits for shape in process.shapes]),
        np.array([1 / (process.window.area * shape.volume) for shape in process.shapes]),
        menu(process.counts, always=(Poisson(1.0), UniformCount(0, 1))),
    )
