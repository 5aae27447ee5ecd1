from dataclasses import replace

import chains
import pytest

import mpp
from energies import hard_core, strauss

CASES = pytest.mark.parametrize(("move", "shapes"), chains.CASES, ids=str)


@CASES
def test_each_move_alone_keeps_the_reference(move, shapes):
    process = chains.free_process(shapes, 8000 // len(shapes))
    assert chains.invariance_pvalue(process, chains.only(process, **{move: 1})) > 1e-3


@CASES
def test_a_small_count_is_poisson_under_each_mix(move, shapes):
    process = chains.free_process(shapes, 3)
    kernels = chains.only(process, **{"birth": 1, move: 2})
    assert chains.counts_pvalue(process, kernels, thinning=400 * len(shapes)) > 1e-3


@pytest.mark.parametrize("rule", [mpp.Metropolis(), mpp.Barker()])
def test_each_shape_follows_its_own_count_law(rule):
    shapes = [chains.SHAPES["circle"], chains.SHAPES["rectangle"]]
    process = mpp.Process(shapes, (7, 7), [mpp.Poisson(2), mpp.UniformCount(2, 6)])
    assert chains.counts_pvalue(process, None, thinning=3000, acceptance=rule) > 1e-3


def test_a_lopsided_forward_share_keeps_the_law():
    process = chains.free_process(["circle"], 3)
    kernels = [replace(kernel, forward=0.85) for kernel in chains.only(process, birth=1)]
    assert chains.counts_pvalue(process, kernels) > 1e-3


@pytest.mark.parametrize("rule", [mpp.Metropolis(), mpp.Barker()])
@pytest.mark.parametrize(("term", "weight"), [(strauss, 0.8), (hard_core, 1)])
def test_gibbs_processes_agree_with_rejection_sampling(term, weight, rule):
    assert chains.gibbs_pvalue(term, weight, 1.5, rule) > 1e-3


@pytest.mark.parametrize("rule", [mpp.Metropolis(), mpp.Barker()])
@pytest.mark.parametrize("temperature", [1.5, 4])
def test_a_unary_energy_is_tempered_and_the_reference_is_not(temperature, rule):
    assert chains.tempered_pvalue(temperature, rule) > 1e-3


def test_a_squared_temperature_is_caught(monkeypatch):
    run = mpp.Sampler.run
    monkeypatch.setattr(mpp.Sampler, "run", lambda self, x, heat: run(self, x, heat**2))
    assert chains.tempered_pvalue(1.5, mpp.Metropolis()) < 1e-6


def test_szu_hartley_is_caught_leaving_the_law():
    process = chains.free_process(["circle"], 3)
    assert chains.counts_pvalue(process, None, acceptance=mpp.SzuHartley()) < 1e-6


def test_a_dropped_jacobian_is_caught():
    process = chains.free_process(["circle", "rectangle"], 4000)
    (kernel,) = chains.only(process, retype=1)
    dropped = replace(kernel, transform=kernel.transform._replace(determinant=1.0))
    assert chains.invariance_pvalue(process, [dropped]) < 1e-6
