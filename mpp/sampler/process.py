"""A marked point process: a reference law of objects, and an energy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from energies.algebra import Term, as_term
from mpp.core.errors import InputError
from mpp.core.random import Seed
from mpp.sampler import counts
from mpp.sampler.measure import measure, measure_pairs
from mpp.shapes.families import Shape
from mpp.shapes.objects import Objects


class Window(NamedTuple):
    """Where centres may lie. Objects may stick out of it, and nothing wraps round."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


class Process:
    """The law π(X) exp(−U(X) / T), with U = Σ unary(x) + Σ binary(x, y), each pair once.

    shape   a shape, or several for a mixed process
    window  a Window, or the (height, width) of an image whose first pixel is centred on (0, 0)
    count   the law of the number of objects under π: one for each shape, or one that each follows
    """

    def __init__(
        self,
        shape: Shape | Sequence[Shape],
        window: Window | tuple[int, ...],
        count: counts.Count | Sequence[counts.Count],
        unary: Term | float = 0.0,
        binary: Term | float = 0.0,
    ) -> None:
        self.shapes = (shape,) if isinstance(shape, Shape) else tuple(shape)
        self.forms = tuple(shape.form for shape in self.shapes)
        self.window = _window(window)
        several = type(count) in (list, tuple)
        self.counts = tuple(map(counts.checked, count if several else [count] * len(self.shapes)))
        if not len(self.shapes) == len(self.counts) == len(set(self.forms)) > 0:
            raise InputError("A process needs one or more different shapes, with a count for each.")
        self.unary, self.binary = _term(unary, "unary"), _term(binary, "binary")
        self.far = float(self.binary.far())
        if not math.isfinite(self.far):
            raise InputError(
                f"The binary energy is {self.far} for objects far apart: keep it finite."
            )

    @property
    def reach(self) -> float:
        """The distance between centres beyond which every pair has the energy `far`."""
        return 2 * max(shape.radius for shape in self.shapes) + self.binary.reach()

    @property
    def mean_count(self) -> float:
        return sum(count.mean for count in self.counts)

    def draw(self, seed: Seed | np.random.Generator = 0) -> Objects:
        """The direct sampler: an exact sample of the reference π."""
        generator, rows = np.random.default_rng(seed), []
        for kind, (shape, count) in enumerate(zip(self.shapes, self.counts, strict=True)):
            n = count.draw(generator)
            centres = generator.uniform(self.window[:2], self.window[2:], size=(n, 2))
            rows.append(np.column_stack([centres, shape.draw(generator, n), np.full(n, kind)]))
        return Objects(np.vstack(rows), self.forms)

    def unary_energies(self, objects: Objects) -> np.ndarray:
        return measure(self.unary, objects.among(self.forms))

    def links(self, objects: Objects) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs i < j whose energy is not `far`, and their energy less `far`."""
        pairs = objects.neighbours(self.binary.reach())
        excess = measure_pairs(self.binary, objects.among(self.forms), pairs) - self.far
        return pairs[excess != 0, 0], pairs[excess != 0, 1], excess[excess != 0]

    def energy(self, objects: Objects) -> float:
        """U, summed afresh."""
        pairs = self.links(objects)[2].sum() + self.far * math.comb(len(objects), 2)
        return float(self.unary_energies(objects).sum() + pairs)


def _window(given: Window | tuple[int, ...]) -> Window:
    if len(given) == 2:
        given = Window(-0.5, -0.5, given[1] - 0.5, given[0] - 0.5)
    if len(given) == 4:
        window = Window(*map(float, given))
        if window.left < window.right and 0 < window.area < math.inf:
            return window
    raise InputError(f"window={given} has no area: give (height, width) or a Window.")


def _term(given: Term | float, role: str) -> Term:
    term = as_term(given)
    if term.arity() not in (role, None):
        raise InputError(
            f"A {term.arity()} energy was given as `{role}`: give it as `{term.arity()}`."
        )
    return term
