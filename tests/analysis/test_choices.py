"""One result under filters, classes, rings and parents."""

import json

import numpy as np
import pytest
import scenes
from samples import discs_at, geotiff, result_of, tiff
from scipy.ndimage import gaussian_filter
from skimage.color import hed2rgb
from skimage.segmentation import expand_labels

import mpp
from mpp.analysis.spatial import RATE, pair_correlation
from mpp.result import surroundings
from mpp.result.summary import size_statistics

CUT_AND_SMALL = [(3, 100, 10, 10, 0), (200, 100, 4, 4, 0)]


def test_what_is_not_kept_is_hidden_everywhere_but_still_there(tmp_path):
    whole = result_of(
        discs_at(scenes.SIX) + CUT_AND_SMALL, tiff(tmp_path / "a.tif", scenes.discs())
    )
    chosen = mpp.measure(whole, exclude_border=True, keep="area > 99", classes={"left": "x < 100"})
    chosen.save(tmp_path / "a.mpp.json")
    result = mpp.load(tmp_path / "a.mpp.json")
    assert result.table.id.tolist() == [1, 2, 3, 6, 7, 8] and len(result.geometries()) == 6
    assert result.excluded().table.id.tolist() == [4, 5] and len(result.unfiltered()) == 8
    assert np.array_equal(result.labels() + result.excluded().labels(), whole.labels())
    summary = result.summary
    assert (summary["count"], summary["excluded"], summary["count_left"]) == (6, 2, 2)
    assert (summary["percent_left"], summary["d10"]) == pytest.approx((100 / 3, 20))
    result.save(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    classes = [f["properties"].get("classification", {}).get("name") for f in features]
    assert classes == ["left", None, None, None, "left", None]
    methods = json.loads((tmp_path / "a.mpp.json").read_text())["methods"]
    assert "border were excluded" in methods and "area > 99" in methods
    edited = result.forbid(3, 100)
    assert (len(edited), len(edited.excluded()), len(edited.undo().excluded())) == (6, 1, 2)
    assert mpp.measure(result).table.equals(whole.table)
    assert len(result.plot("cumulative").lines) == 1


def test_footprints_are_filtered_whole():
    rows = discs_at([(50, 50), (65, 50), (150, 50)])
    result = mpp.measure(result_of(rows, merge_gap=0.25), keep="area > 400")
    assert len(result) == 1 and result.excluded().table.x.tolist() == pytest.approx([150])


def test_rings_sums_and_backgrounds_agree_with_scikit_image(monkeypatch):
    monkeypatch.setattr(surroundings, "BLOCK", 64)
    random = np.random.default_rng(0)
    centres, image = scenes.lattice((200, 300), 22, 4), random.normal(100, 10, (200, 300))
    mask = np.broadcast_to(np.arange(300) < 280, image.shape)
    result = result_of(discs_at(centres[centres[:, 0] < 275], 6), image, reading={"mask": mask})
    table, labels = mpp.measure(result, ring=3.5).table, result.labels()
    rings = expand_labels(labels, 3.5) * (labels == 0) * mask
    expected = np.array([image[rings == id].mean() for id in table.id])
    # A pixel as near to two objects may go to either.
    assert np.isclose(table.ring_mean, expected).mean() > 0.7
    assert table.ring_mean.tolist() == pytest.approx(expected, abs=0.7)
    sums = [image[(labels == id) & mask].sum() for id in table.id]
    assert table.intensity_sum.tolist() == pytest.approx(sums)
    assert table.background.tolist() == pytest.approx([100] * len(table), abs=6)


def test_a_ring_has_its_width_on_the_ground_and_spares_neighbours():
    rows = [(100, 100, 10, 10, 0), (120, 100, 10, 10, 0)]
    reading, labels = {"pixel_size": "1um,2um"}, result_of(rows).labels()
    rings = expand_labels(labels, 4, spacing=(2, 1))
    image = np.select([labels > 0, rings > 0], [labels * 600.0, 300], 100)
    table = mpp.measure(result_of(rows, image, reading=reading), ring="4um").table
    assert table.ring_ratio.tolist() == [2, 4] and table.background.tolist() == [100, 100]


def test_an_edit_renews_the_rings_around_it():
    image = np.random.default_rng(0).normal(100, 30, (200, 300))
    result = result_of(discs_at([(50, 50), (74, 50), (200, 150)]), image)
    edited = mpp.measure(result, ring=8).forbid(74, 50).table
    assert edited.equals(mpp.measure(result.forbid(74, 50), ring=8).table)
    assert edited.ring_mean[0] != mpp.measure(result, ring=8).table.ring_mean[0]


def test_stains_are_measured_once_they_are_named():
    labels = result_of(discs_at(scenes.SIX)).labels()
    stains = np.stack([0.1 * (labels > 0), 0 * labels, 0.15 * np.isin(labels, (2, 5))], axis=-1)
    plain = result_of(discs_at(scenes.SIX), (255 * hed2rgb(stains)).round().astype(np.uint8))
    result = mpp.measure(plain, classes="brown=intensity_mean_dab > 0.1")
    assert result.table.id[result.table.brown].tolist() == [2, 5]
    assert result.forbid(150, 50).undo().table.equals(result.table)
    assert mpp.measure(result).table.equals(plain.table)


def test_a_child_has_the_nearest_kept_parent_around_it():
    nuclei = result_of(discs_at([(50, 50), (75, 50), (200, 60), (5, 150)], 20))
    foci = result_of(discs_at([(60, 45), (66, 46), (120, 47), (5, 150)], 2))
    kept = mpp.measure(nuclei, exclude_border=True)
    assert mpp.measure(foci, within=nuclei).table.parent.tolist() == [1, 2, 0, 4]
    assert mpp.measure(foci, within=kept, keep="parent > 0").table.parent.tolist() == [1, 2]


def ragged(seed=1):
    return gaussian_filter(np.random.default_rng(seed).normal(size=(200, 300)), 25) > -0.004


@pytest.mark.parametrize("mask", [None, ragged()], ids=["frame", "ragged"])
def test_weights_make_up_for_the_large_objects_that_the_border_cuts(mask):
    random, kept, true = np.random.default_rng(0), [], []
    for _ in range(80):
        centres = (scenes.lattice((240, 360), 60) + random.uniform(0, 60, 2)) % (360, 240) - 0.5
        centres = centres[(centres < (299.5, 199.5)).all(axis=1)]
        centres = centres if mask is None else centres[mask[*np.rint(centres.T[::-1]).astype(int)]]
        radii = random.choice([4, 20], len(centres))
        rows = np.column_stack([centres, radii, radii, 0 * radii])
        table = mpp.measure(result_of(rows, reading={"mask": mask}), exclude_border=True).table
        kept += [(row.area > 500, row.border_weight) for row in table.itertuples()]
        true += list(radii > 10)
    large, weights = np.transpose(kept)
    assert large.mean() < np.mean(true) - 0.06
    assert np.average(large, weights=weights) == pytest.approx(np.mean(true), abs=0.02)
    assert weights.sum() == pytest.approx(len(true), rel=0.04)


def test_weighted_sizes_are_those_of_so_many_copies():
    sizes = np.random.default_rng(0).lognormal(3, 0.4, 2000)
    weights = 1 + (sizes > 20)
    copied = size_statistics(np.repeat(sizes, weights))
    assert size_statistics(sizes, 1.0 * weights) == pytest.approx(copied, rel=2e-3)
    assert size_statistics(sizes)["d90"] == pytest.approx(np.percentile(sizes, 90))


def test_scattered_points_leave_the_envelope_at_its_rate_and_a_pattern_always():
    random, mask = np.random.default_rng(0), ragged()[::2, ::2]

    def leaves(centres, seed):
        result = result_of(discs_at(centres, 0.5), np.zeros(mask.shape), reading={"mask": mask})
        found = pair_correlation([result], seed)
        return ((found.g < found.low) | (found.g > found.high)).any()

    def scattered(count):
        return random.choice(np.argwhere(mask), count)[:, ::-1] + random.uniform(
            -0.5, 0.5, (count, 2)
        )

    assert 0.2 * RATE < np.mean([leaves(scattered(60), seed) for seed in range(150)]) < 2 * RATE
    assert leaves(np.repeat(scattered(30), 2, axis=0) + random.normal(0, 1, (60, 2)), 0)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"classes": "area > 3"}, "needs a name"),
        ({"classes": "area>=3"}, "needs a name"),
        ({"classes": "Area=x > 3"}, "is taken"),
        ({"classes": ["a=x > 3", "A=x < 3"]}, "Two classes"),
        ({"keep": "ring_ratio > 2"}, "Add --ring"),
        ({"ring": "2um"}, "Add --pixel-size"),
        ({"ring": 0}, "no width"),
        ({"ring": 9999}, "from 1 to 500"),
    ],
)
def test_bad_choices_are_explained(choices, message):
    with pytest.raises(mpp.InputError, match=message):
        mpp.measure(result_of(discs_at(scenes.SIX)), **choices)


@pytest.mark.parametrize(("key", "value"), [("crs", 'PROJCRS["oops'), ("transform", [1, 2])])
def test_a_garbled_place_on_the_map_is_refused(tmp_path, key, value):
    path = tmp_path / "a.mpp.json"
    result_of(discs_at(scenes.SIX), geotiff(tmp_path / "a.tif", scenes.discs())).save(path)
    stored = json.loads(path.read_text())
    stored["image"]["scale"][key] = value
    path.write_text(json.dumps(stored))
    with pytest.raises(mpp.InputError, match="cannot be read as a result"):
        mpp.load(path).save(tmp_path / "a.geojson")
