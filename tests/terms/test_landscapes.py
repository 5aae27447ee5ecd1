"""The presets for surface models, canopies and craters, and the maps behind them."""

import landscapes
import numpy as np
import pytest
import shapely

import mpp
from energies.landscapes import canopy
from energies.landscapes.integral import integral
from energies.landscapes.terrain import height_above_ground, roughness
from energies.scene import Scene
from mpp.core.errors import InputError
from mpp.result.blocks import unions
from mpp.sampler.measure import measure
from mpp.shapes.objects import ELLIPSE, RECTANGLE, Objects
from mpp.shapes.paint import paint
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Drawn, clipped


def compared(result, polygons):
    return compare(result, Drawn(clipped(polygons, result.searched_area())))


def f1(result, discs):
    return pool([compared(result, landscapes.outlines(discs))]).f1


def test_the_integral_is_the_area_that_a_shape_shares_with_a_patch():
    rng = np.random.default_rng(0)
    rows = rng.uniform((0, 0, 3, 3, 0, 0), (60, 50, 15, 15, np.pi, 2), (300, 6))
    rows[:, 5] //= 1
    objects, density = Objects(rows, (ELLIPSE, RECTANGLE)), np.zeros((50, 60))
    density[:30, 20:] = 2  # It reaches two borders, beyond which nothing counts.
    shared = shapely.intersection(objects.polygons(), shapely.box(19.5, -0.5, 59.5, 29.5))
    assert measure(integral(density), objects) / 2 == pytest.approx(shapely.area(shared), abs=4)


def test_a_tilted_plane_is_smooth_at_any_altitude():
    down, across = np.indices((20, 20))
    plane = 4000 + 0.75 * down - 1.5 * across
    assert roughness(Scene.of(plane))[1:-1, 1:-1].max() < 0.001
    plane[10, 10] += 1
    assert roughness(Scene.of(plane))[10, 10] == pytest.approx(np.sqrt(8) / 9, abs=0.001)


def test_a_steep_ridge_is_ground():
    across = np.indices((200, 200))[1]
    heights = height_above_ground(Scene.of(40 * np.exp(-(((across - 100) / 40) ** 2))))
    assert abs(heights).max() < 1.5


@pytest.mark.parametrize(
    ("pixel", "slope", "noise"), [(1, 0.15, 0.03), (0.5, 0.3, 0.03), (1, 0.1, 0.25)]
)
def test_buildings_on_a_wooded_hillside(pixel, slope, noise):
    surface, plans, heights = landscapes.town(pixel, slope, noise)
    surface[: round(10 / pixel)] = np.nan
    result = mpp.detect(surface, preset="buildings", pixel_size=f"{pixel}m")
    comparison = compared(result, shapely.transform(plans, lambda metres: metres / pixel - 0.5))
    true, found = comparison.pairs(0.8)
    assert len(result) == len(true) == len(plans)
    assert result.measurements["height"][found] == pytest.approx(heights[true], abs=1)


def test_a_slit_keeps_two_houses_apart():
    surface = np.zeros((60, 60))
    surface[20:40, 15:27] = surface[20:40, 28:40] = 4
    assert len(mpp.detect(surface, preset="buildings")) == 2


def test_a_roof_goes_on_below_the_eaves_but_a_deck_beside_it_is_none():
    surface = np.zeros((60, 60))
    surface[20:30, 15:35] = np.linspace(3.2, 1.2, 20)
    surface[30:36, 15:21] = 1.3
    (footprint,) = mpp.detect(surface, preset="buildings").geometries()
    assert footprint.bounds == pytest.approx((14.5, 19.5, 34.5, 29.5), abs=1)


def test_a_garage_is_found_but_not_a_van():
    surface = np.zeros((60, 60))
    surface[10:15, 10:15] = surface[40:42, 30:36] = 2.6
    (garage,) = mpp.detect(surface, preset="buildings").geometries()
    assert garage.contains(shapely.Point(12, 12))


def test_most_of_a_hipped_roof_is_found_at_coarse_pixels():
    y, x = 2 * np.indices((40, 40)) - 39.5
    inset = np.minimum(9 - abs(0.8 * x + 0.6 * y), 6 - abs(0.8 * y - 0.6 * x))
    result = mpp.detect((inset > 0) * (3 + 0.5 * inset), preset="buildings", pixel_size="2m")
    assert result.measurements["area"] == pytest.approx([18 * 12], rel=0.33)


def test_rectangles_on_which_a_floating_point_union_fails():
    corners = [
        (10.486607956675964, 175.10657646815446, 5.199110463149374, 179.40110667340753),
        (2.2545853897342916, 175.77575810180724, 7.542082883260882, 171.48122789655417),
        (10.68095039831374, 174.51218914709918, 14.714468362020448, 178.9327853418116),
        (1.8845596959211264, 190.63927577840175, -2.1489582677855807, 186.21867958368932),
        (9.958397067099089, 173.82865206050184, 15.054124157299938, 179.45156348383716),
        (1.1380055956367237, 192.06295587583236, -3.957721494564126, 186.44004445249703),
    ]
    (union,) = unions(shapely.polygons(np.reshape(corners, (3, 4, 2))), np.zeros(3, int), 0.25)
    assert union.is_valid
    assert union.area == pytest.approx(167.2, abs=0.5)


def test_heights_in_another_unit_are_refused_until_it_is_given():
    centimetres = 100 * landscapes.town(noise=0.1)[0]
    with pytest.raises(InputError, match="not to be metres"):
        mpp.detect(centimetres, preset="buildings")
    in_unit = {"eaves": 200, "flatness": 17}
    assert len(mpp.detect(centimetres, preset="buildings", settings=in_unit)) == 5


def test_a_photograph_is_not_taken_for_heights():
    with pytest.raises(InputError, match="surface model"):
        mpp.detect(np.random.default_rng(0).random((60, 60, 3)), preset="buildings")


@pytest.mark.parametrize(
    ("leaves", "ground", "azimuth"),
    [
        pytest.param((70, 130, 50), (200, 180, 150), 40, id="green on sand"),
        pytest.param((170, 110, 60), (90, 170, 70), 200, id="dead on grass"),
        pytest.param((60, 100, 60), (110, 180, 80), 290, id="dark on a greener lawn"),
    ],
)
def test_crowns_of_any_colour_under_any_sun(leaves, ground, azimuth):
    picture, crowns = landscapes.woodland(leaves, ground, azimuth)
    x, y = canopy.sun(Scene(np.moveaxis(picture, -1, 0).astype(np.float32), radius=12))
    assert np.degrees(np.arctan2(y, x)) % 360 == pytest.approx(azimuth, abs=15)
    assert f1(mpp.detect(picture, preset="trees", diameter=24), crowns) > 0.7


@pytest.mark.parametrize("gains", [0.001, 257, (1, 0.87, 0.7), (0.75, 0.87, 1)])
def test_exposure_and_white_balance_change_few_crowns(gains):
    picture, crowns = landscapes.woodland((70, 130, 50), (200, 180, 150), 40)
    changed = picture * np.asarray(gains, float)
    assert f1(mpp.detect(changed, preset="trees", diameter=24), crowns) > 0.7


def test_crowns_in_a_canopy_height_model():
    heights, crowns = landscapes.canopy(count=70)
    assert f1(mpp.detect(heights / 4, preset="trees", pixel_size="0.25m"), crowns) > 0.85


@pytest.mark.parametrize(("azimuth", "elevation"), [(20, 30), (200, 15), (285, 50)])
def test_craters_under_any_sun(azimuth, elevation):
    picture, craters = landscapes.cratered((256, 256), 40, azimuth, elevation, slope=0.03)
    assert f1(mpp.detect(picture, preset="craters"), craters) > 0.9


def test_large_craters_on_rough_ground_are_reached():
    picture, craters = landscapes.cratered((512, 512), 130, 300, 30, 0.1, 0.04, seed=1003)
    true, _ = compared(mpp.detect(picture, preset="craters"), landscapes.outlines(craters)).pairs()
    assert craters[:, 2].argmax() in true


@pytest.mark.parametrize("preset", ["buildings", "trees", "craters"])
def test_bare_ground_holds_nothing(preset):
    noise = np.random.default_rng(0).normal(0.2, 0.05, (200, 300))
    assert [len(mpp.detect(image, preset=preset)) for image in (noise, 0 * noise)] == [0, 0]


def test_a_lawn_holds_no_tree():
    lawn = np.random.default_rng(0).normal((80, 140, 60), 6, (300, 300, 3)).astype(np.uint8)
    assert len(mpp.detect(lawn, preset="trees")) == 0


def test_a_crater_within_a_crater_keeps_all_its_pixels():
    rows = np.array([[50, 50, 40, 40, 0, 0], [60, 55, 5, 5, 0, 0]], float)
    for order in ([0, 1], [1, 0]):
        circles = Objects(rows[order], (mpp.Circle(radius=1).form,))
        labels = paint(circles, np.add(order, 1), (0, 0, 100, 100))
        assert (labels == 2).sum() == pytest.approx(25 * np.pi, abs=10)


def test_the_terms_of_shading_find_craters_without_a_network():
    picture, craters = landscapes.cratered((256, 256), 40, 20, slope=0.03)
    model = {
        "shape": "circle",
        "diameter": "6:160",
        "polarity": "bright",
        "unary": "21 - 20 * bowl_likeness() - 8 * bowl_depth()",
        "binary": "40 * overlap_union(0.1)",
        "births": "bowl_births()",
        "search": {"descent": 100, "steps": 1, "start": 0.01},
    }
    assert f1(mpp.detect(picture, model), craters) > 0.85
