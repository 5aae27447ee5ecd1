"""The default model, on scenes whose objects are known."""

import hashlib
import shutil

import numpy as np
import pytest
import scenes
import shapely
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import mpp
from energies import elongation, rivalry, voted_shapes, votes
from energies.learned.network import weights_file
from energies.scene import Scene
from mpp.sampler.acceptance import RULES

SIZE = "equivalent_diameter_area"
QUIET = {"background": 0, "noise": 0, "dtype": float}


def test_sizes_from_5_to_300_pixels_are_found_in_one_image():
    sizes = [5, 5, 8, 12, 20, 35, 60, 110, 300]
    places = [(20 + 45 * k, 25) for k in range(6)] + [(350, 50), (480, 90), (200, 250)]
    rows = [(*place, size, size, 0) for place, size in zip(places, sizes, strict=True)]
    table = mpp.detect(scenes.ellipses((440, 600), rows)).table
    scenes.assert_found(table, places, within=2)
    assert table[SIZE].sort_values().tolist() == pytest.approx(sizes, rel=0.04, abs=0.8)


@pytest.mark.parametrize(("polarity", "rows"), [(None, np.s_[:]), ("dark", np.s_[3:])])
def test_both_polarities_are_found_unless_one_is_named(polarity, rows):
    image = scenes.discs(scenes.SIX[:3], background=1000, value=1500, dtype=float)
    image -= scenes.discs(scenes.SIX[3:], value=500, **QUIET)
    scenes.assert_found(mpp.detect(image, polarity=polarity).table, scenes.SIX[rows])


def test_a_diameter_narrows_the_choice():
    rows = [(x, y, *[70 if y < 100 else 8] * 2, 0) for x, y in scenes.SIX]
    image = scenes.ellipses((200, 300), rows)
    scenes.assert_found(mpp.detect(image, diameter=8).table, scenes.SIX[3:])
    scenes.assert_found(mpp.detect(image, diameter="50:90").table, scenes.SIX[:3])


def test_objects_that_differ_only_in_colour_are_found():
    cover = scenes.discs(value=1, **QUIET)[..., None]
    image = 120 + cover * (60, -60, 0) + np.random.default_rng(0).normal(0, 4, (200, 300, 3))
    scenes.assert_found(mpp.detect(image.astype(np.uint8)).table)


def test_cubes_are_outlined_as_squares():
    fine = Image.new("F", (1200, 800))
    for k, (x, y) in enumerate(scenes.SIX):
        ImageDraw.Draw(fine).regular_polygon((4 * x + 2, 4 * y + 2, 113), 4, 15 * k, 1.0)
    image = gaussian_filter(np.asarray(fine.reduce(4)), 0.7)
    table = mpp.detect(image + np.random.default_rng(0).normal(0, 0.03, image.shape)).table
    scenes.assert_found(table)
    assert table["circularity"].median() == pytest.approx(np.pi / 4, abs=0.03)
    assert table["feret_diameter_min"].tolist() == pytest.approx([40] * 6, abs=1.5)
    assert table["solidity"].min() > 0.97


def test_a_hidden_or_cut_sphere_is_whole_as_a_shape_and_not_as_an_outline():
    y, x = np.indices((160, 240))
    image = np.random.default_rng(0).normal(0.1, 0.02, x.shape)
    centres = [(109.6, 80), (90, 80), (232, 60)]  # The second hides 40 % of the first.
    for (left, top), light in zip(centres, (0.6, 1, 0.8), strict=True):
        far = np.hypot(x - left, y - top) / 20
        image += (light * (0.7 + 0.3 * far**4) - image + 0.1) * np.clip(20.5 - 20 * far, 0, 1)
    whole = mpp.detect(image, shape="circle").table
    scenes.assert_found(whole, centres, within=1.5)
    assert whole[SIZE].tolist() == pytest.approx([40] * 3, rel=0.05)
    assert mpp.detect(image).table["area"].min() == pytest.approx(0.6 * 400 * np.pi, rel=0.1)


def test_outlines_labels_and_the_file_agree(tmp_path):
    result = mpp.detect(scenes.discs([(40, 40), (58, 40), (2, 100), (133, 52)]), confidence=True)
    assert shapely.is_valid(result.geometries()).all()
    areas = np.bincount(result.labels().ravel())[1:]
    assert areas == pytest.approx(result.table["area"], rel=0.04)
    result.save(tmp_path / "a.mpp.json")
    again = mpp.load(tmp_path / "a.mpp.json")
    assert again.table.equals(result.table)
    assert again.forbid(40, 40).undo().table.equals(result.table)


@pytest.mark.parametrize("rule", RULES)
def test_every_acceptance_rule_works(rule):
    scenes.assert_found(mpp.detect(scenes.discs(), settings={"acceptance": rule}).table)


def test_votes_compose_with_other_terms_and_anneal_from_nothing():
    rows = [(x, y, *((20, 20) if y < 100 else (44, 9)), 1) for x, y in scenes.SIX]
    scene = Scene.of(scenes.ellipses((200, 300), rows))
    process = mpp.Process(
        mpp.Ellipse(diameter=(10, 40), aspect=8),
        scene.shape,
        mpp.Poisson(10_000),
        unary=5 - votes(scene) + 30 * elongation(scene, 10),
        binary=100 * rivalry(),
    )
    kernels = mpp.default_kernels(process, voted_shapes(scene))
    run = mpp.anneal(process, steps=50_000, kernels=kernels, schedule=mpp.Geometric(0.1, 0.01))
    scenes.assert_found(run.objects, scenes.SIX[:3], within=2)


def test_settings_of_the_model_without_a_network_mean_something_or_name_it():
    scenes.assert_found(mpp.detect(scenes.discs(), settings={"cost": 5}).table)
    for settings in ({"cost": 200}, {"edge": 30}):
        with pytest.raises(mpp.InputError, match="--preset blobs"):
            mpp.detect(scenes.discs(), settings=settings)


def test_weights_beside_a_model_are_checked(tmp_path):
    weights = shutil.copy(weights_file(None), tmp_path / "mine.onnx")
    own = f'weights = "mine.onnx"\nsha256 = "{hashlib.sha256(weights.read_bytes()).hexdigest()}"'
    text = weights_file(None).with_name("learned.toml").read_text()
    (tmp_path / "mine.toml").write_text(text.replace('weights = "general-1"', own))
    scenes.assert_found(mpp.detect(scenes.discs(), tmp_path / "mine.toml").table)
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(mpp.InputError, match="not the weights"):
        mpp.detect(scenes.discs(), tmp_path / "mine.toml")


def test_the_planes_of_a_stack_share_their_estimates_and_an_empty_one_stays_empty():
    stack = np.stack([scenes.discs(diameter=d) for d in (14, 20, 22)] + [scenes.discs([])])
    results = [mpp.detect(plane) for plane in mpp.open_planes(stack, axes="ZYX")]
    assert list(map(len, results)) == [6, 6, 6, 0]
    assert len({result.model["sizes"]["typical"] for result in results}) == 1
    alone = mpp.detect(stack, axes="ZYX", plane=3)
    assert alone.table.equals(results[2].table)


def test_threads_change_nothing():
    image = scenes.discs(scenes.lattice((800, 800), 60, 15), (800, 800))
    assert mpp.detect(image, jobs=1).table.equals(mpp.detect(image, jobs=2).table)


def test_a_hesitant_model_says_so_even_if_it_finds_nothing():
    image = scenes.discs(scenes.lattice((200, 300), 40))
    assert not mpp.detect(image).doubtful
    assert not mpp.detect(scenes.discs([])).doubtful
    barely, nothing = (mpp.detect(image, settings={"cost": c, "choosy": 0}) for c in (15, 19.9))
    assert barely.doubtful and len(barely) > 0
    assert nothing.doubtful and len(nothing) == 0
