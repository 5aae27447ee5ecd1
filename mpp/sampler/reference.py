"""The reference process, as the chain needs it.

Each shape k has a count law p and independent objects of uniform density f. A set of objects
then has the density π = Π p(n) n! fⁿ over the shapes: the n! counts its orderings.
"""

from typing import NamedTuple

import numpy as np

from mpp.core.compiling import index, inlined, part
from mpp.sampler.counts import Poisson, UniformCount
from mpp.sampler.dispatch import DispatchTable, call
from mpp.sampler.process import Process
from mpp.shapes.families import allows

inlined(allows)


@part
class Reference(NamedTuple):
    window: tuple[float, float, float, float]
    limits: np.ndarray
    densities: np.ndarray
    counts: DispatchTable

    def holds(self, x: float, y: float) -> bool:
        left, top, right, bottom = self.window
        return (left <= x) & (x < right) & (top <= y) & (y < bottom)

    def allows(self, kind: int, a: float, b: float) -> bool:
        return allows(self.limits[index(kind)], a, b)

    def allows_radius(self, kind: int, radius: float) -> bool:
        return self.limits[index(kind), 0, 0] < radius <= self.limits[index(kind), 0, 1]

    def growth(self, kind: int, count: int, gain: int) -> float:
        """The factor on π when one shape, with `count` objects, gains one or two."""
        factor = (count + 1) * self.densities[index(kind)]
        if gain == 2:
            factor *= (count + 2) * self.densities[index(kind)]
        return factor * call(self.counts, kind, "pdf_ratio", (count, count + gain))


def reference_of(process: Process) -> Reference:
    return Reference(
        tuple(process.window),  # type: ignore[arg-type]
        np.array([shape.limits for shape in process.shapes]),
        np.array([1 / (process.window.area * shape.volume) for shape in process.shapes]),
        DispatchTable(process.counts, always=(Poisson(1.0), UniformCount(0, 1))),
    )
