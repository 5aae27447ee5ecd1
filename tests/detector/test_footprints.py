"""Regular outlines, and terraces cut into houses."""

import json

import landscapes
import numpy as np
import pytest
import shapely
import tifffile
from click.testing import CliRunner
from mpp.cli import main
from shapely.affinity import rotate, scale

import mpp
from mpp.result.blocks import cut, regular

ELL = shapely.box(0, 0, 24, 9) | shapely.box(0, 0, 8, 20)
EVEN = [6] * 5


def turns(polygon):
    """The angle in degrees by which the outer ring turns at each corner."""
    edges = np.diff(shapely.get_coordinates(polygon.exterior) @ (1, 1j))
    return abs(np.angle(edges / np.roll(edges, 1), deg=True))


def redrawn(polygon, stretch=((1, 0), (0, 1)), seed=0):
    rng, dense = np.random.default_rng(seed), shapely.segmentize(polygon, 2)
    ragged = shapely.Polygon(rng.normal(shapely.get_coordinates(dense)[:-1], 0.15))
    return regular(np.array([ragged]), 0.25, 1, np.array(stretch))[0]


def houses(surface, pixel=0.5, **settings):
    return mpp.detect(surface, preset="buildings", pixel_size=f"{pixel}m", settings=settings)


def write_parcels(path, polygons):
    """From metres, for pixels of 0.5 m."""
    shapes = shapely.transform(polygons, lambda xy: 2 * xy)
    path.write_text(json.dumps([{"geometry": shape.__geo_interface__} for shape in shapes]))
    return str(path)


def assert_one_for_each(result, plans, pixel=0.5):
    """The row of each plan."""
    found = shapely.transform(result.geometries(), lambda xy: (xy + 0.5) * pixel)
    shared = shapely.area(shapely.intersection(plans[:, None], found))
    iou = shared / shapely.area(shapely.union(plans[:, None], found))
    assert result.table["id"].tolist() == list(range(1, len(plans) + 1))
    assert iou.max(axis=1).min() > 0.8
    return iou.argmax(axis=1)


@pytest.mark.parametrize("angle", [0, 13, 44.5, 71, 120])
def test_a_ragged_ell_gets_its_six_square_corners(angle):
    plan = rotate(ELL, angle)
    outline = redrawn(plan, seed=int(angle))
    assert turns(outline) == pytest.approx([90] * 6, abs=0.2)
    assert outline.hausdorff_distance(plan) < 0.4


def test_a_wing_at_an_angle_keeps_it():
    plan = shapely.box(0, 0, 30, 10) | rotate(shapely.box(22, 0, 55, 10), 30, origin=(25, 5))
    assert redrawn(plan).hausdorff_distance(plan) < 1


def test_corners_are_square_on_the_ground_under_oblong_pixels():
    outline = redrawn(scale(rotate(ELL, 30), 1.25, 0.8), ((1.25, 0), (0, 0.8)))
    assert turns(scale(outline, 0.8, 1.25)) == pytest.approx([90] * 6, abs=0.2)


def test_any_heap_gives_a_valid_outline_and_is_cut_into_houses_that_do_not_overlap():
    rng = np.random.default_rng(0)
    sides = rng.uniform((0, 0, 0.2, 0.2), (12, 12, 14, 14), (600, 4))
    boxes = [rotate(shapely.box(x, y, x + a, y + b), rng.normal(0, 20)) for x, y, a, b in sides]
    heaps = shapely.geometrycollections(boxes, indices=np.sort(np.arange(600) % 200))
    blocks = regular(heaps, 0.25, 1, np.eye(2))
    pieces, block = cut(blocks, shapely.linestrings(rng.uniform(-20, 40, (12, 2, 2))), 2.5)
    assert shapely.is_valid(pieces).all() and shapely.area(pieces).min() > 0
    assert len(pieces) > len(blocks) == len(set(block))
    whole = [shapely.union_all(pieces[block == k]).area for k in range(len(blocks))]
    assert np.bincount(block, shapely.area(pieces)) == pytest.approx(whole, abs=0.5)


def test_an_overhang_stays_with_its_house():
    block, lines = shapely.box(0, 0, 20, 10), shapely.box([-5, 10], -5, [10, 19], 15)
    pieces, _ = cut(np.array([block]), shapely.boundary(lines), 2.5)
    assert shapely.area(pieces) == pytest.approx([100, 100], abs=0.5)


def test_a_town_has_the_corners_of_its_plans():
    result = houses(landscapes.town()[0], 1)
    angles = [turns(outline) for outline in result.geometries()]
    assert sorted(map(len, angles)) == [4, 4, 4, 4, 6]
    assert np.concatenate(angles) == pytest.approx(90, abs=0.2)
    assert shapely.get_num_interior_rings(result.geometries()).sum() == 1


@pytest.mark.parametrize(
    ("eaves", "angle", "pixel", "slope"),
    [([6, 8, 6, 9, 7], 33, 1, 0), ([3, 6, 3, 6], 135, 0.5, 0), (EVEN, 70, 0.5, 0.25)],
)
def test_steps_part_the_houses_of_a_terrace(eaves, angle, pixel, slope):
    surface, plans = landscapes.terrace(eaves, 6, angle, pixel, slope)
    result = houses(surface, pixel)
    rows = assert_one_for_each(result, plans, pixel)
    assert result.measurements["height"][rows] == pytest.approx(np.add(eaves, 1.5), abs=0.4)


def test_neither_a_garage_nor_a_ridge_parts_a_house():
    surface = np.zeros((60, 120))
    surface[20:40, 10:38], surface[20:40, 38:46] = 7, 3
    surface[15:45, 60:100] = 15 - abs(np.arange(40) - 19.5) / 2
    assert len(houses(surface)) == 2


def test_parcels_part_an_even_terrace_and_are_not_needed_again(tmp_path):
    surface, plans = landscapes.terrace(EVEN, angle=20)
    whole = houses(surface)
    result = houses(surface, split_by=write_parcels(tmp_path / "p.geojson", plans))
    assert_one_for_each(result, plans)
    assert len(whole) == 1 and len(whole.objects) < len(plans)
    assert result.table["score"].sum() == pytest.approx(whole.table["score"].sum())
    result.save(tmp_path / "row.mpp.json")
    (tmp_path / "p.geojson").unlink()
    assert mpp.load(tmp_path / "row.mpp.json").table.equals(result.table)


def test_an_edit_elsewhere_keeps_the_ids_of_cut_houses():
    surface, _ = landscapes.terrace([6, 9, 6])
    surface[10:26, 10:30] += 4
    result = houses(surface)
    edited = result.forbid(20, 18)
    assert edited.table.equals(result.table[1:].reset_index(drop=True))
    assert edited.pin(20, 120).table["id"].is_unique
    assert edited.undo().table.equals(result.table)


def test_other_parcels_are_searched_again_and_missing_ones_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    surface, plans = landscapes.terrace(EVEN)
    tifffile.imwrite("row.tif", surface.astype("f4"))

    def run(options="--preset buildings --split-by p.geojson"):
        return CliRunner().invoke(main, f"detect row.tif --pixel-size 0.5m --format csv {options}")

    for parcels, count in ((plans, 5), (plans[:1], 2)):
        write_parcels(tmp_path / "p.geojson", parcels)
        assert run().exit_code == 0
        assert len(mpp.load("mpp-results/row.mpp.json")) == count
    assert "no file of parcels" in run("--preset buildings --split-by q.gpkg").stderr
    assert "--preset buildings" in run("--split-by p.geojson").stderr
    assert len(mpp.load("mpp-results/row.mpp.json")) == 2


def test_a_terrace_is_cut_in_an_image_of_several_tiles():
    row, plans = landscapes.terrace([6, 9, 7, 10], angle=10)
    surface = np.pad(row, ((0, 0), (1600, 0)), constant_values=40)
    result = houses(surface)
    rows = assert_one_for_each(result, shapely.transform(plans, lambda xy: xy + np.array([800, 0])))
    assert result.measurements["height"][rows] == pytest.approx([7.5, 10.5, 8.5, 11.5], abs=0.4)
