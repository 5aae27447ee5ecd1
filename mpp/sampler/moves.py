"""The built-in kernels."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from energies.births import BirthMap
from energies.lookup import as_field
from mpp.core.errors import InputError, suggest
from mpp.sampler.curved import CircleSplit, Pivot, Split, Suggested
from mpp.sampler.kernels import Kernel
from mpp.sampler.process import Process
from mpp.sampler.transforms import Transform, affine, diagonal_affine, diagonal_linear, linear
from mpp.sampler.variates import NULL, Uniform, raster, step
from mpp.sampler.views import NOTHING, NeighbourView, UniformView
from mpp.shapes.families import Shape

MOVES = {
    "birth": 0.5,
    "guided_birth": 3.0,
    "translate": 1.0,
    "scale": 0.5,
    "rotate": 1.0,
    "edge": 3.0,
    "corner": 1.0,
    "split": 1.0,
    "beside": 0.2,
    "retype": 0.5,
}
SHARPNESS = 12.0  # Half of the steps are under a thirteenth of the longest.
JITTER = 0.12  # Around a suggested half-axis, as a share of it, and around an angle, in radians.
X, Y, A, B, ANGLE = range(5)


def default_kernels(
    process: Process,
    births: Sequence[BirthMap] = (),
    weights: Mapping[str, float] | None = None,
    size: float | None = None,
) -> list[Kernel]:
    """The built-in moves that apply to the process's shapes.

    births   maps that guide births
    weights  by the names of `MOVES`, in place of those; 0 drops a move
    size     the radius of a typical object, which scales the steps
    """
    weights = MOVES | dict(weights or {})
    kernels = []
    for name, weight in weights.items():
        if name not in MOVES:
            raise InputError(f"There is no move {name!r}. {suggest(name, MOVES)}")
        for kind, shape in enumerate(process.shapes if weight else ()):
            make: Callable[[], Iterator[Kernel]]
            make = getattr(_Moves(process, kind, shape, size or shape.size, births), name)
            made = list(make())
            total = sum(kernel.weight for kernel in made)
            kernels += [replace(k, name=name, weight=weight * k.weight / total) for k in made]
    return kernels


@dataclass(frozen=True)
class _Moves:
    """Each method gives the kernels of the move of its name, for one shape."""

    process: Process
    kind: int
    shape: Shape
    size: float
    births: Sequence[BirthMap]

    @property
    def one(self) -> UniformView:
        return UniformView(1, self.kind)

    @property
    def oriented(self) -> bool:
        return self.shape.dimension > 3

    def birth(self) -> Iterator[Kernel]:
        window = self.process.window
        low, high = np.vstack([window[::2], window[1::2], self.shape.box]).T
        yield Kernel(NOTHING, self.one, Uniform(len(low)), NULL, diagonal_affine(high - low, low))

    def guided_birth(self) -> Iterator[Kernel]:
        left, top, right, bottom = self.process.window
        for births in self.births:
            rows, columns = (np.arange(n) * births.cell - 0.5 for n in births.weight.shape)
            weight = births.weight * ((left < columns + births.cell) & (columns < right))
            weight *= ((top < rows + births.cell) & (rows < bottom))[:, None]
            if weight.any():
                where = raster(weight, self.shape.dimension)
                share = max(births.expected, 1.0)
                yield Kernel(NOTHING, self.one, where, NULL, self._suggested(births), share)

    def translate(self) -> Iterator[Kernel]:
        yield self._nudge({X: self.size}, {Y: self.size})

    def scale(self) -> Iterator[Kernel]:
        yield self._nudge(*({axis: self.size} for axis in (A, B)[: 1 + self.oriented]))

    def rotate(self) -> Iterator[Kernel]:
        if self.oriented:
            yield self._nudge({ANGLE: math.pi / 2})

    def edge(self) -> Iterator[Kernel]:
        """One side moves, and the opposite one stays."""
        for centre, axis in (X, A), (Y, B if self.oriented else A):
            for sign in (1, -1):
                yield self._nudge({centre: sign * self.size, axis: self.size}, local=True)

    def corner(self) -> Iterator[Kernel]:
        steps = step(2 * SHARPNESS, 2 * SHARPNESS)
        for u, v in self.shape.form.corners:
            yield Kernel(self.one, self.one, steps, steps, Pivot(u, v, float(self.size)))

    def split(self) -> Iterator[Kernel]:
        pair = NeighbourView(self.size / 2, self.kind)
        if self.oriented:
            for across in (0, 1):
                yield Kernel(self.one, pair, step(2, 24, 48, 24, 48), NULL, Split(across))
        else:
            yield Kernel(self.one, pair, step(2, 1, 1), NULL, CircleSplit(2.0))

    def beside(self) -> Iterator[Kernel]:
        """A near copy of an object is born next to it."""
        n = self.shape.dimension
        spans = [4 * self.size, 4 * self.size, *np.ptp(self.shape.box, axis=1) / 2][:n]
        copy = linear(np.block([[np.eye(n), np.zeros((n, n))], [np.eye(n), np.diag(spans)]]))
        steps = step(1, 1, *[SHARPNESS] * (n - 2))
        yield Kernel(self.one, NeighbourView(float(self.size), self.kind), steps, NULL, copy)

    def retype(self) -> Iterator[Kernel]:
        """An object becomes one of another shape, with the same area."""
        for kind, other in enumerate(self.process.shapes):
            view, scale = UniformView(1, kind), math.sqrt(self.shape.form.area / other.form.area)
            if self.oriented and other.dimension > 3 and kind > self.kind:
                yield Kernel(self.one, view, NULL, NULL, diagonal_linear([1, 1, scale, scale, 1]))
            elif not self.oriented and other.dimension > 3:
                matrix = np.diag([1, 1, scale, -self.size, math.pi])
                matrix[B, A], matrix[A, B] = scale, self.size
                yield Kernel(
                    self.one, view, step(4, 1), NULL, affine(matrix, np.eye(5)[4] * math.pi)
                )

    def _nudge(self, *directions: dict[int, float], local: bool = False) -> Kernel:
        """(θ, w) -> (θ + Σ w[k] directions[k], −w)."""
        n = self.shape.dimension
        matrix = np.diag([1.0] * n + [-1.0] * len(directions))
        for column, direction in zip(itertools.count(n), directions):
            matrix[list(direction), column] = list(direction.values())
        view, steps = UniformView(1, self.kind, local), step(*[SHARPNESS] * len(directions))
        return Kernel(view, view, steps, steps, linear(matrix))

    def _suggested(self, births: BirthMap) -> Transform:
        given = [births.a, births.b, births.angle]
        if not self.oriented:
            given = [None if births.a is None or births.b is None else np.sqrt(births.a * births.b)]
        marks, relative, absolute = [], np.zeros(3), np.zeros(3)
        for k, (mark, (low, high)) in enumerate(zip(given, self.shape.box, strict=True)):
            if mark is None or high - low < JITTER * high:
                mark, absolute[k] = (low + high) / 2, (high - low) / 2
            elif k == 2:
                absolute[k] = JITTER
            else:
                mark, relative[k] = np.clip(mark, max(low, high / 1000), high), JITTER
            marks.append(np.atleast_2d(mark))
        rows, columns = births.weight.shape
        extent = float(columns * births.cell), float(rows * births.cell)
        field = np.ascontiguousarray(as_field(*np.broadcast_arrays(*marks)))
        return Suggested(extent, field, relative, absolute)
