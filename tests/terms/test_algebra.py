import math
import operator

import numpy as np
import pytest

import mpp
from energies import area, aspect, constant, hard_core, intersection_area, overlap_ratio, strauss
from mpp.core.errors import InputError
from mpp.sampler.measure import measure
from mpp.shapes.body import body_of
from mpp.shapes.forms import RECTANGLE, records

OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod]
BOXES = mpp.Objects([[0, 0, 3, 2, 0, 0], [4, 1, 2, 1, 0, 0], [90, 0, 1, 1, 0, 0]], (RECTANGLE,))
FIRST, SECOND, FAR = (body_of(BOXES.rows, i, records(BOXES.forms)) for i in range(3))


@pytest.mark.parametrize("combine", OPERATORS)
@pytest.mark.parametrize("number", [7, -2.5, np.float64(5)])
def test_operators_take_a_number_on_either_side(combine, number):
    assert combine(area(), number).unary(FIRST) == combine(24.0, number)
    assert combine(number, area()).unary(FIRST) == combine(number, 24.0)
    assert combine(-area(), aspect()).unary(FIRST) == combine(-24.0, 1.5)
    shared = combine(number, intersection_area() + 1)
    assert shared.binary(FIRST, SECOND) == pytest.approx(combine(number, 3.0))
    assert shared.binary(FIRST, FAR) == shared.far() == combine(number, 1.0)


def test_compiled_arithmetic_is_that_of_python():
    term = (-area() % 5 + 2) * aspect() / (1 - area())
    assert measure(term, BOXES) == pytest.approx([term.unary(b) for b in (FIRST, SECOND, FAR)])


def test_bounds_hold_for_random_expressions():
    rng = np.random.default_rng(0)

    def expression(depth):
        if not depth:
            leaves = [overlap_ratio(), intersection_area(), strauss(5), constant(rng.normal())]
            return leaves[rng.integers(4)] + rng.uniform()
        return OPERATORS[rng.integers(5)](expression(depth - 1), expression(rng.integers(depth)))

    for term in (expression(1 + k % 2) for k in range(500)):
        low, high = term.bounds()
        for value in term.binary(FIRST, SECOND), term.far():
            assert math.isnan(value) or low - 1e-9 <= value <= high + 1e-9


def test_reach_is_that_of_the_farthest_term():
    assert (2 * strauss(3) - intersection_area() / (1 + strauss(8))).reach() == 8


def test_a_weight_of_zero_switches_a_hard_term_off():
    assert (hard_core(9) * 0).binary(FIRST, SECOND) == 0


def test_an_infinite_weight_acts_only_where_its_term_does():
    energies = [(math.inf * strauss(reach)).binary(FIRST, SECOND) for reach in (0, 9)]
    assert energies == [0, math.inf]


@pytest.mark.parametrize("combine", OPERATORS)
def test_unary_and_binary_do_not_mix(combine):
    with pytest.raises(InputError, match="cannot be combined"):
        combine(1 + area(), 2 * intersection_area())


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"unary": intersection_area()}, "give it as `binary`"),
        ({"binary": area()}, "give it as `unary`"),
        ({"binary": 1 / intersection_area()}, "far apart"),
        ({"unary": "area"}, "not an energy"),
    ],
)
def test_a_process_refuses_a_term_in_the_wrong_place(terms, message):
    with pytest.raises(InputError, match=message):
        mpp.Process(mpp.Circle(radius=1), (9, 9), mpp.Poisson(1), **terms)
