"""Reversible-jump kernels, and the one Green ratio that serves them all.

Brédif and Tournaire, "librjmcmc", ISPRS 2012; Green, Biometrika 82, 1995.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import index, inlined, part, record, require
from mpp.core.errors import InputError
from mpp.core.random import Random
from mpp.sampler.curved import CircleSplit, Pivot, Split, Suggested, wrapped
from mpp.sampler.dispatch import DispatchTable, call
from mpp.sampler.reference import Reference
from mpp.sampler.store import MOST_CHANGED, Store
from mpp.sampler.transforms import Transform, diagonal_linear, linear
from mpp.sampler.variates import NULL, Variate, raster, step
from mpp.sampler.views import NOTHING, NeighbourView, View
from mpp.shapes.body import make_body
from mpp.shapes.families import Shape

SELECTION_SIZE = 4096
SIDE = record(objects="i8", kind="i8", local="i8", each="i8", dimension="i8", selection_ratio="f8")

# One of each built-in part that the default moves use, so that all their mixes share one compile.
_VIEWS = NOTHING, NeighbourView()
_VARIATES = NULL, step(1), raster(np.ones(1))
_TRANSFORMS = (
    diagonal_linear([1]),
    linear([[1]]),
    Pivot(1.0, 1.0, 1.0),
    Split(0),
    CircleSplit(1.0),
    Suggested((1.0, 1.0), np.ones((1, 1, 1), np.float32), np.ones(1), np.ones(1)),
)


@dataclass(frozen=True)
class Kernel:
    """A reversible pair of moves.

    Forward, `view0` picks objects θ and `variate0` draws w. The transform maps (θ, w) to (θ′, w′),
    and the objects θ′ of `view1` replace θ. Backward swaps 0 with 1 and inverts the transform.
    A kernel is chosen in proportion to its `weight`, and goes forward with probability `forward`.
    """

    view0: View
    view1: View
    variate0: Variate
    variate1: Variate
    transform: Transform
    weight: float = 1.0
    forward: float = 0.5
    name: str = "kernel"

    def __post_init__(self) -> None:
        for variate in (self.variate0, self.variate1):
            require(type(variate), "draw", "random", "w")
            require(type(variate), "density", "w")
        require(type(self.transform), "apply", "source", "target")
        require(type(self.transform), "inverse", "source", "target")
        require(type(self.transform), "abs_jacobian", "source")
        if not (0 < self.weight < math.inf and 0 < self.forward < 1):
            raise InputError(f"{self.name} needs a positive weight and a forward share in (0, 1).")


@part
class Proposer(NamedTuple):
    """Kernels as tables. Side s has its reverse at s ^ 1 and its transform at s >> 1."""

    sides: np.ndarray
    selection: np.ndarray  # Lists each side in proportion to its probability.
    views: DispatchTable
    variates: DispatchTable
    transforms: DispatchTable
    vectors: np.ndarray  # Scratch for (θ, w) and (θ′, w′).

    def side_of(self, u: float) -> int:
        return self.selection[index(int(u * len(self.selection)))]

    def propose(self, side: int, store: Store, reference: Reference, random: Random) -> float:
        """Stage a change in the store, and return its Green ratio; 0 if it is impossible.

            R = π(X′)/π(X) · q′ J′ φ′(w′) / (q J φ(w)) · |det ∂(θ′, w′)/∂(θ, w)|

        q, J and φ belong to the side taken: its probability, that of its view's choice and its
        variate's density. Primes mark the way back. R is a product and not a sum of logarithms,
        which would cost more than the rest of a cheap step; its factors are of modest size.
        """
        back, state = side ^ 1, store.state[0]
        old, new = self.sides[index(side)], self.sides[index(back)]
        store.begin()
        there = call(self.views, side, "pick", (store, random)) if old.objects else 1.0
        if not there:
            return 0.0
        source, target = self.vectors[0, : old.dimension], self.vectors[1, : old.dimension]
        for k in range(old.objects):
            _read(store.rows[index(state.dead[k])], old, source, k * old.each)
        drawn = source[old.objects * old.each :]
        if len(drawn):
            call(self.variates, side, "draw", (random, drawn))
            there *= call(self.variates, side, "density", (drawn,))

        if side & 1:
            call(self.transforms, side >> 1, "inverse", (source, target))
        else:
            call(self.transforms, side >> 1, "apply", (source, target))
        left_over = target[new.objects * new.each :]
        ratio = call(self.variates, back, "density", (left_over,)) if len(left_over) else 1.0
        if not ratio:
            return 0.0
        for k in range(new.objects):
            if not _stage(store, reference, new, target, k * new.each):
                return 0.0
        jacobian = call(
            self.transforms, side >> 1, "abs_jacobian", (target if side & 1 else source,)
        )
        ratio *= old.selection_ratio * (
            call(self.views, back, "pick_back", (store,)) if new.objects else 1.0
        )

        shared = min(old.objects, new.objects) if old.kind == new.kind else 0
        if new.objects > shared:
            ratio *= reference.growth(new.kind, store.counts[index(new.kind)], new.objects - shared)
        if old.objects > shared:
            lost = old.objects - shared
            there *= reference.growth(old.kind, store.counts[index(old.kind)] - lost, lost)
        return ratio / (there * jacobian) if side & 1 else ratio * jacobian / there


@inlined
def _read(row: Any, side: Any, vector: np.ndarray, at: int) -> None:
    cos, sin = (row.cos, row.sin) if side.local else (1.0, 0.0)
    vector[index(at)] = row.x * cos + row.y * sin
    vector[index(at + 1)] = row.y * cos - row.x * sin
    vector[index(at + 2)] = row.a
    if side.each > 3:
        vector[index(at + 3)], vector[index(at + 4)] = row.b, row.angle
        if at:
            vector[index(at + 4)] = vector[4] + wrapped(row.angle - vector[4])


@inlined
def _stage(store: Store, reference: Reference, side: Any, vector: np.ndarray, at: int) -> bool:
    """The inverse of `_read`; false if the reference does not allow the object."""
    x, y, a = vector[index(at)], vector[index(at + 1)], vector[index(at + 2)]
    b, angle = a, 0.0
    if side.each > 3:
        b, angle = vector[index(at + 3)], vector[index(at + 4)]
        angle -= 2 * math.pi * np.floor(angle / (2 * math.pi))
    if not reference.allows(side.kind, a, b):
        return False
    store.stage_birth(make_body(x, y, a, b, angle, side.kind, store.forms))
    row = store.rows[index(store.state[0].rows + store.state[0].births - 1)]
    if side.local:
        row.x, row.y = x * row.cos - y * row.sin, x * row.sin + y * row.cos
    return reference.holds(row.x, row.y)


def proposer_of(kernels: Sequence[Kernel], shapes: Sequence[Shape]) -> Proposer:
    if not kernels:
        raise InputError("A chain needs at least one kernel.")
    shares = np.array([k.weight * q for k in kernels for q in (k.forward, 1 - k.forward)])
    entries = np.maximum(1, np.round(SELECTION_SIZE * shares / shares.sum())).astype(int)
    sides = np.array([side for kernel in kernels for side in _sides(kernel, shapes)], dtype=SIDE)
    sides["selection_ratio"] = entries[np.arange(len(sides)) ^ 1] / entries
    return Proposer(
        sides,
        np.repeat(np.arange(len(sides), dtype=np.int16), entries),
        DispatchTable([view for k in kernels for view in (k.view0, k.view1)], _VIEWS),
        DispatchTable(
            [variate for k in kernels for variate in (k.variate0, k.variate1)], _VARIATES
        ),
        DispatchTable([kernel.transform for kernel in kernels], _TRANSFORMS),
        np.zeros((2, sides["dimension"].max())),
    )


def _sides(kernel: Kernel, shapes: Sequence[Shape]) -> list[tuple[Any, ...]]:
    sides = []
    for view, variate in (kernel.view0, kernel.variate0), (kernel.view1, kernel.variate1):
        if not (0 <= view.kind < len(shapes) and 0 <= view.objects <= MOST_CHANGED):
            raise InputError(f"{view} must pick 0 to {MOST_CHANGED} objects of a shape in use.")
        each = shapes[view.kind].dimension
        dimension = view.objects * each + variate.dimension
        sides.append((view.objects, view.kind, view.local, each, dimension, 1.0))
    before, after = sides[0][4], sides[1][4]
    if not before == after == getattr(kernel.transform, "dimension", after):
        raise InputError(
            f"{kernel.name} maps {before} numbers to {after}: both sides, and the transform, "
            "need the same dimension."
        )
    return sides
