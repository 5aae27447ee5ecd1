import dataclasses
import json

import numpy as np
import pytest
import scenes
import shapely
import tifffile

import mpp
from mpp import load
from mpp.core.errors import InputError
from mpp.shapes.table import ObjectTable

OPTIONS = {"diameter": 20, "polarity": "bright"}
BLANK = 100.0, 95.0


@pytest.fixture(scope="module", params=[True, False], ids=["confidence", "plain"])
def result(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("edits") / "six.tif"
    tifffile.imwrite(path, scenes.discs())
    return mpp.detect(path, confidence=request.param, **OPTIONS)


def stored(result, folder):
    result.save(folder / "saved.mpp.json")
    return (folder / "saved.mpp.json").read_bytes()


def reloaded(result, folder):
    stored(result, folder)
    return load(folder / "saved.mpp.json")


def covering(result, x, y):
    return result.table[shapely.intersects_xy(result.geometries(), x, y)]


def test_a_forbid_removes_its_object_and_leaves_the_other_rows(result):
    edited = result.forbid(*scenes.SIX[0])
    scenes.assert_found(edited.objects, scenes.SIX[1:])
    kept = result.table[result.table.id.isin(edited.ids)].reset_index(drop=True)
    assert edited.table.equals(kept)
    assert len(result) == 6


@pytest.mark.parametrize("region", [(0, 0, 200, 100), (shapely.Point(100, 45).buffer(70),)])
def test_a_forbidden_region_is_emptied(result, region):
    scenes.assert_found(result.forbid(*region).objects, scenes.SIX[2:])


def test_the_later_edit_wins_and_ids_stay(result):
    spot = scenes.SIX[3]
    back = result.forbid(*spot).pin(*spot)
    assert back.ids.tolist() == result.ids.tolist()
    assert covering(back.forbid(*spot), *spot).empty


def test_a_pin_where_nothing_lies_adds_a_shape_once(result):
    pinned = result.pin(*BLANK)
    assert len(pinned) == 7 and len(covering(pinned, *BLANK)) == 1
    again = pinned.forbid(*BLANK).pin(*BLANK)
    assert again.ids.tolist() == pinned.ids.tolist()


@pytest.mark.parametrize("gap", [2, 6, 12])
def test_a_pin_beside_an_object_does_not_take_it_over(gap):
    faint = mpp.detect(scenes.discs(noise=300, dtype=float), **OPTIONS)
    pinned = faint.pin(*scenes.SIX[4] + (10 + gap, 0))
    assert pinned.ids.tolist() == [*faint.ids, len(faint) + 1]


def test_a_pin_fits_an_object_that_the_model_rejects():
    picture = scenes.ellipses((120, 160), [(70.3, 60.6, 30, 18, 0.5)])
    missed = mpp.detect(picture, settings={"cost": 500}, preset="blobs", **OPTIONS)
    assert len(missed) == 0
    [row] = missed.pin(74, 62).table.itertuples()
    assert (row.x, row.y) == pytest.approx((70.3, 60.6), abs=0.7)
    assert (row.length, row.width) == pytest.approx((30, 18), rel=0.08)


def test_a_pin_turns_out_a_rival(result):
    """Pin the disc, having left in its place a shape that covers part of it but not the spot."""
    x, y = scenes.SIX[0]
    rival = result.objects.rows.copy()
    place = np.hypot(result.objects.x - x, result.objects.y - y).argmin()
    rival[place, :4] = x + 5, y, 4, 4
    wrong = dataclasses.replace(
        result,
        shapes=ObjectTable(dataclasses.replace(result.objects, rows=rival), result.scores / 2),
        pool=None,
    )
    scenes.assert_found(wrong.pin(x - 3, y).objects)


def test_without_the_image_a_pin_gets_a_typical_shape(tmp_path, caplog):
    saved = reloaded(mpp.detect(scenes.discs(), **OPTIONS), tmp_path)
    [row] = covering(saved.pin(*BLANK), *BLANK).itertuples()
    assert row.equivalent_diameter_area == pytest.approx(20, abs=1)
    assert "typical size" in caplog.text


def test_undo_restores_the_same_bytes_even_through_files(result, tmp_path):
    states = [result]
    for action, place in [("forbid", scenes.SIX[1]), ("pin", BLANK), ("forbid", (0, 0, 120, 199))]:
        states.append(getattr(reloaded(states[-1], tmp_path), action)(*place))
    undone = states.pop()
    while states:
        undone = reloaded(undone, tmp_path).undo()
        assert stored(undone, tmp_path) == stored(states.pop(), tmp_path)
    with pytest.raises(InputError, match="no edit left"):
        undone.undo()


def test_odds_kept_up_edit_by_edit_equal_those_drawn_afresh():
    start = edited = mpp.detect(scenes.fading(), confidence=True, **OPTIONS)
    rng = np.random.default_rng(0)
    for x, y in rng.permutation(start.pool.candidates.objects.rows[:, :2])[:12]:
        edited = edited.pin(x, y) if rng.random() < 0.5 else edited.forbid(x, y)
    edited = edited.pin(3, 3)
    pool = edited.pool
    afresh = pool.candidates.clusters.tally(np.arange(len(pool.candidates)), pool.clamps)
    assert np.array_equal(pool.marginals.probabilities, afresh.hits / len(afresh.counts))
    assert np.array_equal(pool.marginals.counts, afresh.counts)
    assert not np.array_equal(start.pool.marginals.counts, afresh.counts)
    assert covering(edited, 3, 3).probability.tolist() == [1]
    assert start.forbid(0, 0, 150, 200).count_interval[1] < start.count_interval[1]


def test_a_forbid_takes_a_whole_footprint():
    picture = scenes.discs([(50, 40), (69, 40), (200, 120)])
    merged = mpp.detect(picture, settings={"image.merge": True}, confidence=True, **OPTIONS)
    assert (len(merged), len(merged.objects)) == (2, 3)
    scenes.assert_found(merged.forbid(48, 40).objects, [(200, 120)])


def test_an_edit_that_touches_nothing_says_so(result, caplog):
    assert result.forbid(*BLANK) is result
    assert "No object is shown at 100,95" in caplog.text


@pytest.mark.parametrize("place", [(300, 10), (10, -1), (1, 2, 3), (np.nan, 1), ("a", "b")])
def test_a_place_that_is_not_on_the_image_is_refused(result, place):
    with pytest.raises(InputError):
        result.pin(*place)


@pytest.mark.parametrize(
    "damage", [{"energy": []}, {"first": [99], "second": [1], "link": [1.0]}, {"link": [1.0] * 99}]
)
def test_a_damaged_pool_is_refused(result, tmp_path, damage):
    data = json.loads(stored(result.forbid(*scenes.SIX[0]), tmp_path))
    data["pool"] |= damage
    (tmp_path / "damaged.mpp.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="cannot be read as a result"):
        load(tmp_path / "damaged.mpp.json")


@pytest.mark.parametrize("place", [(), (0, 0, 100, 100), (0, 80, 20, 100)])
def test_a_check_changes_no_object_and_is_kept(result, place, tmp_path):
    checked = reloaded(result.check(*place), tmp_path)
    assert checked.pool.edits[-1].action == "check" and checked.ids.tolist() == result.ids.tolist()
    assert checked.undo().table.equals(result.table)
