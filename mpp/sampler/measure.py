"""The value of a term on given objects, outside any chain."""

import numpy as np

from energies.algebra import Term, as_term
from mpp.core.compiling import compiled
from mpp.shapes.body import body_of
from mpp.shapes.forms import records
from mpp.shapes.objects import Objects


def measure(term: Term, objects: Objects) -> np.ndarray:
    """The value of a unary term for each object."""
    values = np.empty(len(objects))
    _measure(as_term(term), objects.rows, records(objects.forms), values)
    return values


def measure_pairs(term: Term, objects: Objects, pairs: np.ndarray) -> np.ndarray:
    """The value of a binary term for each row (i, j) of `pairs`."""
    values, pairs = np.empty(len(pairs)), np.ascontiguousarray(pairs, dtype=np.int64)
    _measure_pairs(as_term(term), objects.rows, records(objects.forms), pairs, values)
    return values


@compiled
def _measure(term: Term, rows: np.ndarray, forms: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(rows)):
        values[i] = term.unary(body_of(rows, i, forms))


@compiled
def _measure_pairs(
    term: Term, rows: np.ndarray, forms: np.ndarray, pairs: np.ndarray, values: np.ndarray
) -> None:
    for k in range(len(pairs)):
        first, second = body_of(rows, pairs[k, 0], forms), body_of(rows, pairs[k, 1], forms)
        values[k] = term.binary(first, second)
