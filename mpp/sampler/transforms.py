"""Transforms: the bijection of a kernel.

`apply(source, target)` and `inverse(source, target)` overwrite `target`.
`abs_jacobian(source)` is |det| of the derivative of `apply` at `source`.
"""

from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import part
from mpp.core.errors import InputError

Transform = Any


@part
class Affine(NamedTuple):
    """See `affine` and `linear`."""

    matrix: np.ndarray
    inverted: np.ndarray
    offset: np.ndarray
    determinant: float

    @property
    def dimension(self) -> int:
        return len(self.offset)

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        for i in range(len(source)):
            total = self.offset[i]
            for j in range(len(source)):
                total += self.matrix[i, j] * source[j]
            target[i] = total

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        for i in range(len(source)):
            total = 0.0
            for j in range(len(source)):
                total += self.inverted[i, j] * (source[j] - self.offset[j])
            target[i] = total

    def abs_jacobian(self, source: np.ndarray) -> float:
        return abs(self.determinant)


@part
class DiagonalAffine(NamedTuple):
    """See `diagonal_affine` and `diagonal_linear`."""

    factors: np.ndarray
    inverted: np.ndarray
    offset: np.ndarray
    determinant: float

    @property
    def dimension(self) -> int:
        return len(self.offset)

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        for k in range(len(source)):
            target[k] = self.factors[k] * source[k] + self.offset[k]

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        for k in range(len(source)):
            target[k] = (source[k] - self.offset[k]) * self.inverted[k]

    def abs_jacobian(self, source: np.ndarray) -> float:
        return abs(self.determinant)


def affine(matrix: Any, offset: Any) -> Affine:
    """x -> matrix @ x + offset."""
    matrix = np.array(matrix, dtype=float, order="C")
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise InputError(f"A transform needs a square matrix, and got the shape {matrix.shape}.")
    determinant = _invertible(np.linalg.det(matrix))
    return Affine(matrix, np.linalg.inv(matrix), np.zeros(len(matrix)) + offset, determinant)


def linear(matrix: Any) -> Affine:
    """x -> matrix @ x."""
    return affine(matrix, 0.0)


def diagonal_affine(factors: Any, offset: Any) -> DiagonalAffine:
    """x -> factors * x + offset."""
    factors = np.array(factors, dtype=float)
    determinant = _invertible(factors.prod())
    return DiagonalAffine(factors, 1 / factors, np.zeros(len(factors)) + offset, determinant)


def diagonal_linear(factors: Any) -> DiagonalAffine:
    """x -> factors * x."""
    return diagonal_affine(factors, 0.0)


def _invertible(determinant: float) -> float:
    if not 0 < abs(determinant) < np.inf:
        raise InputError(f"A transform must be invertible, but its determinant is {determinant}.")
    return float(determinant)
