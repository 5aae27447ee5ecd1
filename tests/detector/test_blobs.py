"""The presets for blobs, rods and probability maps, on scenes whose objects are known."""

import numpy as np
import pytest
import scenes
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import mpp


def detect(image, preset="blobs", **options):
    return mpp.detect(image, preset=None if "evidence" in options else preset, **options)


def diameters(objects):
    return 2 * np.sqrt(objects.area / np.pi)


@pytest.mark.parametrize("diameter", [6, 20, 40])
def test_discs_are_measured_to_a_fraction_of_a_pixel(diameter):
    centres = scenes.SIX + np.random.default_rng(0).random((6, 2))
    objects = detect(scenes.discs(centres, diameter=diameter), diameter=diameter).objects
    scenes.assert_found(objects, centres, within=0.25)
    assert diameters(objects) == pytest.approx(diameter, abs=0.7)


def test_overlapping_discs_with_no_edge_between_them_are_told_apart():
    centres = np.array([(40, 40), (58, 40), (120, 40), (133, 52), (150, 47), (80, 90), (80, 110)])
    scenes.assert_found(detect(scenes.discs(centres), diameter=20).objects, centres)


def test_uneven_light_hides_nothing():
    across = np.linspace(0, 1, 300)
    picture = scenes.discs(noise=0, dtype=float) * (0.2 + across) + 3000 * across**2
    picture += np.random.default_rng(0).normal(0, 20, picture.shape)
    scenes.assert_found(detect(picture, diameter=20).objects)


def test_discs_as_faint_as_the_noise_of_one_pixel_are_found():
    picture = scenes.discs(value=200, noise=80, dtype=float)
    scenes.assert_found(detect(picture, diameter=20).objects, within=2.5)


def test_a_fivefold_range_of_sizes_needs_no_option():
    sizes = np.array([12, 16, 22, 30, 44, 60])
    rows = [(x, y, size, size, 0) for (x, y), size in zip(scenes.SIX, sizes, strict=True)]
    objects = detect(scenes.ellipses((200, 300), rows)).objects
    scenes.assert_found(objects)
    assert np.sort(diameters(objects)) == pytest.approx(sizes, abs=1)


def test_discs_cut_by_the_border_are_found_whole():
    centres = np.array([(3, 60), (150, 196), (295, 5), (100, 100)])
    objects = detect(scenes.discs(centres), diameter=20).objects
    scenes.assert_found(objects, centres, within=2)


def test_slivers_of_discs_beyond_the_border_are_found():
    centres = np.array([(-14, 60), (150, 213), (100, 100), (200, 80)])
    objects = detect(scenes.discs(centres, diameter=40), diameter=40).objects
    scenes.assert_found(objects, [(0, 60), (150, 199), (100, 100), (200, 80)], within=3)


def test_a_disc_that_another_hides_in_part_is_found():
    front, back = np.array([(100, 100)]), np.array([(126, 100)])
    look = {"diameter": 40, "dtype": float}
    picture = np.maximum(scenes.discs(front, **look), scenes.discs(back, value=700, **look))
    scenes.assert_found(detect(picture, diameter=40).objects, np.vstack([front, back]), within=2)


def test_a_caption_is_no_object():
    caption = Image.new("L", (300, 200))
    ImageDraw.Draw(caption).text((20, 80), "Au 200 nm (a)", 255, font_size=30, stroke_width=1)
    picture = np.maximum(scenes.discs(diameter=12, background=30, value=180), caption)
    assert len(detect(picture, diameter=12, settings={"lettering": 0})) > 6
    scenes.assert_found(detect(picture, diameter=12).objects)


@pytest.mark.parametrize("saturated", [1, 6])
def test_saturated_discs_are_no_caption(saturated):
    glaring = scenes.discs(scenes.SIX[:saturated], value=3000).clip(max=2500)
    scenes.assert_found(detect(np.maximum(scenes.discs(), glaring), diameter=20).objects)


def test_small_discs_that_crowd_the_image_are_not_taken_for_noise():
    centres = scenes.lattice((100, 100), 10)
    picture = scenes.discs(centres, (100, 100), diameter=6)
    scenes.assert_found(detect(picture, diameter=6).objects, centres)


@pytest.mark.parametrize("diameter", [None, 5, 10, 30])
@pytest.mark.parametrize("kind", ["constant", "gaussian", "photons"])
def test_an_empty_field_gives_nothing(kind, diameter):
    generator = np.random.default_rng(1)
    picture = {
        "constant": np.full((256, 256), 7.0),
        "gaussian": generator.normal(100, 5, (256, 256)),
        "photons": generator.poisson(1, (256, 256)),
    }[kind]
    assert len(detect(picture, diameter=diameter)) == 0


def test_an_island_of_data_among_missing_values_is_no_object():
    picture = scenes.discs(dtype=float)
    picture[:, 200:] = np.nan
    down, across = np.indices(picture.shape)
    picture[np.hypot(across - 250, down - 100) < 10] = 100
    picture[np.hypot(across - 100, down - 100) < 10] = np.nan
    scenes.assert_found(detect(picture, diameter=20).objects, scenes.SIX[[0, 1, 3, 4]])


def test_rods_side_by_side_keep_their_length_and_angle():
    picture = np.random.default_rng(0).normal(200, 5, (160, 200))
    for top in (30, 46, 62):
        picture[top : top + 13, 30:90] -= 120
    picture[50:130, 140:154] -= 120
    objects = detect(gaussian_filter(picture, 0.7), preset="rods", diameter=33).objects
    scenes.assert_found(objects, [(59.5, 36), (59.5, 52), (59.5, 68), (146.5, 89.5)], within=1.5)
    assert np.sort(2 * np.maximum(objects.a, objects.b)) == pytest.approx([60, 60, 60, 80], abs=3)


def test_a_probability_map_gives_what_it_believes_and_splits_what_touches():
    likely = np.array([(50, 50), (68, 52), (200, 140)])
    look = {"background": 0, "noise": 0, "dtype": float}
    evidence = scenes.discs(likely, value=0.7, **look) + scenes.discs(
        [(120, 140)], value=0.35, **look
    )
    objects = detect(scenes.discs(), evidence=gaussian_filter(evidence, 1), diameter=20).objects
    scenes.assert_found(objects, likely)
