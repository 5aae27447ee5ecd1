"""The sampler against laws that were solved exactly. vectors.json describes its own fields."""

import inspect
import json
from pathlib import Path

import numba
import numpy as np
import pytest
from laws import pvalue, total_variation

from mpp.core.errors import InputError
from mpp.dynamic import BudgetSpent, Sampler, resampling

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())
MODELS = {case["name"]: case for case in VECTORS["models"]}
COPIES = VECTORS["n_samples"]


class Named:
    """A sampler driven by the vectors' names and operations."""

    def __init__(self, name, copies=COPIES, seed=0):
        self.sampler = Sampler(copies, seed)
        self.variables, self.sizes, self.constraints = {}, {}, {}
        model = MODELS[name]["model"]
        for variable, weights in model["variables"].items():
            self.set_variable(variable, weights)
        for constraint, fields in model["constraints"].items():
            self.set_constraint(constraint, **fields)

    def set_variable(self, id, weights):
        if id in self.variables:
            self.sampler.set_weights(self.variables[id], weights)
        else:
            self.variables[id], self.sizes[id] = self.sampler.add_variables(weights), len(weights)

    def set_constraint(self, id, scope, table):
        if id in self.constraints:
            self.sampler.set_table(self.constraints[id], table)
        else:
            handles = [self.variables[variable] for variable in scope]
            self.constraints[id] = self.sampler.add_constraints(handles, table)

    def remove_variable(self, id):
        self.sampler.remove_variable(self.variables.pop(id))

    def remove_constraint(self, id):
        self.sampler.remove_constraint(self.constraints.pop(id))

    def apply(self, stage):
        for operation in stage.get("ops", []):
            fields = dict(operation)
            getattr(self, fields.pop("op"))(**fields)

    def states(self, order):
        values = self.sampler.sample([self.variables[variable] for variable in order])
        return np.ravel_multi_index(values.T, [self.sizes[variable] for variable in order])


def stages(name):
    return [MODELS[name]["initial"], *MODELS[name]["updates"]]


@pytest.mark.parametrize("name", MODELS)
def test_every_stage_follows_its_law_in_the_expected_rounds(name):
    model = Named(name)
    for stage in stages(name):
        model.apply(stage)
        before = model.sampler.rounds
        states = model.states(stage["order"])
        assert pvalue(states, stage["exact"]) > 1e-3
        assert total_variation(states, stage["exact"]) < stage["tv_max"]
        rounds = (model.sampler.rounds - before) / COPIES
        assert rounds == pytest.approx(stage["mean_rounds"], rel=0.015)


@pytest.mark.parametrize("block", ["ab", "bc", "abc"])
@pytest.mark.parametrize("name", MODELS)
def test_blocks_leave_every_law_unchanged(name, block):
    model = Named(name, seed=1)
    model.sampler.join([model.variables[variable] for variable in block])
    for stage in stages(name):
        model.apply(stage)
        assert pvalue(model.states(stage["order"]), stage["exact"]) > 1e-4


def test_the_natural_variant_is_caught(monkeypatch):
    """With κ = 1 the loop still ends, but at the wrong law: the very one that was predicted."""
    exact_loop = resampling.resample
    natural_loop = _with_kappa_of_one()
    for name in MODELS:
        for index, stage in enumerate(stages(name)):
            if "natural" not in stage:
                continue
            model = Named(name)
            monkeypatch.setattr("mpp.dynamic.sampler.resample", exact_loop)
            for earlier in stages(name)[:index]:
                model.apply(earlier)
                model.sampler.update()
            monkeypatch.setattr("mpp.dynamic.sampler.resample", natural_loop)
            model.apply(stage)
            states = model.states(stage["order"])
            assert pvalue(states, stage["exact"]) < 1e-9
            assert pvalue(states, stage["natural"]["distribution"]) > 1e-4


def _with_kappa_of_one():
    def recompiled(function, **replaced):
        function = inspect.unwrap(function)
        return numba.njit(type(function)(function.__code__, function.__globals__ | replaced))

    touched = recompiled(resampling._touched, log_kappa=numba.njit(lambda *_: 0.0))
    return recompiled(resampling.resample, _touched=touched)


@pytest.mark.parametrize("case", VECTORS["kappa_cases"])
def test_kappa(case):
    model = Named(case["model"], copies=1)
    graph, now = model.sampler._storage.graph, 7
    graph.variables["stamp"][[model.variables[variable] for variable in case["R"]]] = now
    values = np.array([case["X"][variable] for variable in model.variables])
    for name, kappa in case["kappa"].items():
        constraint = graph.constraints[model.constraints[name]]
        found = resampling.log_kappa(graph, constraint, values, np.zeros_like(values), now)
        assert np.exp(found) == pytest.approx(kappa)


def test_an_infeasible_model_never_gives_a_sample():
    model = Named("hard_zeros", copies=10)
    for stage in [*stages("hard_zeros"), MODELS["hard_zeros"]["infeasible_update"]]:
        model.sampler.update()
        model.apply(stage)
    for _ in range(2):
        with pytest.raises(BudgetSpent, match="budget of 100"):
            model.sampler.sample()
    model.sampler.join(list(model.variables.values()))
    with pytest.raises(InputError, match="cannot all hold"):
        model.sampler.sample()


def test_a_spent_budget_biases_nothing():
    """Stop after one round; then resume, or undo. Both must be exact, as must the finished runs."""
    case = VECTORS["budget_case"]
    initial, update = stages(case["model"])[:2]
    model, runs = Named(case["model"], copies=1), 6000
    finished, resumed, undone = [], [], []
    for run in range(runs):
        model.set_variable("b", [1, 1])
        model.sampler.update()
        model.apply(update)
        try:
            model.sampler.update(budget=1)
            outcome = finished
        except BudgetSpent:
            outcome = resumed if run % 2 else undone
        if outcome is undone:
            model.set_variable("b", [1, 1])
        outcome.extend(model.states(update["order"]))
        for variable in "acd":  # Redraw everything, so that the runs are independent.
            model.set_variable(variable, [1, 1])
    assert len(finished) / runs == pytest.approx(case["p_finished"], abs=0.02)
    assert pvalue(finished, update["exact"]) > 1e-3
    assert pvalue(resumed, update["exact"]) > 1e-3
    assert pvalue(undone, initial["exact"]) > 1e-3
    assert (
        pvalue(finished + resumed, case["restore_then_rerun_without_budget"]["distribution"]) < 1e-6
    )


@pytest.mark.parametrize("blocks", [[[0, 1, 2, 3], [4, 5], [6, 7]], [list(range(8))]])
def test_the_pool_follows_its_edits(blocks):
    pool, sampler = VECTORS["pool"], Sampler(COPIES)
    sampler.add_variables([[0, weight] for weight in pool["log_weights"]], log=True)
    for first, second, link in pool["pairs"]:
        sampler.add_constraints([first, second], [[1, 1], [1, link]])
    for block in blocks:
        sampler.join(block)
    for stage in pool["stages"]:
        match stage["edit"]:
            case {"op": "pin", "candidate": candidate}:
                sampler.set_weights(candidate, [0, 1])
            case {"op": "forbid", "candidates": [candidate]}:
                sampler.set_weights(candidate, [1, 0])
            case {"op": "reweight", "candidates": candidates, "log_weights": weights}:
                for candidate, weight in zip(candidates, weights, strict=True):
                    sampler.set_weights(candidate, [0, weight], log=True)
        present, law = sampler.sample(), np.zeros(256)
        law[stage["subsets"]] = stage["exact"]
        states, counts = present @ 2 ** np.arange(8), present.sum(axis=1)
        assert pvalue(states, law) > 1e-3
        assert total_variation(states, law) < stage["tv_max"]
        assert present.mean(axis=0) == pytest.approx(stage["marginals"], abs=0.006)
        assert pvalue(counts, stage["count_distribution"]) > 1e-3
