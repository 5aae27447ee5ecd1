from itertools import combinations

import numpy as np
import pytest
import scenes

import mpp
from mpp.core.errors import InputError
from mpp.editing.reopen import maps_of
from mpp.selection import tiles

OPTIONS = {"diameter": 20, "polarity": "bright", "settings": {"spread": [0.5, 1.5]}}


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "WHOLE_SIDE", 0)
    monkeypatch.setattr(tiles, "TILE_SIDE", 320)


@pytest.mark.parametrize("shape", [(64, 70_000), (1536, 1536), (5000, 3100)])
@pytest.mark.parametrize("reach", [50, 700])
def test_cores_cover_the_image_and_a_wave_never_interacts(shape, reach):
    cut = tiles.cut(shape, radius=12, context=72, reach=reach)
    assert sum(tile.core.height * tile.core.width for tile in cut) == shape[0] * shape[1]
    for wave in tiles.waves(cut):
        for one, other in combinations((np.array(tile.window) for tile in wave), 2):
            gaps = np.maximum(one[:2] - other[:2] - other[2:], other[:2] - one[:2] - one[2:])
            assert gaps.max() > reach


@pytest.mark.usefixtures("small_tiles")
def test_seams_neither_double_nor_drop_for_any_number_of_jobs():
    centres = scenes.lattice((640, 640), 20, jitter=0.3) + 9.5
    centres = centres[
        (abs(centres - 320) < 30).any(axis=1) & (abs(centres - 320) < 110).all(axis=1)
    ]
    image = scenes.discs(centres, (640, 640), diameter=18)  # Seams pass through their centres.
    one, two = (mpp.detect(image, jobs=jobs, **OPTIONS) for jobs in (1, 2))
    assert one.run["tiles"] == 4
    scenes.assert_found(one.objects, centres, within=2)
    assert np.array_equal(one.objects.rows, two.objects.rows)


@pytest.mark.usefixtures("small_tiles")
def test_the_energy_counts_pairs_across_seams_once():
    centres = np.array([(x + dx, 40) for x in range(40, 960, 40) for dx in (-8, 8)])
    overlapping = {"settings": OPTIONS["settings"] | {"binary": "10 * overlap_ratio()"}}
    result = mpp.detect(scenes.discs(centres, (80, 960)), **OPTIONS | overlapping)
    maps = maps_of(result)
    pairs = maps.problem(maps.model).process.links(result.shapes.objects)[2].sum()
    assert result.run["tiles"] > 1 and pairs > 0
    assert result.run["energy"] == pytest.approx(pairs - result.scores.sum())


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("depth", [tiles.CLAIM, tiles.OVERLAP])
def test_objects_on_the_edge_of_a_later_tile_are_not_lost(depth):
    edges = 320 - 10 * depth - 0.5, 640 + 10 * depth - 0.5
    centres = [(x + dx, 15 + 26 * k) for x in edges for k, dx in enumerate(np.linspace(-1, 1, 15))]
    scenes.assert_found(mpp.detect(scenes.discs(centres, (400, 960)), **OPTIONS).objects, centres)


@pytest.mark.usefixtures("small_tiles")
def test_tiles_outside_the_mask_cost_no_search():
    mask = np.zeros((200, 1600), bool)
    mask[:, :200] = True
    result = mpp.detect(scenes.discs(shape=mask.shape), mask=mask, confidence=True, **OPTIONS)
    scenes.assert_found(result.objects, scenes.SIX[scenes.SIX[:, 0] < 200])
    assert result.run["tiles"] == 1


@pytest.mark.parametrize("preset", [None, "blobs"])
def test_a_sparse_field_gives_what_a_tight_crop_does(preset):
    centres = scenes.SIX[:3]
    result = mpp.detect(scenes.discs(centres, (2048, 2048)), preset=preset)
    scenes.assert_found(result.objects, centres)


def test_objects_far_out_on_a_strip():
    centres = [(2, 15), (40_000, 16), (69_000, 17)]
    result = mpp.detect(scenes.discs(centres, (32, 70_000)), **OPTIONS)
    scenes.assert_found(result.objects, centres, within=3.5)  # The first is cut.


@pytest.mark.usefixtures("small_tiles")
def test_a_model_that_cannot_be_tiled_is_refused_on_a_large_image(monkeypatch):
    monkeypatch.setattr(tiles, "MAX_TILE_PIXELS", 1000)
    with pytest.raises(InputError, match="must be tiled"):
        mpp.detect(scenes.discs(), diameter=20, settings={"binary": "1 - overlap_ratio()"})


def test_sizes_that_leave_no_room_for_tiles_are_refused():
    with pytest.raises(InputError, match="narrow the range"):
        mpp.detect(np.zeros((6000, 6000), np.uint8), diameter="2:5000", polarity="bright")
