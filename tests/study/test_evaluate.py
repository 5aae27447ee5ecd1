import json

import imageio.v3 as iio
import numpy as np
import pyogrio
import pytest
import rasterio
import samples
import scenes
import shapely
from click.testing import CliRunner
from mpp.cli import main
from PIL import Image as Picture
from rasterio.warp import transform

import mpp
from mpp import Result
from mpp.core.errors import InputError
from mpp.io.image import open_image
from mpp.shapes.objects import RECTANGLE, Objects
from mpp.shapes.table import ObjectTable
from mpp.study.scoring.truth import read_truth

SHAPE = (60, 100)
# Left, top, right and bottom, along pixel edges. The IoUs are 1, 2/3 and 1/4; then a miss each.
TRUE = np.array([(10, 10, 20, 20), (30, 10, 40, 20), (60, 10, 70, 20), (80, 40, 90, 50)])
FOUND = np.array([(10, 10, 20, 20), (32, 10, 42, 20), (66, 10, 76, 20), (10, 40, 20, 50)])


def found_in(image, boxes=FOUND, **reading):
    low, high = np.reshape(boxes, (-1, 2, 2)).swapaxes(0, 1)
    rows = np.hstack([(low + high) / 2 - 0.5, (high - low) / 2, np.zeros_like(low)])
    objects = Objects(rows, (RECTANGLE,))
    return Result.found(open_image(image, **reading), ObjectTable(objects, np.ones(len(rows))))


def painted(values=(7, 300, 301, 65535)):
    labels = np.zeros(SHAPE + np.shape(values)[1:], np.uint16)
    for (left, top, right, bottom), value in zip(TRUE, values, strict=True):
        labels[top:bottom, left:right] = value
    return labels


def write_geojson(path, geometries):
    features = [
        {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(geometry)}
        for geometry in geometries
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def write_boxes(path):
    rows = [f"C:\\pictures\\A.PNG;{';'.join(map(str, box))}" for box in TRUE]
    lines = ["Crowns", "", "Image_Path;XMin;YMin;XMax;YMax", *rows, "b.png;1;1;9;9"]
    path.write_text("\n".join(lines), "utf-8-sig")


@pytest.fixture
def picture(tmp_path):
    iio.imwrite(tmp_path / "a.png", np.full(SHAPE, 9, np.uint8))
    return tmp_path / "a.png"


COLOURS = [(255, 0, 0), (0, 255, 0), (255, 255, 0), (0, 0, 9)]
WRITERS = {
    "a.labels.png": lambda path: iio.imwrite(path, painted()),
    "a_mask.png": lambda path: iio.imwrite(path, painted([255] * 4)),
    "a_cp_masks.png": lambda path: iio.imwrite(path, painted(COLOURS).astype(np.uint8)),
    "a.truth.geojson": lambda path: write_geojson(path, shapely.box(*TRUE.T)),
    "A.CSV": write_boxes,
}


@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_truth_gives_the_same_figures(picture, name, boxes):
    WRITERS[name](picture.with_name(name))
    score = mpp.evaluate(found_in(picture), picture.parent, boxes=boxes)
    assert (score.true, score.predicted, score.matched, score.f1) == (4, 4, 2, 0.5)
    assert score.mean_f1 == pytest.approx((2 + 2 + 1 + 1 + 1) / 20)
    assert score.area_iou == pytest.approx(220 / 580)
    assert mpp.evaluate(found_in(picture), picture.parent, iou=0.25).matched == 3


def test_matching_is_one_to_one_and_largest(picture):
    # The first true box fits the first found one best, but the second has no other.
    write_geojson(picture.with_name("a.geojson"), shapely.box([10, 6], 10, [20, 16], 20))
    result = found_in(picture, [(9, 10, 19, 20), (13, 10, 23, 20), (13, 11, 23, 21)])
    score = mpp.evaluate(result, picture.parent)
    assert (score.matched, score.recall, score.precision) == (2, 1, pytest.approx(2 / 3))


def test_a_point_matches_the_object_around_it(picture):
    picture.with_name("a.csv").write_text("x,y\n12,12\n15,15\n35,15\n50,50\n500,5\n")
    score = mpp.evaluate(found_in(picture), picture.parent)
    assert (score.true, score.matched, score.mean_f1, score.area_iou) == (4, 2, None, None)


@pytest.mark.parametrize("name", ["a.labels.png", "a.truth.geojson"])
def test_truth_under_the_mask_is_not_missed(picture, name):
    WRITERS[name](picture.with_name(name))
    result = found_in(picture, FOUND[:2], mask=np.indices(SHAPE)[1] < 50)
    assert mpp.evaluate(result, picture.parent).f1 == 1


def test_a_cadastre_in_another_crs_counts_only_on_searched_ground(tmp_path):
    results = []
    for name, east in (("west", 500_000), ("east", 500_200)):
        heights = np.where(np.indices(SHAPE)[1] < 50, 9, np.nan).astype(np.float32)
        place = {"crs": "EPSG:32631", "transform": rasterio.Affine(2, 0, east, 0, -2, 5e6)}
        with rasterio.open(
            tmp_path / f"{name}.tif", "w", "GTiff", 100, 60, 1, dtype="float32", **place
        ) as file:
            file.write(heights, 1)
        results.append(found_in(tmp_path / f"{name}.tif", FOUND[:2]))

    def to_lambert(pixels):
        east, north = (pixels * (2, -2) + (500_000, 5e6)).T
        return np.column_stack(transform("EPSG:32631", "EPSG:2154", east, north))

    boxes = np.vstack([TRUE, TRUE[0] + (100, 0, 100, 0), TRUE + 1000])
    wkb = shapely.to_wkb(shapely.transform(shapely.box(*boxes.T), to_lambert))
    cadastre = tmp_path / "cadastre.gpkg"
    pyogrio.raw.write(cadastre, wkb, [], [], geometry_type="Polygon", crs="EPSG:2154")
    score = mpp.evaluate(results, cadastre)
    assert (score.true, score.predicted, score.matched) == (3, 4, 3)
    assert (score.per_image["west"].f1, score.per_image["east"].precision) == (1, 0.5)

    middle = transform("EPSG:32631", "EPSG:4326", [500_030], [5e6 - 30])
    (tmp_path / "gps.csv").write_text(f"Latitude,Longitude\n{middle[1][0]},{middle[0][0]}\n")
    assert mpp.evaluate(results, tmp_path / "gps.csv").matched == 1


@pytest.mark.parametrize("name", ["a.labels.png", "a.truth.geojson"])
def test_nothing_found_scores_zero(picture, name):
    WRITERS[name](picture.with_name(name))
    score = mpp.evaluate(found_in(picture, []), picture.parent)
    assert (score.true, score.f1, score.count_error, score.area_iou) == (4, 0, 1, 0)


def test_more_objects_than_fit_in_sixteen_bits(tmp_path):
    corners = scenes.lattice((1080, 1080), 4) - 2
    result = found_in(np.zeros((1080, 1080), np.uint8), np.hstack([corners, corners + 3]))
    np.save(tmp_path / "labels.npy", result.labels())
    assert mpp.evaluate(result, tmp_path / "labels.npy").matched == 270**2


def test_truth_that_cannot_be_meant_is_refused(picture):
    folder, result = picture.parent, found_in(picture)
    other = found_in(np.zeros(SHAPE))
    iio.imwrite(folder / "small.png", painted()[1:])
    iio.imwrite(folder / "labels.png", painted())
    write_geojson(folder / "lines.geojson", [shapely.LineString([(1, 1), (5, 5)])])
    (folder / "others.csv").write_text("image,x,y\nb.png,1,1\n")
    (folder / "corners.csv").write_text("x,y,width,height\n10,10,10,10\n")
    (folder / "coco.json").write_text('{"annotations": []}')
    write_geojson(folder / "paris.geojson", [shapely.box(2.35, 48.85, 2.36, 48.86)])
    for results, truth, message in [
        (result, folder / "coco.json", "not GeoJSON"),
        (result, folder / "paris.geojson", "not georeferenced"),
        (result, folder / "corners.csv", "corners or centres"),
        ([result, other], folder / "absent", "does not exist"),
        (result, folder, "no truth for a.png"),
        (result, picture, "not labels"),
        (result, folder / "small.png", "59 x 100"),
        (result, folder / "lines.geojson", "lines"),
        (result, folder / "others.csv", "No row"),
        ([result, other], folder / "labels.png", "several images"),
    ]:
        with pytest.raises(InputError, match=message):
            mpp.evaluate(results, truth)


def test_the_command_prints_a_table_or_json(picture):
    folder = picture.parent
    WRITERS["a.labels.png"](folder / "a.labels.png")
    found_in(picture).save(folder / "a.mpp.json")
    found_in(np.zeros(SHAPE)).save(folder / "unlabelled.mpp.json")
    command = ["evaluate", str(folder), "--truth", str(folder)]
    run = CliRunner().invoke(main, command)
    assert run.stdout.splitlines()[-1] == "F1 0.500 at IoU 0.5"
    assert "1 of 2 results are left out" in run.stderr
    figures = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    assert figures["f1"] == figures["per_image"]["a"]["f1"] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y\ncontrol/a.png,15,15\ntreated\\a.png,35,15\nTreated/a.png,85,45\n",
        "x,y,folder,file\n15,15,control,a.png\n35,15,treated,a.png\n85,45,treated,a.png\n",
    ],
)
def test_a_table_tells_namesakes_apart_by_their_folders(tmp_path, text):
    results = []
    for folder in ("control", "treated", "empty"):
        (tmp_path / folder).mkdir()
        iio.imwrite(tmp_path / folder / "a.png", np.full(SHAPE, 9, np.uint8))
        results.append(found_in(tmp_path / folder / "a.png"))
    (tmp_path / "all.csv").write_text(text)
    assert [mpp.evaluate(result, tmp_path / "all.csv").true for result in results[:2]] == [1, 2]
    with pytest.raises(InputError, match="in control and in treated"):
        mpp.evaluate(results[2], tmp_path / "all.csv")


def test_a_table_tells_planes_apart(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,plane\n15,15,1\n35,15,2\n85,45,2\n")
    assert mpp.evaluate(found_in(np.zeros((2, *SHAPE)), plane=2), tmp_path / "a.csv").true == 2


@pytest.mark.parametrize(
    "text",
    ["X,Y\n500030,5399970\n", "xmin,ymin,xmax,ymax\n500020,5399960,500040,5399980\n", "x,y\n15,15"],
)
def test_a_table_from_a_gis_is_on_the_map(tmp_path, text):
    result = found_in(samples.geotiff(tmp_path / "a.tif", np.ones(SHAPE, np.uint8)))
    (tmp_path / "a.csv").write_text(text)
    assert mpp.evaluate(result, tmp_path / "a.csv", iou=0.99).recall == 1


def test_the_background_of_labels_is_where_they_store_zero(picture):
    labels = Picture.fromarray(painted([255] * 4).astype(np.uint8))
    labels.putpalette(bytes(np.repeat(range(255, -1, -1), 3).tolist()))
    labels.save(picture.with_name("a.labels.png"))
    assert mpp.evaluate(found_in(picture, TRUE), picture.parent, iou=1).f1 == 1


@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize(("size", "unit"), [(0.5, None), (0.5, "nm"), (3, None), (1, None)])
def test_fijis_results_are_in_the_unit_of_the_image(tmp_path, size, unit, boxes):
    scale = {"imagej": True, "resolution": (1 / size, 1 / size), "metadata": {"unit": "um"}}
    image = samples.tiff(tmp_path / "a.tif", np.ones(SHAPE, np.uint8), **scale)
    columns = np.hstack([(TRUE[:, :2] + TRUE[:, 2:]) / 2, TRUE[:, :2], TRUE[:, 2:] - TRUE[:, :2]])
    header = " ,X,Y" + ",BX,BY,Width,Height" * boxes
    table = np.column_stack([range(1, 5), size * columns[:, : 6 if boxes else 2]])
    np.savetxt(tmp_path / "a.csv", table, "%.3f", ",", header=header, comments="")
    truth = read_truth(tmp_path / "a.csv", found_in(image, unit=unit))
    assert shapely.get_coordinates(truth.geometries) == pytest.approx(columns[:, :2] - 0.5)


def test_a_fiji_table_in_pixels_and_one_that_could_be_either(picture):
    result, table = found_in(picture, TRUE, pixel_size="0.5um"), picture.with_name("a.csv")
    table.write_text(" ,X,Y\n1,15,15\n2,85,45\n")
    assert mpp.evaluate(result, table).matched == 2
    table.write_text(" ,X,Y\n1,15,15\n")
    with pytest.raises(InputError, match="pixels or in Fiji's calibrated unit"):
        mpp.evaluate(result, table)


def test_qupaths_detections_count_in_their_plane_and_without_their_annotation(tmp_path):
    def feature(kind, box, z):
        geometry = shapely.geometry.mapping(shapely.box(*box)) | {"plane": {"z": z}}
        return {"geometry": geometry, "properties": {"objectType": kind}}

    features = [feature("detection", box, int(k > 0)) for k, box in enumerate(TRUE)]
    features += [feature("annotation", (1, 1, 99, 59), 1)]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    results = [found_in(np.zeros((2, *SHAPE)), axes="ZYX", plane=k) for k in (1, 2)]
    assert [mpp.evaluate(result, tmp_path / "a.geojson").true for result in results] == [1, 3]


def test_results_are_the_truth_of_the_same_pixels(tmp_path):
    stack = samples.tiff(tmp_path / "a.tif", np.ones((2, *SHAPE)), photometric="minisblack")
    (folder := tmp_path / "checked").mkdir()
    for stem, plane, boxes in (("b", 1, TRUE), ("a", 2, TRUE[:1])):
        for suffix in (".mpp.json", ".csv", ".geojson"):
            found_in(stack, boxes, plane=plane).save(folder / (stem + suffix))
    results = [found_in(stack, plane=plane) for plane in (1, 2)]
    assert [s.true for s in mpp.evaluate(results, folder).per_image.values()] == [4, 1]
    assert mpp.evaluate(results[0], folder / "b.mpp.json").area_iou == pytest.approx(220 / 580)
    with pytest.raises(InputError, match="is of plane 2"):
        mpp.evaluate(results[0], folder / "a.mpp.json")


def test_labels_that_were_corrected_beside_a_result_are_its_truth(picture):
    (folder := picture.parent / "checked").mkdir()
    found_in(picture).save(folder / "a.mpp.json")
    samples.tiff(folder / "a.labels.tif", painted())
    assert mpp.evaluate(found_in(picture), folder).f1 == 0.5


def test_a_result_matches_its_own_geojson_past_180_degrees(tmp_path):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-5, 0, 179.99985, 0, -1e-5, 20)}
    result = found_in(samples.geotiff(tmp_path / "a.tif", np.ones(SHAPE, np.uint8), **place))
    result.save(tmp_path / "a.geojson")
    assert mpp.evaluate(result, tmp_path / "a.geojson", iou=0.99).f1 == 1
