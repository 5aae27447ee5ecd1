import math
import random

import numpy as np
import pytest

from energies.scene import Scene
from mpp.core.errors import InputError
from mpp.model.expression import evaluate
from mpp.model.vocabulary import EnergyFunctions

NAMES = {"cost": 250.0, "radius": 4.0}
FUNCTIONS = EnergyFunctions(Scene.of(np.random.default_rng(0).random((12, 16))))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("cost - 2 * radius ** 2", 218),
        ("-7 % 3 + 1 / 4", 2.25),
        ("max(0.8, 0.08 * radius)", 0.8),
        ("  1 +  # a comment\n    2\n  - 4", -1),
    ],
)
def test_arithmetic(text, value):
    assert evaluate(text, NAMES, FUNCTIONS) == value


def test_terms_are_those_of_python():
    from energies import intersection_area

    assert evaluate("cost - intersection_area()", NAMES, FUNCTIONS) == 250 - intersection_area()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cots - 1", "Did you mean 'cost'"),
        ("flx()", "Did you mean 'flux'"),
        ("flux(sgima=1)", "Did you mean 'sigma'"),
        ("flux(sigma=1, sigma=2)", "twice"),
        ("area(1, 2)", "too many"),
        ("area() + overlap_ratio()", "cannot be combined"),
        ("cost -", "cannot read"),
        ("1 / 0", "cannot compute"),
        ("9 ** 9 ** 9", "cannot compute"),
        ("1e999", "not a finite"),
        ("'a' * 9", "no arithmetic"),
        ("__import__('os')", "unknown function"),
        ("cost.real", "not allowed"),
        ("[x for x in (1,)]", "not allowed"),
        ("(" * 10_000 + "1" + ")" * 10_000, "limit"),
        ("(" * 1000 + "1" + ")" * 1000, "nested"),
        ("-" * 3900 + "1", "nested"),
        ("1+" * 1900 + "1", "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text, NAMES, FUNCTIONS)


def test_any_text_gives_a_value_or_one_clear_line():
    words = "cost radius area flux min aspect_prior strauss overlap_ratio sigma= 'a' True None"
    atoms = [*words.split(), "0", "1", "2.5", "1e308", "area()", "overlap_ratio()", "1j", "(1, 2)"]
    glue = [*"+-*/%(),", "**", "()", "(1)", " ", "\n", "\0", "é", "[", "]", ":=", ".", "#", "\\"]
    generator, values = random.Random(0), 0
    for _ in range(5000):
        pieces = [
            generator.choice(glue if k % 2 else atoms) for k in range(generator.randint(1, 7))
        ]
        try:
            value = evaluate("".join(pieces), NAMES, FUNCTIONS)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert not isinstance(value, float) or math.isfinite(value)
            values += 1
    assert values > 500
