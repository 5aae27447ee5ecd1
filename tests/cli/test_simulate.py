import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from mpp.cli import main
from scipy import stats
from scipy.spatial.distance import pdist

import mpp
from energies.errors import InputError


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
