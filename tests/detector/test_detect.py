import numpy as np
import pytest
import scenes

import mpp
from mpp.annealing.schedules import SCHEDULES
from mpp.core.errors import InputError
from mpp.editing.reopen import maps_of
from mpp.sampler.acceptance import RULES

SCENE = scenes.discs()


def detect(image=SCENE, **options):
    return mpp.detect(image, **{"diameter": 20, "polarity": "bright"} | options)


@pytest.mark.parametrize(("preset", "polarity"), [(None, None), ("blobs", "bright")])
def test_no_option_is_needed(preset, polarity):
    result = mpp.detect(SCENE, preset=preset)
    scenes.assert_found(result.objects)
    assert result.measurements["equivalent_diameter_area"] == pytest.approx(20, abs=1)
    assert result.model.get("polarity") == polarity


def test_the_recorded_model_and_seed_repeat_the_run():
    first = mpp.detect(SCENE, seed=3)
    again, other = (mpp.detect(SCENE, first.model, seed=seed).shapes.objects for seed in (3, 4))
    assert np.array_equal(again.rows, first.shapes.objects.rows)
    assert not np.array_equal(other.rows, first.shapes.objects.rows)


@pytest.mark.parametrize(
    "convert",
    [lambda v: v.astype(np.uint16) * 257, lambda v: v * 1e-6, lambda v: v + np.float32(1e4)],
    ids=["uint16", "tiny", "offset"],
)
def test_the_images_units_change_nothing(convert):
    eight_bits = scenes.discs(background=30, value=200, dtype=np.uint8)
    expected = mpp.detect(eight_bits).objects.rows
    assert len(expected) == 6
    assert np.array_equal(mpp.detect(convert(eight_bits)).objects.rows, expected)


def test_dark_objects_are_the_bright_ones_of_the_negative():
    dark, bright = detect(2000 - SCENE, polarity="dark", preset="blobs"), detect(preset="blobs")
    assert np.array_equal(dark.objects.rows, bright.objects.rows)


@pytest.mark.parametrize("diameter", [None, 8, 20])
@pytest.mark.parametrize(
    "image",
    [SCENE * 0, SCENE * 0 + 7, scenes.discs([]), SCENE * np.nan],
    ids=["blank", "constant", "noise", "void"],
)
def test_empty_fields_have_no_objects(image, diameter):
    assert len(mpp.detect(image, diameter=diameter)) == 0


def test_a_large_object_is_found_in_place_through_shrinking():
    image = scenes.ellipses((200, 300), [(190.3, 80.6, 80, 30, np.radians(30))])
    result = detect(image, diameter=49)
    scenes.assert_found(result.objects, [(190.3, 80.6)], within=0.25)
    assert np.degrees(result.measurements["orientation"]) == pytest.approx(60, abs=2)


def test_circles_stay_round_on_the_ground_with_oblong_pixels():
    image = scenes.ellipses((200, 300), [(x, y, 20, 40, 0) for x, y in scenes.SIX])
    result = detect(image, shape="circle", diameter="40m", pixel_size="2m,1m")
    scenes.assert_found(result.objects)
    assert result.measurements["equivalent_diameter_area"] == pytest.approx(40, abs=1.5)


def test_voids_and_masks_make_no_object_and_hide_those_behind_them():
    left = np.broadcast_to(np.arange(300) < 100, SCENE.shape)
    scenes.assert_found(detect(mask=~left).objects, scenes.SIX[scenes.SIX[:, 0] > 100])
    holed = np.where(scenes.discs([(100, 100)], noise=0) > 500, np.nan, SCENE)
    scenes.assert_found(detect(holed, polarity=None).objects)


def test_each_acceptance_rule_is_an_entry_of_the_model():
    runs = [
        mpp.simulate(preset="packing", settings={"acceptance": r, "steps": 5000}) for r in RULES
    ]
    assert len({result.run["energy"] for result in runs}) == len(RULES)


def test_caching_is_an_entry_of_the_model():
    scenes.assert_found(detect(settings={"cached": False}).objects)


def test_each_schedule_is_an_entry_of_the_model():
    calls = {name: name for name in SCHEDULES} | {"constant": "constant(0.01)"}
    traces = [detect(settings={"schedule": c}).run["trace"]["temperature"] for c in calls.values()]
    assert len(set(map(tuple, traces))) == len(SCHEDULES)


def test_steps_moves_and_stopping_are_entries_of_the_model():
    run = detect(steps=5000, settings={"moves.rotate": 0}).run
    assert run["steps"] == 5000
    assert set(run["acceptance"]) < set(detect(steps=5000).run["acceptance"])
    assert detect(steps=10**12, settings={"seconds": 0.01}).run["steps"] < 10**12


def test_a_mixed_process_tells_discs_from_squares():
    image = scenes.discs(scenes.SIX[:3])
    for x, y in scenes.SIX[3:].astype(int):
        image[y - 9 : y + 10, x - 9 : x + 10] += 900
    objects = detect(image, shape="circle,rectangle", steps=200_000).objects
    scenes.assert_found(objects, within=1.5)
    assert list(objects.names) == list(np.where(objects.y < 100, "circle", "rectangle"))


def test_observers_see_image_pixels_and_change_nothing():
    image, seen = scenes.discs([(150, 100)], diameter=60), []
    watched = detect(image, diameter=60, observers=[seen.append])
    scenes.assert_found(seen[-1].objects, [(150, 100)])
    assert np.array_equal(watched.objects.rows, detect(image, diameter=60).objects.rows)


def test_a_result_leads_back_to_its_energies():
    result = detect(diameter=30)
    maps = maps_of(result)
    process = maps.problem(maps.model).process
    objects = maps.to_scene(result.shapes.objects, maps.whole)
    assert -process.unary_energies(objects) == pytest.approx(result.scores)
    assert process.energy(objects) == pytest.approx(result.run["energy"])


@pytest.mark.parametrize(
    ("diameter", "message"),
    [(0, "omit"), (400, "larger"), (0.5, "too small"), ((40, 10), "backwards"), ("8um", "pixel")],
)
def test_impossible_diameters_are_refused(diameter, message):
    with pytest.raises(InputError, match=message):
        detect(diameter=diameter)


@pytest.mark.parametrize("span", ["3:24", "16:2000"])
def test_a_lopsided_range_finds_what_the_typical_diameter_does(span):
    scenes.assert_found(mpp.detect(scenes.discs(noise=100), diameter=span).objects)
