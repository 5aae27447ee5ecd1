import itertools
import math
import pickle

import chains
import numpy as np
import pytest

import mpp
from energies import area, intersection_area, strauss
from mpp.core.errors import InputError
from mpp.sampler.acceptance import RULES
from mpp.sampler.sampler import _advance
from mpp.shapes.body import body_of
from mpp.shapes.forms import records


def process_with(far=0.0, overlap=2.0, close=0.3):
    """All shapes at once. One structure of energy, so one compile."""
    return mpp.Process(
        list(chains.SHAPES.values()),
        (20, 30),
        mpp.Poisson(25),
        unary=area() - 4,
        binary=far + overlap * intersection_area() + close * strauss(5),
    )


def brute_force(process, objects):
    bodies = [body_of(objects.rows, i, records(objects.forms)) for i in range(len(objects))]
    pairs = sum(process.binary.binary(*pair) for pair in itertools.combinations(bodies, 2))
    return pairs + sum(map(process.unary.unary, bodies))


def sampled(process, steps=100_000, rule=None, terms=None, **options):
    configuration = mpp.Configuration(process, **options)
    configuration.terms = configuration.terms._replace(**terms or {})
    sampler = mpp.Sampler(process, acceptance=rule or mpp.Metropolis(), seed=3)
    sampler(configuration, 2.0, steps)
    return configuration, sampler.tally


@pytest.mark.parametrize("weights", [(0, 2, 0.3), (0.05, -0.02, 0), (-0.01, 2, -0.02)], ids=str)
def test_cached_plain_and_fresh_energies_agree(weights):
    process = process_with(*weights)
    (cached, tally), (plain, _) = sampled(process), sampled(process, cached=False)
    assert len(cached) > 30
    assert (tally[:, 1] > 0).mean() > 0.9
    assert np.array_equal(cached.objects.rows, plain.objects.rows)
    fresh = brute_force(process, cached.objects)
    for energy in cached.energy, plain.energy, process.energy(cached.objects):
        assert energy == pytest.approx(fresh, abs=1e-9)


@pytest.mark.parametrize("rule", RULES.values())
def test_early_rejection_changes_no_decision(rule):
    process = process_with()
    assert mpp.Configuration(process).terms.repulsive
    early, tally = sampled(process, 30_000, rule())
    full, full_tally = sampled(process, 30_000, rule(), {"repulsive": False})
    assert np.array_equal(early.objects.rows, full.objects.rows)
    assert np.array_equal(tally, full_tally)
    assert 0 < tally[:, 1].sum() < 30_000


def test_the_unrolled_chain_takes_the_steps_of_the_general_one(monkeypatch):
    process = mpp.Process(chains.SHAPES["circle"], (20, 30), mpp.Poisson(99), -1, strauss(2))
    runs = [mpp.anneal(process, steps=50_000, kernels=chains.only(process, birth=1))]
    for module in "sampler", "kernels":
        monkeypatch.setattr(f"mpp.sampler.{module}.only_births_and_deaths", lambda _: False)
    runs.append(mpp.anneal(process, steps=50_000, kernels=chains.only(process, birth=1)))
    assert len(runs[0]) > 50
    assert runs[0].objects.rows == pytest.approx(runs[1].objects.rows)
    assert runs[0].acceptance == runs[1].acceptance


def test_a_new_energy_reuses_the_chain():
    sampled(process_with(), 10)
    chains_compiled = len(_advance._programs)
    sampled(mpp.Process(chains.SHAPES["ellipse"], (9, 9), mpp.Poisson(5), area() / 7), 10)
    assert len(_advance._programs) == chains_compiled


def test_a_pickled_configuration_goes_on_alike():
    original, _ = sampled(process_with(), 5000)
    copy = pickle.loads(pickle.dumps(original))
    assert copy.terms.pair.address != original.terms.pair.address
    for each in original, copy:
        mpp.Sampler(each.process)(each, 2.0, 5000)
    assert np.array_equal(copy.objects.rows, original.objects.rows)


def test_a_crowd_in_one_cell_loses_no_object():
    process = mpp.Process(mpp.Circle(radius=5), (2, 2), mpp.UniformCount(3000, 3000))
    configuration, _ = sampled(process, 400_000)
    assert len(configuration) == configuration.store.grid.filled.sum() == 3000


def test_fixed_objects_act_but_never_change():
    process = process_with()
    fixed = process.draw(1)[::4].mapped(np.eye(2), (10, 0))
    configuration, _ = sampled(process, fixed=fixed)
    both = mpp.Objects.join([fixed, configuration.objects])
    assert np.array_equal(configuration.store.rows["x"][: len(fixed)], fixed.x)
    assert configuration.energy == pytest.approx(process.energy(both) - process.energy(fixed))


def test_one_step_changes_the_configuration_in_place():
    process = process_with()
    configuration, sampler, sizes = mpp.Configuration(process), mpp.Sampler(process), [0]
    for _ in range(300):
        sampler(configuration, 2.0)
        sizes.append(len(configuration))
    assert set(np.diff(sizes)) == {-1, 0, 1}
    assert sampler.tally[:, 0].sum() == 300


def test_a_forbidden_start_is_refused():
    process = process_with(close=math.inf)
    with pytest.raises(InputError, match="forbids"):
        sampled(process, objects=process.draw())
