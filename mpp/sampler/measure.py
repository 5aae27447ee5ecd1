"""The value of a unary term on given objects, outside any process."""

import numpy as np

from energies.algebra import Term, as_term
from energies.compiled import compiled
from mpp.shapes.body import body_of
from mpp.shapes.forms import records
from mpp.shapes.objects import Objects


def measure(term: Term, objects: Objects) -> np.ndarray:
    values = np.empty(len(objects))
    _measure(as_term(term), objects.rows, records(objects.forms), values)
    return values


@compiled
def _measure(term: Term, rows: np.ndarray, forms: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(rows)):
        values[i] = term.unary(body_of(rows, i, forms))
