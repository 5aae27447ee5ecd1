import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal
from rasterio import Affine
from samples import FORMS, discs_at, geotiff, result_of
from skimage.measure import regionprops_table

from mpp import Result
from mpp.io.image import open_image
from mpp.result.footprints import Merging
from mpp.result.measure import measure_objects, measure_polygons
from mpp.result.summary import size_statistics, summarise_regions
from mpp.shapes.objects import ELLIPSE, RECTANGLE, Form, Objects
from mpp.shapes.table import ObjectTable

AS_IN_REGIONPROPS = [
    "area",
    "axis_major_length",
    "axis_minor_length",
    "eccentricity",
    "equivalent_diameter_area",
    "orientation",
]


@pytest.mark.parametrize(
    ("form", "spacing"), [(ELLIPSE, (1, 1)), (ELLIPSE, (0.5, 0.8)), (RECTANGLE, (0.5, 0.5))]
)
def test_names_mean_what_they_do_in_regionprops(form, spacing):
    picture = np.random.default_rng(0).random((1100, 300, 2))
    rows = [(80, 90, 60, 25, 0.5), (200, 1010, 22, 70, 0.9)]  # The second lies on a block's edge.
    reading = {"pixel_size": f"{spacing[1]}um,{spacing[0]}um"}
    result = result_of(rows, picture, form=form, reading=reading)
    names = [*AS_IN_REGIONPROPS, "num_pixels", "intensity_mean", "intensity_min", "intensity_max"]
    expected = regionprops_table(result.labels(), picture, names, spacing=spacing)
    for name in AS_IN_REGIONPROPS:
        assert result.measurements[name] == pytest.approx(expected[name], rel=0.005), name
    assert result.table.pixels.tolist() == expected["num_pixels"].tolist()
    for name in names[-3:]:
        assert result.measurements[f"{name}_2"] == pytest.approx(expected[f"{name}-1"])


def test_parameters_and_polygons_give_the_same_measurements_under_any_stretch():
    rng = np.random.default_rng(0)
    rows = rng.uniform((0, 0, 8, 2, -4, 0), (99, 99, 12, 6, 4, 3), (60, 6))
    rows[:, 5] //= 1
    triangle = Form("triangle", [(1, 0), (-1, 1), (-0.5, -1)])
    objects = Objects(rows, (ELLIPSE, RECTANGLE, triangle), [[1.2, 0.1], [0, 0.9]])
    matrices = np.eye(2) + rng.uniform(-0.2, 0.2, (60, 2, 2))
    exact = measure_objects(objects, matrices)
    polygons = objects.polygons(720)
    for name, values in measure_polygons(polygons, matrices).items():
        if name not in ("length", "width", "orientation"):
            assert exact[name] == pytest.approx(values, rel=1e-4), name
    true = [
        shapely.transform(p, lambda xy, m=m: xy @ m.T)
        for p, m in zip(polygons, matrices, strict=True)
    ]
    assert exact["area"] == pytest.approx(shapely.area(true))
    assert exact["perimeter"] == pytest.approx(shapely.length(true), rel=1e-4)


def test_a_rectangle_has_its_own_sides_and_a_circle_no_eccentricity():
    row = result_of([(50, 50, 5, 20, np.radians(120))], form=RECTANGLE).table.iloc[0]
    assert (row.length, row.width, row.axis_major_length) == pytest.approx((40, 10, 46.188), 1e-5)
    assert np.degrees(row.orientation) == pytest.approx(60)
    row = result_of([(50, 50, 7, 7, 1.0)]).table.iloc[0]
    assert (row.eccentricity, row.perimeter) == (0, pytest.approx(14 * np.pi))


def test_sizes_follow_the_latitude_within_one_image(tmp_path):
    degrees = {"crs": "EPSG:4326", "transform": Affine(0.1, 0, 0, 0, -0.1, 90)}
    quarter = geotiff(tmp_path / "a.tif", np.ones((900, 900), np.uint8), **degrees)
    result = result_of(discs_at([(50, 299.5), (50, 894.5)], 2), quarter)
    assert result.table.width.tolist() == pytest.approx([0.4 * 55_800, 0.4 * 110_574], rel=1e-3)
    assert result.summary["searched_area"] == pytest.approx(5.10066e14 / 8, rel=1e-3)


def test_borders_and_density_respect_pixels_that_are_not_valid():
    picture = np.full((200, 300), 7.0)
    picture[:, :100] = np.nan
    result = result_of(discs_at([(105, 20), (150, 60), (291, 100), (200, 197)]), picture)
    assert result.table.touches_border.tolist() == [True, False, True, True]
    assert result.table.intensity_min.tolist() == [7] * 4
    assert result.summary["density"] == 4 / 40_000
    assert result.summary["covered_fraction"] == (result.labels()[:, 100:] > 0).mean()
    assert result.searched_area().equals(shapely.box(99.5, -0.5, 299.5, 199.5))


def test_the_searched_area_of_a_large_image_is_kept_coarsely():
    valid = np.zeros((50, 4001), bool)
    valid[:, 1001:] = True
    area = result_of([], valid, reading={"mask": valid}).searched_area()
    assert area.bounds == pytest.approx((1000.5, -0.5, 4000.5, 49.5), abs=4)


def test_each_region_has_its_count_and_density(tmp_path):
    boxes = {"left": (0, 0, 100, 200), "top": (0, -50, 300, 100), "bare": (200, 150, 300, 200)}
    features = [
        {
            "type": "Feature",
            "properties": {"Name": name},
            "geometry": shapely.box(*box).__geo_interface__,
        }
        for name, box in boxes.items()
    ]
    (tmp_path / "m.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    discs = discs_at([(50, 40), (150, 50), (250, 60), (50, 150)])
    result = result_of(discs, reading={"mask": tmp_path / "m.geojson", "pixel_size": "2m"})
    assert result.table.region.tolist() == ["left", "top", "top", "left"]
    found = [(row["region"], row["count"], row["density"]) for row in summarise_regions(result)]
    assert found == [("left", 2, 2 / 80_000), ("top", 3, 3 / 120_000), ("bare", 0, 0)]


def test_percentiles_by_number_and_by_volume():
    sizes = size_statistics(np.array([1.0] * 8 + [2, 3]))  # Volumes 8, 8 and 27 of 43.
    assert (sizes["d10"], sizes["d50"], sizes["d90"]) == pytest.approx((1, 1, 2.1))
    assert (sizes["d10_volume"], sizes["d50_volume"], sizes["d90_volume"]) == (1, 3, 3)


def test_touching_rectangles_make_one_footprint():
    rows = [(30, 20, 10, 5, 0), (45.5, 25, 5, 10, 0), (150, 100, 10, 5, 0)]
    heights = {"height": np.array([6.0, 9, 4]), "approximate": np.array([True, False, False])}
    result = result_of(rows, form=RECTANGLE, merge_gap=1, columns=heights)
    assert (len(result), sorted(result.groups)) == (2, [1, 1, 2])
    assert result.table.area.tolist() == pytest.approx([405, 200])  # With the slit closed.
    assert result.table.height.tolist() == [7.5, 4]
    assert result.table.approximate.tolist() == [True, False]
    assert result.table.length.tolist() == pytest.approx([30.5, 20])
    assert np.unique(result.labels()).tolist() == [0, 1, 2]


@pytest.mark.parametrize("gap", [None, 1])
def test_a_changed_result_is_measured_like_a_fresh_one(gap):
    rng = np.random.default_rng(0)
    image = open_image(rng.random((600, 700)))
    rows = rng.uniform((0, 0, 5, 5, 0, 0), (700, 600, 20, 20, 3, 0), (200, 6))
    objects = Objects(rows, FORMS)
    for start in (0, 190):
        before = Result.found(
            image, ObjectTable(objects[:start], np.ones(start)), merging=gap and Merging(gap)
        )
        ids = np.append(before.ids, np.arange(start, 200) + 1)[5:]
        changed = Objects.join([before.objects, objects[start:]])[5:]
        after = replace(before, shapes=ObjectTable(changed, np.ones(195)), ids=ids)
        fresh = Result.found(image, after.shapes, merging=gap and Merging(gap))
        ours, its = (r.table.sort_values("x").drop(columns="id") for r in (after, fresh))
        assert_frame_equal(ours.reset_index(drop=True), its.reset_index(drop=True), rtol=1e-9)
