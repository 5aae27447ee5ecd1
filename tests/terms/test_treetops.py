"""Trees in models of heights, and what such models hold that is no height."""

import landscapes
import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

import mpp
from mpp.maps.voids import Surface

TOPS = np.mgrid[5.25:60:7, 5.25:60:7].reshape(2, -1).T
HEIGHTS = np.random.default_rng(0).uniform(14, 20, len(TOPS))


def conifers(pixel=0.5):
    """Cones that touch, 60 m across, with pits."""
    y, x = (np.indices((round(60 / pixel),) * 2) + 0.5) * pixel
    out = np.hypot(x[..., None] - TOPS[:, 0], y[..., None] - TOPS[:, 1])
    canopy = ((HEIGHTS - 2.5 * out) * (out < 3.7)).max(axis=2)
    rng = np.random.default_rng(1)
    pits = (rng.random(x.shape) < 0.05) & (out.min(axis=2) > 0.5)
    return np.where(pits, 0, canopy) + rng.normal(0, 0.05, x.shape)


def trees(heights, pixel=0.5, **options):
    return mpp.detect(heights, preset="trees", pixel_size=f"{pixel}m", **options)


def assert_tops(result, pixel=0.5, near=0.3, true=0.25):
    distances, rows = KDTree((result.table[["x", "y"]] + 0.5) * pixel).query(TOPS)
    assert len(result) == len(TOPS) and distances.max() < near
    assert result.measurements["height"][rows] == pytest.approx(HEIGHTS, abs=true)


@pytest.mark.parametrize(
    ("pixel", "near", "true"), [(0.1, 0.2, 0.25), (0.5, 0.1, 0.2), (1, 0.5, 1.1)]
)
def test_a_tree_stands_at_its_apex_and_its_crown_follows_the_canopy(pixel, near, true):
    canopy = conifers(pixel)
    result = trees(canopy, pixel)
    assert_tops(result, pixel, near, true)
    crowns, area = result.geometries(), result.table["area"].sum()
    assert area == pytest.approx((canopy > 2).mean() / 0.95 * 3600, rel=0.08)
    assert shapely.union_all(crowns).area * pixel**2 == pytest.approx(area, rel=0.01)


@pytest.mark.parametrize(("altitude", "slope"), [(12, 0), (900, 0.4)])
def test_the_terrain_is_taken_off(altitude, slope):
    canopy = conifers()
    result = trees(canopy + altitude + slope * np.arange(120) / 2)
    assert_tops(result, true=0.5)
    assert result.table["apex_elevation"].min() > altitude + 14


def test_a_closed_canopy_is_not_taken_for_terrain():
    understorey = np.random.default_rng(2).normal(9, 0.3, (120, 120))
    heights = np.sort(trees(np.maximum(conifers(), understorey)).table["height"])
    assert heights[-len(TOPS) :] == pytest.approx(np.sort(HEIGHTS), abs=0.2)


def test_a_model_with_only_the_terms_for_photographs_still_reads_heights():
    unary = "cost - 3.4 * foliage_contrast() + 5 * foliage_spill() - 4 * round_edges()"
    settings = {"unary": unary, "births": "crown_births()"}
    assert len(trees(conifers(), diameter="6m", settings=settings)) > 0.8 * len(TOPS)


def test_roofs_are_no_trees():
    surface, plans, _ = landscapes.town(0.5)
    table = trees(surface, diameter="10m").table
    x, y = (table[["x", "y"]].to_numpy().T + 0.5) / 2
    assert not shapely.contains_xy(shapely.union_all(plans), x, y).any()
    assert KDTree(np.c_[x, y]).query([(x, 90) for x in range(20, 200, 25)])[0].max() < 3


def test_a_tree_keeps_its_place_through_a_file_and_a_pin(tmp_path):
    result = trees(conifers())
    result.save(tmp_path / "wood.mpp.json")
    assert mpp.load(tmp_path / "wood.mpp.json").table.equals(result.table)
    fewer = trees(conifers(), settings={"cost": 30})
    (pinned,) = fewer.pin(*(2 * TOPS[9] + 0.5)).table.itertuples()
    assert pinned.height == pytest.approx(HEIGHTS[9], abs=0.5) and 20 < pinned.area < 50


@pytest.mark.parametrize("void", [np.nan, -9999, -32768, 32767])
def test_a_strip_without_data_loses_no_tree_and_is_no_height(void):
    canopy = conifers()
    canopy[24] = canopy[:, 52:54] = void
    assert_tops(trees(canopy), near=1.2, true=2)


def spoilt(surface, flaw):
    surface = surface.copy()
    if flaw == "wild":
        surface[[5, 30, 70, 140, 180], [9, 28, 100, 50, 150]] += (9000, 40, -30, -9000, 15)
    elif flaw == "collar":
        surface[:8] = surface[-8:] = surface[:, :8] = 0
    else:
        surface[170:190, 140:170] = flaw
    return surface


@pytest.mark.parametrize(
    ("preset", "altitude", "flaw"),
    [
        *(("buildings", 800, flaw) for flaw in ("wild", "collar", 0, -9999, -32768, -1234.5)),
        ("buildings", 10, 0),
        *(("trees", 800, flaw) for flaw in ("wild", 0, -9999)),
    ],
)
def test_flaws_change_nothing_elsewhere(preset, altitude, flaw):
    surface = landscapes.town()[0] - 800 + altitude
    clean, flawed = (
        mpp.detect(each, preset=preset, pixel_size="1m").table[["x", "y", "height"]].to_numpy()
        for each in (surface, spoilt(surface, flaw))
    )
    assert len(clean) == len(flawed) and KDTree(flawed).query(clean)[0].max() < 0.5


def test_a_void_that_fills_a_whole_sample_is_known():
    town, valid = landscapes.town()[0][None], np.ones((200, 200), bool)
    assert 0 in Surface.of([(town, valid), (0 * town, valid)], 1).voids


def test_a_ground_of_exactly_0_is_no_void():
    surface = np.zeros((200, 200))
    surface[20:180, 20:180] = 9 + np.random.default_rng(0).normal(0, 0.03, (160, 160))
    (height,) = mpp.detect(surface, preset="buildings", pixel_size="0.5m").table["height"]
    assert height == pytest.approx(9, abs=0.1)


@pytest.mark.parametrize("preset", ["buildings", "trees"])
@pytest.mark.parametrize("spread", [1, 40])
def test_loud_noise_holds_nothing(preset, spread):
    noise = np.random.default_rng(0).normal(300, spread, (150, 150))
    assert len(mpp.detect(noise, preset=preset, pixel_size="1m")) == 0
