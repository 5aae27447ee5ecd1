"""Drawn outlines, doubts, adjustments, and edits that are carried to another model."""

import numpy as np
import pytest
import samples
import scenes
import shapely
import tifffile

import mpp
from mpp.editing import doubts, drawing, edits
from mpp.editing.carrying import carried
from mpp.editing.reopen import Reopened
from mpp.selection.confidence import with_confidence

OPTIONS = {"diameter": 20, "polarity": "bright"}
ALL = shapely.box(-0.5, -0.5, 399.5, 199.5)
CENTRES = scenes.lattice((200, 400), 40, 4)
MISSED = [6, 8, 17, 34, 45]


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "confidence"])
def new(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("corrections") / "lattice.tif"
    tifffile.imwrite(path, scenes.discs(CENTRES, (200, 400), noise=40))
    return mpp.detect(path, confidence=request.param, **OPTIONS)


@pytest.fixture(scope="module")
def result(new):
    """As if the search had missed some objects, so that no test depends on the weights."""
    shapes = edits.pool_of(new).candidates.shapes[new.ids - 1]
    lost = shapely.intersects(shapes.polygons(), shapely.multipoints(CENTRES[MISSED]))
    plain = mpp.Result.found(new.source, shapes[~lost], model=new.model)
    maps = Reopened(plain).maps
    return with_confidence(plain, maps, maps.model, shapes[lost]) if new.pool else plain


@pytest.fixture(scope="module")
def misses(result):
    return doubts.Misses(Reopened(result))


def stored(result, folder):
    result.save(folder / "saved.mpp.json")
    return (folder / "saved.mpp.json").read_bytes()


def at(result, x, y):
    polygons = result.geometries()
    return polygons[shapely.intersects_xy(polygons, x, y)]


def square(x, y, half):
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half + (x, y)


def test_a_drawn_outline_replaces_the_object_under_it(result):
    x, y = CENTRES[0].round()
    drawn = drawing.draw(result, square(x, y, 9))
    [outline] = at(drawn, x, y)
    assert len(drawn) == len(result) and outline.equals(shapely.Polygon(square(x, y, 9)))
    assert drawn.table.area.iloc[-1] == 18**2 == drawn.table.pixels.iloc[-1]
    assert [edit.action for edit in drawn.pool.edits] == ["forbid", "pin"]


def test_a_split_and_a_join_are_one_step_each_and_undo_to_the_same_bytes(result, tmp_path):
    x, y = CENTRES[0]
    [whole] = at(result, x, y)
    halves = drawing.split(result, np.array([(x, y - 15), (x, y + 15)]))
    areas = [at(halves, x + side, y)[0].area for side in (-4, 4)]
    assert areas == pytest.approx([whole.area / 2] * 2, rel=0.1)
    joined = drawing.join(halves, np.array([(x - 4, y), (x + 4, y)]))
    assert (len(halves), len(joined)) == (len(result) + 1, len(result))
    assert (at(joined, x, y)[0] ^ whole).area < 0.01 * whole.area
    assert len(edits.history(joined)) == 2
    stored(joined, tmp_path)
    back = mpp.load(tmp_path / "saved.mpp.json").undo()
    assert stored(back, tmp_path) == stored(halves, tmp_path)
    assert stored(back.undo(), tmp_path) == stored(result, tmp_path)


def test_a_pin_does_not_bring_back_the_whole_over_its_half(result):
    x, y = CENTRES[0]
    halves = drawing.split(result, np.array([(x, y - 15), (x, y + 15)]))
    [id] = set(result.ids) - set(halves.ids)
    assert id not in halves.forbid(x - 5, y).pin(x - 5, y).ids


def test_any_scribble_gives_a_valid_outline_or_a_reason():
    generator, result = np.random.default_rng(0), samples.result_of(samples.discs_at(scenes.SIX))
    made = 0
    for _ in range(90):
        centre = generator.choice([*scenes.SIX, (0, 0)])
        stroke = centre + generator.normal(
            0, generator.choice([0.3, 15]), (generator.integers(2, 9), 2)
        )
        try:
            result = generator.choice([drawing.draw, drawing.split, drawing.join])(result, stroke)
            made += 1
        except mpp.InputError as error:
            assert str(error).startswith("That ")
    assert made > 25 and shapely.is_valid(result.geometries()).all()
    assert np.isfinite(result.objects.rows).all()
    for _ in range(made):
        result = result.undo()
    assert result.ids.tolist() == [1, 2, 3, 4, 5, 6] and result.pool is None


def test_the_likeliest_misses_are_the_objects_that_were_missed(result, misses):
    found = misses.within(result, ALL)
    scenes.assert_found(found[:5].objects, CENTRES[MISSED])
    decided = doubts.decide(doubts.decide(result, found[:1], True), found[1:2], False)
    assert set(decided.ids) > set(result.ids) and len(decided) == len(result) + 1
    assert np.array_equal(misses.within(decided, ALL).centres[0], found.centres[2])
    assert not misses.within(result.check(), ALL)


def test_the_least_sure_are_the_weakest_that_nobody_has_vouched_for():
    result = samples.result_of(samples.discs_at(scenes.SIX))
    result.scores[:] = 9, 0.1, 8, 0.5, 7, 6
    first, second = doubts.least_sure(result, 2).centres
    assert doubts.least_sure(result, 3).scores.tolist() == [0.1, 0.5, 6]
    assert np.array_equal(doubts.least_sure(result.pin(*first), 1).centres[0], second)
    assert (doubts.chances(result) < doubts.SURE).tolist() == [0, 1, 0, 1, 0, 0]


def test_an_adjustment_is_one_step_and_nobody_s_word(result, misses, tmp_path):
    weakest = doubts.least_sure(result, 1).centres[0]
    start = adjusted = result.pin(*weakest)
    for more in (2, -3, 3, -1000, -2):
        adjusted = doubts.adjust(adjusted, ALL, more, misses)
        assert len(adjusted) == max(len(result) + more, 1) and len(at(adjusted, *weakest))
    assert doubts.adjustment(adjusted, ALL) == -2
    assert [edit.action for edit in adjusted.pool.edits] == ["pin", "adjust"]
    assert adjusted.pool.settled.sum() == 1
    assert stored(doubts.adjust(adjusted, ALL, 0, misses), tmp_path) == stored(start, tmp_path)


@pytest.mark.parametrize("more", [-3, 3])
def test_an_adjustment_outlasts_the_repair_of_its_neighbourhood(result, misses, more):
    adjusted = edited = doubts.adjust(result, ALL, more, misses)
    for x, y in adjusted.pool.candidates.shapes[adjusted.pool.adjusted - 1].centres:
        edited = edited.pin(x, y + (19 if y < 100 else -19))
    assert len(edited) == len(adjusted) + 3 and doubts.adjustment(edited, ALL) == more
    assert len(doubts.adjust(edited, ALL, 0, misses)) == len(result) + 3


def test_edits_are_carried_to_the_objects_of_another_model(result, misses, new, tmp_path):
    region, drawn = shapely.box(200, 0, 400, 80), square(*CENTRES[1].round(), 8)
    old = drawing.draw(result.forbid(*CENTRES[0]).pin(*CENTRES[2]), drawn).check(region)
    both = carried(doubts.adjust(old, ALL, -4, misses), new)

    def outlines(result, place):
        polygons = result.geometries()
        return sorted(
            shapely.to_wkb(polygons[shapely.intersects(shapely.centroid(polygons), place)])
        )

    assert outlines(new, region) != outlines(old, region) == outlines(both, region)
    assert len(at(new, *CENTRES[0])) and not len(at(both, *CENTRES[0]))
    for centre in CENTRES[1:3]:
        assert at(both, *centre).tolist() == at(old, *centre).tolist()
    rest = shapely.box(0, 82, 400, 200)
    assert outlines(both, rest) == outlines(new, rest) != outlines(old, rest)
    stored(both, tmp_path)
    both = mpp.load(tmp_path / "saved.mpp.json")
    assert len(edits.history(both)) == 4
    assert stored(both.undo().undo().undo().undo(), tmp_path) == stored(new, tmp_path)
