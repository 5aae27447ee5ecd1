import numpy as np
import pytest
import scenes
from scipy.special import expit

import mpp
from mpp.study.fitting.logistic import logistic_fit
from mpp.study.fitting.weights import is_scalable, scaled, unary_weights


def model(unary, binary="0"):
    parameters = {"a": 1, "b": 2, "area": 3, "metre": "1m"}
    return mpp.load_model({"unary": unary, "binary": binary, "parameters": parameters})


@pytest.mark.parametrize(
    ("unary", "binary", "names", "scalable"),
    [
        ("a - b * flux()", "0", "a b", True),
        ("-a + flux() * 2 * b / metre**2", "area * strauss(3)", "a b", True),
        ("a * area() + a * flux() + area * area()", "0", "a area", True),
        ("a - flux(sigma=b)", "0", "a", False),
        ("a + b * flux(sigma=b)", "0", "a", False),
        ("a * b * flux()", "0", "a", True),
        ("a * (1 + b * flux())", "0", "a", True),
        ("2 * (a + b * flux())", "0", "a b", True),
        ("flux() / a + b**2 + metre * area()", "0", "", False),
        ("a - b * flux()", "b * strauss(3)", "a", True),
        ("a - b * flux()", "strauss(3)", "a b", False),
    ],
)
def test_weights_are_the_parameters_in_which_the_energy_is_linear(unary, binary, names, scalable):
    assert list(unary_weights(model(unary, binary))) == names.split()
    assert is_scalable(model(unary, binary)) == scalable


def test_scaling_changes_the_scores_and_not_the_objects():
    start = mpp.load_model(preset="blobs")
    before, after = (mpp.detect(scenes.discs(), each) for each in (start, scaled(start, 10)))
    assert after.objects.rows == pytest.approx(before.objects.rows)
    assert after.scores == pytest.approx(10 * before.scores)


@pytest.fixture
def margins():
    """Pairs whose log-odds are 0.5 * (rest + 2 * first + 4 * second); a third term is silent."""
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((20_000, 4)) * (1, 1, 1, 0)
    won = rng.random(len(terms)) < expit(0.5 * terms @ (1, 2, 4, 0))
    return np.where(won[:, None], terms, -terms)


def test_the_logistic_fit_recovers_the_log_odds(margins):
    weights, factor = logistic_fit(margins, np.ones(len(margins)), np.array([4.0, 2, 7]), 1)
    assert weights == pytest.approx([2, 4, 7], rel=0.1)
    assert factor == pytest.approx(0.5, rel=0.35)


def test_little_freedom_keeps_the_start_and_no_weight_changes_sign(margins):
    few, start = margins[:200], np.array([4.0, -2, 7])
    assert logistic_fit(few, np.ones(200), start, 0.001)[0] == pytest.approx(start, rel=0.01)
    assert logistic_fit(few, np.ones(200), start, 10)[0][1] == pytest.approx(-0.2)
