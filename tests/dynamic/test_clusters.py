import itertools

import numpy as np
import pytest
from laws import binary_law, pvalue, subsets

from mpp.dynamic import clusters
from mpp.dynamic.clusters import Clusters, likeliest
from mpp.dynamic.field import Clamp, Field, symmetric
from mpp.dynamic.gibbs import gibbs

HARD = -1e30


def field_of(weights, links):
    pairs = np.array(list(links), int).reshape(-1, 2)
    matrix = symmetric(len(weights), pairs, np.array(list(links.values()), float))
    return Field(np.arange(len(weights)), np.array(weights, float), matrix)


def law_of(weights, links, clamps=()):
    weights, forced = np.array(weights, float), {}
    for ids, present in clamps:
        forced |= dict.fromkeys(ids, present)
    links = {pair: log for pair, log in links.items() if not all(map(forced.get, pair))}
    law = binary_law(weights, np.array(list(links), int), list(links.values()))
    for candidate, present in forced.items():
        law *= subsets(len(weights))[:, candidate] == present
    return law / law.sum()


def sampled(weights, links, copies, seed=0):
    return Clusters(field_of(weights, links), np.zeros(len(weights), bool), copies, seed)


def assert_follows(tally, law):
    states, copies = subsets(len(tally.hits)), len(tally.counts)
    marginals = np.clip(law @ states, 0, 1)
    error = np.sqrt(marginals * (1 - marginals) / copies)
    assert (abs(tally.hits / copies - marginals) <= 4 * error + 1e-9).all()
    assert pvalue(tally.counts, np.bincount(states.sum(axis=1), law)) > 1e-3


def random_pool(seed, count=12):
    rng = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.combinations(range(count), 2) if rng.random() < 0.2]
    return rng.normal(1, 3, count), {pair: rng.choice([HARD, -3, -0.5, 0.7]) for pair in pairs}


def chained_scene():
    """Eight pairs of rivals, and a weak link between all other candidates: too wide for a block."""
    rng = np.random.default_rng(0)
    links = {pair: rng.uniform(-0.05, 0.02) for pair in itertools.combinations(range(16), 2)}
    return rng.normal(0, 1.5, 16), links | {(first, first + 1): HARD for first in range(0, 16, 2)}


@pytest.mark.parametrize("seed", range(5))
def test_a_small_pool_matches_brute_force_before_and_after_edits(seed):
    weights, links = random_pool(seed)
    rivals = min(links, key=links.get)
    history = [Clamp((3, 4), False), Clamp(rivals, True), Clamp((4,), True)]
    pool = sampled(weights, links, 20_000)
    for edits in range(4):
        tally = pool.tally(np.arange(12), history[:edits])
        assert not tally.approximate.any()
        assert_follows(tally, law_of(weights, links, history[:edits]))


def test_a_chained_scene_is_exact_and_takes_edits_as_updates():
    weights, links = chained_scene()
    history = [Clamp((5,), True), Clamp((0, 8), False), Clamp((4,), True)]
    pool, everything = sampled(weights, links, 20_000), np.arange(16)
    assert_follows(pool.tally(everything), law_of(weights, links))
    sampler = pool._chained[0].sampler
    assert sampler.rounds > 1.5 * 20_000
    for edits in range(1, 4):
        tally = pool.tally(everything, history[:edits])
        assert pool._chained[0].sampler is sampler
        assert not tally.approximate.any()
        assert_follows(tally, law_of(weights, links, history[:edits]))
    replayed = sampled(weights, links, 20_000).tally(everything, history)
    assert (replayed.counts == tally.counts).all()
    assert_follows(pool.tally(everything, history[:1]), law_of(weights, links, history[:1]))


def test_a_dense_cluster_falls_back_alone_and_comes_close():
    rng = np.random.default_rng(0)
    weights = [*rng.normal(4, 1, 15), 0.3]
    links = {pair: rng.choice([HARD, -2]) for pair in itertools.combinations(range(15), 2)}
    for history in [], [Clamp((2,), True), Clamp((3,), False)]:
        tally = sampled(weights, links, 20_000).tally(np.arange(16), history)
        assert tally.approximate.tolist() == [True] * 15 + [False]
        marginals = law_of(weights, links, history) @ subsets(16)
        assert tally.hits / 20_000 == pytest.approx(marginals, abs=0.04)


def test_the_chain_swaps_one_strong_candidate_for_two():
    weights, links = [40, 20, 20.5], {(0, 1): HARD, (0, 2): HARD}
    present = gibbs(field_of(weights, links), np.array([True, False, False]), 5000, 0)
    assert present.mean(axis=0) == pytest.approx(law_of(weights, links) @ subsets(3), abs=0.03)


def test_a_cluster_draws_the_same_alone_as_among_others(monkeypatch):
    monkeypatch.setattr(clusters, "BATCH", 25)
    rng = np.random.default_rng(0)
    links = {tuple(sorted(rng.choice(200, 2, replace=False))): -2.0 for _ in range(90)}
    pool = sampled(rng.normal(size=200), links, 100)
    together, counts = pool.tally(np.arange(200)), 0
    for first in np.unique(pool.labels, return_index=True)[1]:
        members = pool.around([first])
        alone = pool.tally(members)
        assert (alone.hits == together.hits[members]).all()
        counts += alone.counts
    assert (counts == together.counts).all()


def test_an_edit_adds_no_noise_far_along_its_cluster():
    pool = sampled(np.zeros(40), {(i, i + 1): -0.5 for i in range(39)}, 500)
    before, after = (pool.tally(np.arange(40), edits) for edits in ([], [Clamp((20,), False)]))
    changed = np.flatnonzero(before.hits != after.hits)
    assert 20 in changed and abs(changed - 20).max() <= 5


@pytest.mark.parametrize("seed", range(5))
def test_the_likeliest_state_is_the_best_that_leaves_the_rest_alone(seed):
    weights, links = random_pool(seed)
    state = subsets(12)[law_of(weights, links).argmax()] > 0
    clamp = Clamp((int(state.argmax()),), False)
    free, flags = likeliest(field_of(weights, links), [clamp], state, np.array(clamp.ids))
    same = np.delete(subsets(12) == state, free, axis=1).all(axis=1)
    best = subsets(12)[(law_of(weights, links, [clamp]) * same).argmax()]
    assert (flags == best[free]).all()
