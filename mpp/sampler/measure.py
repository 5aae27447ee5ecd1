"""A term's values, inside the chain or outside it. Only these two callbacks compile for a term."""

from typing import Any, NamedTuple

import numpy as np

from energies.algebra import Term, as_term
from mpp.core.compiling import compiled, part
from mpp.sampler.dispatch import Callback, DispatchTable, call, invoke
from mpp.sampler.store import ROW, read_body, write_body
from mpp.shapes.body import body_of
from mpp.shapes.forms import Form, records
from mpp.shapes.objects import Objects

_ROW = np.zeros(1, ROW)[0]


def measure(term: Term, objects: Objects) -> np.ndarray:
    """The value of a unary term for each object."""
    each = np.arange(len(objects)).repeat(2).reshape(-1, 2)
    return _values(unary_callback(as_term(term), objects.forms), objects, each)


def measure_pairs(term: Term, objects: Objects, pairs: np.ndarray) -> np.ndarray:
    """The value of a binary term for each row (i, j) of `pairs`."""
    pairs = np.array(pairs, np.int64, order="C").reshape(-1, 2)
    return _values(binary_callback(as_term(term), objects.forms), objects, pairs)


def unary_callback(term: Term, forms: tuple[Form, ...]) -> Callback:
    """The term as a function of two ROW records. It ignores the second."""
    return Callback(_unary, _OnRows(term, records(forms)), _ROW, _ROW)


def binary_callback(term: Term, forms: tuple[Form, ...]) -> Callback:
    """The term as a function of two ROW records."""
    return Callback(_binary, _OnRows(term, records(forms)), _ROW, _ROW)


@part
class _OnRows(NamedTuple):
    term: Term
    forms: np.ndarray

    def unary(self, row: Any) -> float:
        return self.term.unary(read_body(row, self.forms))

    def binary(self, first: Any, second: Any) -> float:
        return self.term.binary(read_body(first, self.forms), read_body(second, self.forms))


@compiled
def _unary(term: DispatchTable, row: Any, _: Any) -> float:
    return call(term, 0, "unary", (row,))


@compiled
def _binary(term: DispatchTable, first: Any, second: Any) -> float:
    return call(term, 0, "binary", (first, second))


def _values(term: Callback, objects: Objects, pairs: np.ndarray) -> np.ndarray:
    values, rows = np.empty(len(pairs)), np.empty(len(objects), ROW)
    _measure(term, objects.rows, records(objects.forms), rows, pairs, values)
    return values


@compiled
def _measure(
    term: Callback,
    objects: np.ndarray,
    forms: np.ndarray,
    rows: np.ndarray,
    pairs: np.ndarray,
    values: np.ndarray,
) -> None:
    for i in range(len(rows)):
        write_body(rows[i], body_of(objects, i, forms))
    for k in range(len(pairs)):
        values[k] = invoke(term, (rows[pairs[k, 0]], rows[pairs[k, 1]]))
