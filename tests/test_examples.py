import importlib
from pathlib import Path

import numpy as np
import pytest
import shapely
from scipy import stats


@pytest.fixture
def run(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return lambda name: importlib.import_module(name).main()


def test_own_energy_gathers_the_discs(run):
    discs = run("own_energy")
    assert len(discs) > 50
    assert np.hypot(discs.x - 50, discs.y - 50).max() < 31


def test_own_shape_packs_without_overlap(run):
    polygons = run("own_shape").polygons()
    assert len(polygons) > 30
    assert set(shapely.get_num_coordinates(polygons)) == {7}
    assert shapely.union_all(polygons).area == pytest.approx(shapely.area(polygons).sum(), rel=1e-3)


def test_own_transform_keeps_the_radii_uniform(run):
    assert stats.kstest(run("own_transform").a, stats.uniform(1, 8).cdf).pvalue > 1e-3


def test_own_rule_never_goes_uphill(run):
    energies = run("own_rule").trace["energy"]
    assert (np.diff(energies) <= 0).all()
    assert energies[-1] < -50


def test_own_detector_finds_the_discs(run):
    table = run("own_detector").table
    assert len(table) == 6 and table["equivalent_diameter_area"].between(19, 21).all()
