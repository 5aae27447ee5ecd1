import itertools

import numpy as np
import pytest
from laws import binary_law, pvalue, subsets

from mpp.core.errors import InputError
from mpp.dynamic import BudgetSpent, Sampler, TooWide, grid_edges, hard_core, ising


def masks(sampler):
    values = sampler.sample()
    return values @ 2 ** np.arange(values.shape[1])


def test_ising_matches_brute_force():
    edges, rng = grid_edges(2, 3), np.random.default_rng(0)
    coupling, field = rng.uniform(-0.2, 0.2, len(edges)), rng.uniform(-1, 1, 6)
    spins = 2 * subsets(6) - 1
    law = np.exp(spins[:, edges].prod(axis=2) @ coupling + spins @ field)
    assert pvalue(masks(ising(6, edges, coupling, field, copies=50_000)), law) > 1e-3


def test_hard_core_matches_brute_force():
    edges = grid_edges(2, 3)
    law = binary_law(np.log(np.full(6, 0.4)), edges, np.full(len(edges), -1e9))
    assert pvalue(masks(hard_core(6, edges, 0.4, copies=50_000)), law) > 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_random_models_with_blocks_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    sizes, sampler = rng.integers(1, 4, 6), Sampler(30_000, seed)
    states = np.indices(sizes).reshape(6, -1)
    law = np.ones(states.shape[1])
    for variable, size in enumerate(sizes):
        weights = rng.uniform(0.1, 1, size)
        sampler.add_variables(weights)
        law *= weights[states[variable]]
    for arity in rng.integers(1, 4, 6):
        scope = rng.choice(6, arity, replace=False)
        table = rng.uniform(0.4, 1, sizes[scope])
        sampler.add_constraints(scope, table)
        law *= table[tuple(states[scope])]
    for block in np.split(rng.permutation(6), [rng.integers(7)]):
        sampler.join(block)
    assert pvalue(np.ravel_multi_index(sampler.sample().T, sizes), law) > 1e-4


def test_an_update_draws_only_near_the_change():
    sampler = ising(200 * 200, grid_edges(200, 200), 0.05)
    before, draws = sampler.sample(), []
    for variable in range(0, 40_000, 40):
        sampler.set_weights(variable, [1, 2])
        draws.append(sampler.update())
    assert np.mean(draws) < 3.5
    assert (sampler.sample() != before).sum() < sum(draws)


def test_a_model_that_stalls_is_drawn_in_one_round_as_a_block():
    sampler = hard_core(240, grid_edges(40, 6), fugacity=50)
    with pytest.raises(BudgetSpent, match="blocks"):
        sampler.sample()
    sampler.join(np.arange(240))
    assert sampler.update() == 240
    assert not sampler.sample(grid_edges(40, 6)).all(axis=-1).any()


def test_a_block_that_is_too_wide_names_its_dense_part():
    sampler = hard_core(20, [*itertools.combinations(range(14), 2), (13, 14), (15, 16)], 1.0)
    with pytest.raises(TooWide) as refusal:
        sampler.join(np.arange(20))
    assert refusal.value.variables == list(range(14))
    sampler.join(np.arange(1, 20))


def test_a_named_stream_draws_alike_whatever_else_the_model_holds():
    alone, crowded = Sampler(100), Sampler(100)
    alone.add_variables([1, 1], streams=5)
    crowded.add_variables(np.ones((3, 2)), streams=[9, 5, 0])
    assert (alone.sample(0) == crowded.sample(1)).all()
    assert (alone.sample(0) != crowded.sample(0)).any()


def test_replacing_constraints_for_ever_takes_no_more_table_room():
    sampler = ising(4, [(0, 1)], 0.1)
    constraint, used = 0, sampler._storage.numbers.used
    for _ in range(100):
        sampler.remove_constraint(constraint)
        constraint = sampler.add_constraints([2, 3], np.eye(2))
    assert sampler._storage.numbers.used == used
    assert sampler.sample(2) == sampler.sample(3)


@pytest.mark.parametrize(
    "change",
    [
        lambda sampler: sampler.add_variables([1, -1]),
        lambda sampler: sampler.add_variables([0, 0]),
        lambda sampler: sampler.add_variables([]),
        lambda sampler: sampler.add_variables(1),
        lambda sampler: sampler.set_weights(0, [1, np.nan]),
        lambda sampler: sampler.set_weights(0, [1, np.inf]),
        lambda sampler: sampler.set_weights(0, [1, 1, 1]),
        lambda sampler: sampler.set_weights(-1, [1, 1]),
        lambda sampler: sampler.set_weights(3, [1, 1]),
        lambda sampler: sampler.set_table(0, [1, 1]),
        lambda sampler: sampler.set_table(2, np.eye(2)),
        lambda sampler: sampler.add_constraints([0, 0], np.eye(2)),
        lambda sampler: sampler.add_constraints([0, 3], np.eye(2)),
        lambda sampler: sampler.add_constraints([0, 9], np.eye(2)),
        lambda sampler: sampler.add_constraints([0, 1.5], np.eye(2)),
        lambda sampler: sampler.add_constraints([0, 1], np.eye(3)),
        lambda sampler: sampler.add_constraints([[0, 1], [1, 2]], np.ones((3, 2, 2))),
        lambda sampler: sampler.add_constraints([], 1),
        lambda sampler: sampler.remove_constraint(2),
        lambda sampler: sampler.join([1, 2]),
    ],
)
def test_bad_input_is_refused_before_anything_changes(change):
    sampler = ising(4, grid_edges(1, 4), 0.1, copies=20)
    sampler.join([0, 1])
    sampler.remove_variable(3)
    before = sampler.sample()
    with pytest.raises(InputError):
        change(sampler)
    assert sampler.update() == 0
    assert (sampler.sample() == before).all()
