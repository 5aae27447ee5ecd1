import logging

import numpy as np
import pytest
import scenes
from laws import binary_law, subsets

import mpp
from mpp import load, pipeline
from mpp.candidates.suppression import suppress
from mpp.core.errors import InputError
from mpp.editing.reopen import maps_of
from mpp.selection import tiles
from mpp.shapes.objects import CIRCLE, ELLIPSE, RECTANGLE, Objects

OPTIONS = {"preset": "blobs", "diameter": 20, "polarity": "bright", "confidence": True}


@pytest.fixture(scope="module")
def picture():
    return scenes.fading()


@pytest.fixture(scope="module")
def result(picture):
    return mpp.detect(picture, **OPTIONS)


def test_confidence_changes_no_object(picture, result):
    plain = mpp.detect(picture, **OPTIONS | {"confidence": False})
    assert result.table.drop(columns=["probability", "approximate"]).equals(plain.table)
    assert plain.count_interval is None
    with pytest.raises(InputError, match="no probabilities"):
        plain.left_out()


def test_faint_objects_are_less_sure_and_some_are_left_out(result):
    table, left_out = result.table, result.left_out(0.05).table
    assert (table.probability[table.x < 100] > 0.95).all()
    assert table.probability.min() < table.probability.median()
    assert len(left_out) and not set(left_out.id) & set(table.id)
    low, high = result.count_interval
    assert low < len(result) < high


def test_probabilities_are_the_marginals_of_the_models_own_energy(result):
    """By brute force over each small cluster, with energies taken afresh from the image."""
    candidates, maps = result.pool.candidates, maps_of(result)
    process = maps.problem(maps.model).process
    temperature, offset = candidates.calibration.temperature, candidates.calibration.offset
    linked = 0
    for first in np.unique(candidates.clusters.labels, return_index=True)[1]:
        if len(members := candidates.clusters.around([first])) <= 12:
            objects = maps.to_scene(candidates.objects[members], maps.whole)
            *ends, links = process.links(objects)
            weights = (offset - process.unary_energies(objects)) / temperature
            law = binary_law(weights, np.column_stack(ends), -links / temperature)
            exact = law @ subsets(len(members))
            assert result.pool.marginals.probabilities[members] == pytest.approx(exact, abs=0.09)
            linked += len(links)
    assert linked


def test_doubling_every_proposal_changes_nothing(picture, result, monkeypatch):
    propose = pipeline.near_misses

    def doubled(problem, found, *rest):
        misses = propose(problem, found, *rest)
        return Objects.join([misses, found, misses])

    monkeypatch.setattr(pipeline, "near_misses", doubled)
    again = mpp.detect(picture, **OPTIONS).pool.marginals
    assert np.array_equal(again.probabilities, result.pool.marginals.probabilities)
    assert np.array_equal(again.counts, result.pool.marginals.counts)


@pytest.mark.parametrize("form", [CIRCLE, ELLIPSE, RECTANGLE])
def test_distinct_shapes_are_those_that_polygons_give(form):
    rng = np.random.default_rng(0)
    rows = rng.uniform((0, 0, 4, 4, 0, 0), (40, 40, 12, 12, 3, 0), (150, 6))
    if form is CIRCLE:
        rows[:, 3] = rows[:, 2]
    objects, energies = Objects(rows, (form,)), rng.normal(size=145)
    polygons, kept = objects.polygons(256), list(range(5))
    for new in np.argsort(energies) + 5:
        shared = [polygons[new].intersection(polygons[old]).area for old in kept]
        if (3 * np.array(shared) < objects.area[new] + objects.area[kept]).all():
            kept.append(new)
    assert (suppress(objects[:5], objects[5:], energies) + 5).tolist() == kept[5:]


def test_seams_neither_double_candidates_nor_depend_on_the_workers(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 200)
    monkeypatch.setattr(tiles, "WHOLE_SIDE", 200)
    shape = 300, 900
    picture = scenes.discs(centres := scenes.lattice(shape, 50, jitter=12), shape)
    one, two = (mpp.detect(picture, jobs=jobs, **OPTIONS) for jobs in (1, 2))
    assert one.run["tiles"] > 1
    scenes.assert_found(one.objects, centres)
    assert one.table.probability.min() > 0.9
    assert one.pool.marginals.counts.mean() == pytest.approx(len(centres), rel=0.05)
    assert np.array_equal(one.pool.marginals.counts, two.pool.marginals.counts)


@pytest.mark.parametrize("diameter", [20, None])
def test_an_empty_field_has_a_count_of_none(diameter, tmp_path):
    empty = mpp.detect(scenes.discs([]), diameter=diameter, confidence=True)
    empty.save(tmp_path / "empty.mpp.json")
    assert load(tmp_path / "empty.mpp.json").count_interval == (0, 0)
    assert "probability" in empty.table


def test_a_model_without_constants_says_that_it_is_uncalibrated(picture, caplog):
    model = mpp.load_model(preset="blobs").to_dict() | {"confidence": {}}
    with caplog.at_level(logging.WARNING, "mpp"):
        result = mpp.detect(picture, model, **OPTIONS | {"preset": None})
    assert "uncalibrated" in caplog.text
    assert result.table.probability.max() > 0.9
