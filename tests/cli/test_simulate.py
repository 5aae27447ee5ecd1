import json
import math

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from mpp.cli import main
from scipy import stats
from scipy.spatial.distance import pdist

import mpp
from mpp.core.errors import InputError


def test_packed_discs_do_not_overlap():
    discs = mpp.simulate(preset="packing", settings={"steps": 200_000}).objects
    gaps = pdist(discs.rows[:, :2]) - (discs.a[:, None] + discs.a)[np.triu_indices(len(discs), 1)]
    assert len(discs) > 200 and gaps.min() > -0.005


def test_replicates_at_a_fixed_temperature_follow_the_law(tmp_path):
    """With no repulsion the count is Poisson, with the mean 3 exp(gain / T)."""
    line = "simulate --preset packing --set repulsion=0 --set mean=3 --temperature 2 --steps 2000"
    more = ["--seeds", "150", "--format", "", "--json", "-o", str(tmp_path)]
    run = CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)
    total = sum(json.loads(line)["count"] for line in run.stdout.splitlines())
    low, high = stats.poisson(150 * 3 * math.exp(1 / 2)).interval(0.999)
    assert low < total < high
    assert len((tmp_path / "objects.csv").read_text().splitlines()) == total + 1


def test_a_uniform_count_is_a_limit():
    settings = {"law": "uniform", "count.range": [2, 5], "steps": 5000}
    assert len(mpp.simulate(preset="packing", settings=settings)) == 5


def test_a_model_that_needs_an_image_is_refused():
    with pytest.raises(InputError, match="reads an image"):
        mpp.simulate(preset="tournaire", settings={"window": [100, 100]})


def test_a_study_gets_a_table_over_seeds_their_traces_and_a_sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = "--preset packing --steps 3e3 --seeds 2 --seed 4"
    for line in (
        f"simulate {common} --set acceptance=barker -o a",
        f"sweep {common} --vary acceptance=metropolis,barker",
        "show a --plot trace -o traces.png",
    ):
        assert CliRunner().invoke(main, line, catch_exceptions=False).exit_code == 0
    figures, swept = ["seed", "count", "energy"], pandas.read_csv("mpp-results/sweep.csv")
    alone = pandas.read_csv("a/summary.csv")[figures].to_numpy()
    assert swept[figures][2:].to_numpy() == pytest.approx(alone)
    assert swept[figures][:2].to_numpy() != pytest.approx(alone)
    assert len(list(tmp_path.glob("mpp-results/sweep-runs/*.json"))) == 4
    assert "no image" in CliRunner().invoke(main, "sweep --vary cost=1,2").output
