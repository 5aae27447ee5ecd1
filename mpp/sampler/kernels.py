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
from mpp.sampler.dispatch import DispatchTable, call, span
from mpp.sampler.reference import Reference
from mpp.sampler.store import MOST_CHANGED, Store, write_body
from mpp.sampler.transforms import DiagonalAffine, Transform, diagonal_linear, linear
from mpp.sampler.variates import NULL, Variate, raster, step
from mpp.sampler.views import NOTHING, NeighbourView, View
from mpp.shapes.body import make_body
from mpp.shapes.families import Shape

SELECTION_SIZE = 4096
# Objects that die and are born, the parameters of each of those, and the length of (θ, w).
Sizes = tuple[int, int, int, int, int]
MOVE = record(objects="i8", kind="i8", local="i8", each="i8", dimension="i8", selection_ratio="f8")

# One of each built-in part that the default moves use, so that all their mixes share one compile.
_TRANSFORMS = (
    diagonal_linear([1]),
    linear([[1]]),
    Pivot(1.0, 1.0, 1.0),
    Split(0),
    CircleSplit(1.0),
    Suggested((1.0, 1.0), np.ones((1, 1, 1), np.float32), np.ones(1), np.ones(1)),
)
_BUILT_IN = (NOTHING, NeighbourView()), (NULL, step(1), raster(np.ones(1))), _TRANSFORMS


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
    """Kernels as tables. Move m has its reverse at m ^ 1, and its transform at m >> 1."""

    moves: np.ndarray
    selection: np.ndarray  # Lists each move in proportion to its probability.
    views: DispatchTable
    variates: DispatchTable
    transforms: DispatchTable
    source: np.ndarray  # Scratch for (θ, w), and
    target: np.ndarray  # for (θ′, w′).

    def move_of(self, u: float) -> int:
        return self.selection[index(int(u * len(self.selection)))]

    def sizes(self, move: int) -> Sizes:
        old, new = self.moves[index(move)], self.moves[index(move ^ 1)]
        return old.objects, new.objects, old.each, new.each, old.dimension

    def propose(
        self, move: int, sizes: Sizes, store: Store, reference: Reference, random: Random
    ) -> float:
        """The Green ratio of a change, which it stages in the store; 0 if it is impossible.

            R = π(X′)/π(X) · q′ J′ φ′(w′) / (q J φ(w)) · |det ∂(θ′, w′)/∂(θ, w)|

        q, J and φ belong to the move taken: its probability, that of its view's choice and its
        variate's density. Primes mark the way back. R is a product and not a sum of logarithms,
        which would cost more than the rest of a cheap step; its factors are of modest size.
        """
        back, state = move ^ 1, store.state[0]
        old, new = self.moves[index(move)], self.moves[index(back)]
        deaths, births, old_each, new_each, size = sizes
        store.begin()
        forth = call(self.views, move, "pick", (store, random)) if deaths else 1.0
        if not forth:
            return 0.0
        source, target = span(self.source, 0, size), span(self.target, 0, size)
        for k in range(deaths):
            _read(store.rows[index(state.dead[index(k)])], old, source, k * old_each, old_each)
        drawn = span(source, deaths * old_each, size)
        if len(drawn):
            call(self.variates, move, "draw", (random, drawn))
            forth *= call(self.variates, move, "density", (drawn,))

        if move & 1:
            call(self.transforms, move >> 1, "inverse", (source, target))
        else:
            call(self.transforms, move >> 1, "apply", (source, target))
        left_over = span(target, births * new_each, size)
        ratio = call(self.variates, back, "density", (left_over,)) if len(left_over) else 1.0
        if not ratio:
            return 0.0
        for k in range(births):
            born = store.rows[index(state.rows + k)]
            if not _write(born, new, target, k * new_each, new_each, reference, store.forms):
                return 0.0
        state.births = births
        point = target if move & 1 else source
        jacobian = call(self.transforms, move >> 1, "abs_jacobian", (point,))
        ratio *= old.selection_ratio
        if births:
            ratio *= call(self.views, back, "pick_back", (store,))

        shared = min(deaths, births) if old.kind == new.kind else 0
        gained, lost = births - shared, deaths - shared
        if gained:
            ratio *= reference.growth(new.kind, store.counts[index(new.kind)], gained)
        if lost:
            forth *= reference.growth(old.kind, store.counts[index(old.kind)] - lost, lost)
        return ratio / (forth * jacobian) if move & 1 else ratio * jacobian / forth


@inlined
def _read(row: Any, move: Any, vector: np.ndarray, at: int, each: int) -> None:
    cos, sin = (row.cos, row.sin) if move.local else (1.0, 0.0)
    vector[index(at)] = row.x * cos + row.y * sin
    vector[index(at + 1)] = row.y * cos - row.x * sin
    vector[index(at + 2)] = row.a
    if each > 3:
        vector[index(at + 3)], vector[index(at + 4)] = row.b, row.angle
        if at:
            vector[index(at + 4)] = vector[4] + wrapped(row.angle - vector[4])


@inlined
def _write(
    row: Any,
    move: Any,
    vector: np.ndarray,
    at: int,
    each: int,
    reference: Reference,
    forms: np.ndarray,
) -> bool:
    """The inverse of `_read`; false if the reference does not allow the object."""
    x, y, a = vector[index(at)], vector[index(at + 1)], vector[index(at + 2)]
    if each > 3:
        b, angle = vector[index(at + 3)], vector[index(at + 4)]
        angle -= 2 * math.pi * np.floor(angle / (2 * math.pi))
        allowed = reference.allows(move.kind, a, b)
    else:
        b, angle, allowed = a, 0.0, reference.allows_radius(move.kind, a)
    if not allowed:
        return False
    write_body(row, make_body(x, y, a, b, angle, move.kind, forms))
    if move.local:
        row.x, row.y = x * row.cos - y * row.sin, x * row.sin + y * row.cos
    return reference.holds(row.x, row.y)


def only_births_and_deaths(kernels: Sequence[Kernel]) -> bool:
    """Whether the one kernel is a birth from a box, and its death."""
    first, *others = kernels
    sizes = first.view0.objects, first.view1.objects, first.variate1.dimension
    return not others and sizes == (0, 1, 0) and isinstance(first.transform, DiagonalAffine)


def proposer_of(kernels: Sequence[Kernel], shapes: Sequence[Shape]) -> Proposer:
    if not kernels:
        raise InputError("A chain needs at least one kernel.")
    shares = np.array([k.weight * q for k in kernels for q in (k.forward, 1 - k.forward)])
    entries = np.maximum(1, np.round(SELECTION_SIZE * shares / shares.sum())).astype(int)
    moves = np.array([move for kernel in kernels for move in _moves(kernel, shapes)], dtype=MOVE)
    moves["selection_ratio"] = entries[np.arange(len(moves)) ^ 1] / entries
    views, variates, transforms = ((), (), ()) if only_births_and_deaths(kernels) else _BUILT_IN
    return Proposer(
        moves,
        np.repeat(np.arange(len(moves), dtype=np.int16), entries),
        DispatchTable([view for k in kernels for view in (k.view0, k.view1)], views),
        DispatchTable([each for k in kernels for each in (k.variate0, k.variate1)], variates),
        DispatchTable([kernel.transform for kernel in kernels], transforms),
        *np.zeros((2, moves["dimension"].max())),
    )


def _moves(kernel: Kernel, shapes: Sequence[Shape]) -> list[tuple[Any, ...]]:
    moves = []
    for view, variate in (kernel.view0, kernel.variate0), (kernel.view1, kernel.variate1):
        if not (0 <= view.kind < len(shapes) and 0 <= view.objects <= MOST_CHANGED):
            raise InputError(f"{view} must pick 0 to {MOST_CHANGED} objects of a shape in use.")
        each = shapes[view.kind].dimension
        dimension = view.objects * each + variate.dimension
        moves.append((view.objects, view.kind, view.local, each, dimension, 1.0))
    before, after = moves[0][4], moves[1][4]
    if not before == after == getattr(kernel.transform, "dimension", after):
        raise InputError(
            f"{kernel.name} maps {before} numbers to {after}: both sides, and the transform, "
            "need the same dimension."
        )
    return moves
