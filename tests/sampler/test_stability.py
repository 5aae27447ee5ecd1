import math

import pytest
from click.testing import CliRunner
from mpp.cli import main

import mpp
from energies import overlap_ratio, strauss

STRAUSS = """
format = 1
shape = "circle"
diameter = "0.01:0.02"
window = [1, 1]
unary = "0"
binary = "weight * strauss(0.05)"
parameters = {weight = -1}
count = {mean = 100}
"""


def process(attraction, core=0.0, overlap=0.0, far=0.0, unary=0.0, count=mpp.Poisson(100)):  # noqa: B008
    """One structure of energy, so one compile."""
    binary = far + core * strauss(0.02) + overlap * overlap_ratio() - attraction * strauss(0.05)
    return mpp.Process(mpp.Circle(radius=0.01), mpp.Window(0, 0, 1, 1), count, unary, binary)


@pytest.mark.parametrize("schedule", [mpp.Constant(1), mpp.Geometric(1, 0.1)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"attraction": 1},
        {"attraction": 2, "overlap": 2.5},
        {"attraction": 6, "unary": 2},
        {"attraction": 0, "far": -0.02},
    ],
    ids=str,
)
def test_a_count_that_runs_away_is_refused_early(options, schedule):
    counts = [0]
    with pytest.raises(mpp.InputError, match=r"^The count runs away.*attracts.*hard_core.*$"):
        watch = [lambda run: counts.append(len(run))]
        mpp.anneal(process(**options), steps=10**6, schedule=schedule, observers=watch)
    assert max(counts) < 1000


def test_a_calm_run_of_a_process_with_no_law_is_no_sample():
    with pytest.raises(mpp.InputError, match="no law"):
        mpp.anneal(process(0.05), steps=50_000, schedule=mpp.Constant(1))


@pytest.mark.parametrize("schedule", [mpp.Constant(1), mpp.Geometric(1, 0.1)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"attraction": 1, "core": math.inf},
        {"attraction": 1, "core": 100},
        {"attraction": 1, "count": mpp.UniformCount(0, 400)},
        {"attraction": 0.1, "overlap": 50, "unary": -4},
        {"attraction": 0, "overlap": 50, "unary": -9},
    ],
    ids=str,
)
def test_a_sound_model_may_hold_far_more_than_its_reference(options, schedule):
    assert len(mpp.anneal(process(**options), steps=100_000, schedule=schedule)) > 300


def test_the_command_and_a_sweep_name_the_cause(tmp_path):
    model = tmp_path / "strauss.toml"
    model.write_text(STRAUSS + 'search = {schedule = "constant(1)", steps = 100000}')
    done = CliRunner().invoke(main, ["simulate", "--model", str(model), "-o", str(tmp_path)])
    assert done.exit_code == 1
    assert "The count runs away" in done.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("*.json"))
    attracted, repelled = mpp.sweep([], {"weight": [-1, 1]}, model=model).to_dict("records")
    assert "The count runs away" in attracted["error"]
    assert math.isnan(attracted["count"])
    assert 0 < repelled["count"] < 100
