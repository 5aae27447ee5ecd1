"""Transforms, variates, count laws and acceptance rules, each against its definition."""

import math

import chains
import numpy as np
import pytest
from scipy import stats

import mpp
from mpp.core.errors import InputError
from mpp.core.random import Random
from mpp.sampler import transforms, variates
from mpp.sampler.acceptance import RULES
from mpp.sampler.curved import Pivot, wrapped
from mpp.sampler.moves import MOVES
from mpp.sampler.views import NOTHING, UniformView

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(3, 3))


def through(method, source):
    target = np.empty(len(source))
    method(source, target)
    return target


def assert_consistent(transform, point):
    back = through(transform.inverse, through(transform.apply, point))
    assert [wrapped(error) for error in back - point] == pytest.approx(0 * point, abs=1e-6)
    steps = 1e-6 * np.eye(len(point))
    slopes = [
        through(transform.apply, point + h) - through(transform.apply, point - h) for h in steps
    ]
    numerical = abs(np.linalg.det(np.array(slopes) / 2e-6))
    assert transform.abs_jacobian(point) == pytest.approx(numerical, rel=1e-5)


@pytest.mark.parametrize(
    "transform",
    [
        transforms.linear(MATRIX),
        transforms.affine(MATRIX, [1, -2, 3]),
        transforms.diagonal_linear([2, -3, 0.5]),
        transforms.diagonal_affine([2, -3, 0.5], [1, -2, 3]),
    ],
)
def test_linear_transforms(transform):
    assert_consistent(transform, np.array([0.3, -1.2, 2.0]))


@pytest.mark.parametrize("move", MOVES)
def test_each_moves_inverse_and_jacobian_are_the_numerical_ones(move):
    process, random = chains.free_process(chains.ALL, 5), Random.seeded(0)
    for kernel in chains.only(process, **{move: 1}):
        view, drawn = kernel.view0, np.empty(kernel.variate0.dimension)
        for _ in range(5):
            kernel.variate0.draw(random, drawn)
            marks = RNG.uniform(1, 3, view.objects * process.shapes[view.kind].dimension)
            assert_consistent(kernel.transform, np.append(marks, drawn))


def test_a_pivot_keeps_its_corner():
    rows = np.array([[3, 4, 5, 2, 0.6, 0.3, -0.2]] * 2)
    rows[1] = through(Pivot(1.0, -1.0, 2.0).apply, rows[0])
    boxes = mpp.Objects(rows[:, :6] * [1, 1, 1, 1, 1, 0], (mpp.Rectangle.form,))
    before, after = boxes.outlines()
    assert np.isclose(before, after).all(axis=1).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    "variate",
    [
        variates.Uniform(2),
        variates.step(1, 6),
        variates.raster([[0, 1, 2, 0], [4, 0, 1, 3]]),
        variates.raster([1, 3], dimension=2),
        variates.Simplex(2),
        variates.transformed(
            variates.Simplex(2), transforms.affine([[1, -1], [0.5, 1]], [0, -0.5])
        ),
    ],
    ids=lambda variate: type(variate).__name__,
)
def test_draws_follow_the_density(variate):
    random, draws = Random.seeded(1), np.empty((4000, 2))
    for w in draws:
        variate.draw(random, w)
    assert all(variate.density(w) > 0 for w in draws[:200])
    axis = (np.arange(160) + 0.5) / 80 - 1
    density = np.array([[variate.density(np.array([x, y + 1e-3 * x])) for y in axis] for x in axis])
    law = density.reshape(4, 40, 4, 40).sum(axis=(1, 3)).ravel() / 80**2
    assert law.sum() == pytest.approx(1, abs=0.02)
    seen = np.histogram2d(*draws.T, bins=4, range=[(-1, 1)] * 2)[0].ravel() / len(draws)
    assert seen == pytest.approx(law, abs=0.025)


def test_count_laws():
    poisson, uniform, rng = mpp.Poisson(3.5), mpp.UniformCount(2, 5), np.random.default_rng(0)
    assert [poisson.pdf(n) for n in range(9)] == pytest.approx(stats.poisson(3.5).pmf(range(9)))
    assert [uniform.pdf(n) for n in range(7)] == [0, 0, 0.25, 0.25, 0.25, 0.25, 0]
    for law in poisson, uniform:
        for old, new in (2, 5), (5, 3), (4, 4), (5, 6):
            assert law.pdf_ratio(old, new) == pytest.approx(law.pdf(new) / law.pdf(old))
        assert chains.count_pvalue([law.draw(rng) for _ in range(3000)], law) > 1e-3


def deformed(b, q):
    """The paper's clamp: a downhill move gets R and no more."""
    return min(b ** (1 / (1 - q)), 1) if b > 0 else float(q > 1)


def test_the_draws_of_a_step_do_not_depend_on_how_many_came_before():
    def second_step(draws_before):
        random = Random.seeded(5)
        before = [random.uniform() for _ in range(draws_before)]
        peeked = random.peek()
        random.next_step()
        return before, [peeked, random.uniform(), random.uniform()]

    before, draws = second_step(7)
    assert draws == second_step(0)[1]
    assert len({*before, *draws}) == 10


def test_the_draws_of_neighbouring_steps_are_uniform_and_independent():
    random, draws = Random.seeded(0), []
    for _ in range(20_000):
        random.next_step()
        draws += [random.uniform(), random.peek()]
    cells = np.histogramdd(np.reshape(draws, (-1, 4)), bins=4, range=[(0, 1)] * 4)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-3


PROBABILITIES = [
    (mpp.Metropolis(), lambda r, d: r * math.exp(-d)),
    (mpp.Barker(), lambda r, d: r / (r + math.exp(d))),
    (mpp.SzuHartley(), lambda r, d: r / (1 + math.exp(d))),
    (mpp.DueckScheuer(), lambda r, d: d <= math.log(r) + 1),
    (mpp.Tsallis(1.0), lambda r, d: r * math.exp(-max(d, 0))),
    *((mpp.Tsallis(q), lambda r, d, q=q: r * deformed(1 - (1 - q) * d, q)) for q in (0.5, 1.5)),
    *(
        (mpp.FranzHoffmann(q), lambda r, d, q=q: r * deformed(1 - d * (1 - q) / (2 - q), q))
        for q in (0.5, 1.5)
    ),
]


@pytest.mark.parametrize(("rule", "probability"), PROBABILITIES)
def test_a_budget_decides_as_the_rules_formula_does(rule, probability):
    rng = np.random.default_rng(0)
    for u, ratio, d in zip(
        rng.random(3000), rng.lognormal(size=3000), rng.normal(0, 2, 3000), strict=True
    ):
        assert (3 * d <= rule.budget(u, ratio, 3.0)) == (u < probability(ratio, d))


@pytest.mark.parametrize("rule", RULES.values())
def test_no_rule_overflows(rule):
    for u in 2.0**-53, 1 - 2.0**-53:
        for temperature in 1e-300, 1e300:
            assert not any(math.isnan(rule().budget(u, r, temperature)) for r in (1e-200, 1, 1e200))


def test_mistakes_in_a_kernel_are_named():
    process, one = chains.free_process(["circle"], 3), UniformView(1)
    with pytest.raises(InputError, match="invertible"):
        transforms.linear([[1, 2], [2, 4]])
    with pytest.raises(InputError, match=r"Uniform needs the method apply\(self, source, target\)"):
        mpp.Kernel(one, one, variates.NULL, variates.NULL, variates.NULL)
    short = mpp.Kernel(NOTHING, one, variates.Uniform(2), variates.NULL, transforms.linear(MATRIX))
    with pytest.raises(InputError, match="maps 2 numbers to 3"):
        mpp.Sampler(process, [short])
    with pytest.raises(InputError, match="Did you mean 'split'"):
        mpp.default_kernels(process, weights={"spilt": 1})
    with pytest.raises(InputError, match="choose q"):
        mpp.Sampler(process, acceptance=mpp.FranzHoffmann(2))
