import json
import resource
import shutil
import signal
from dataclasses import replace
from functools import partial

import numpy as np
import pandas
import pyogrio
import pytest
import rasterio
import rasterio.warp
import roifile
import scenes
import shapely
import tifffile
from click.testing import CliRunner
from mpp.cli import main
from rasterio import Affine
from samples import UTM, discs_at, geotiff, result_of, tiff
from skimage.draw import polygon2mask
from skimage.measure import regionprops

from mpp import load
from mpp.core.errors import InputError
from mpp.io.image import open_image
from mpp.io.vectors import read_geometries
from mpp.runs.folder import Folder
from mpp.shapes.objects import RECTANGLE

FORMATS = "csv,labels,geojson,gpkg,roi"
BLANK = np.zeros((200, 300), np.uint8)


def layer(path):
    about, _, wkb, values = pyogrio.raw.read(path)
    return shapely.from_wkb(wkb), dict(zip(about["fields"], values, strict=True)), about["crs"]


def pose(points):
    """The centre of evenly spread points, and their direction in degrees."""
    _, _, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return (*points.mean(axis=0), np.degrees(np.arctan2(axes[0, 1], axes[0, 0])) % 180)


def corners(polygon, source=None, target=None):
    points = shapely.get_coordinates(polygon)[:-1]
    return np.transpose(rasterio.warp.transform(source, target, *points.T)) if source else points


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def write_outputs(result, folder, formats, stem):
    Folder(folder).put(stem, result)
    assert Folder(folder).render(stem, formats.split(",")) == []


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


@pytest.mark.parametrize(
    "transform", [None, UTM["transform"], Affine(1.6, 0.6, 5e5, 1.2, -0.8, 5e6)]
)
def test_an_ellipse_comes_back_in_place_from_every_format(tmp_path, transform):
    image = geotiff(tmp_path / "in.tif", BLANK, transform=transform) if transform else BLANK
    write_outputs(result_of([(210.3, 60.8, 40, 15, np.radians(30))], image), tmp_path, FORMATS, "a")

    def in_pixels(points):
        return (
            np.transpose(
                rasterio.transform.rowcol(transform or Affine.identity(), *points.T, op=float)
            )[:, ::-1]
            - 0.5
        )

    with rasterio.open(tmp_path / "a.labels.tif") as labels:
        assert labels.transform == (transform or Affine.identity())
        assert labels.crs == (transform and UTM["crs"])
        (region,) = regionprops(labels.read(1))
    package, _, crs = layer(tmp_path / "a.gpkg")
    assert crs == (transform and UTM["crs"])
    degrees = ("EPSG:4326", UTM["crs"]) if transform else ()
    poses = {
        "labels": (*region.centroid[::-1], 90 - np.degrees(region.orientation)),
        "gpkg": pose(in_pixels(corners(package[0]))),
        "geojson": pose(in_pixels(corners(layer(tmp_path / "a.geojson")[0][0], *degrees))),
        "roi": pose(roifile.roiread(tmp_path / "a.rois.zip")[0].coordinates() - 0.5),
    }
    for name, (x, y, angle) in poses.items():
        assert (x, y) == pytest.approx((210.3, 60.8), abs=0.1), name
        assert angle == pytest.approx(30, abs=0.5), name
    table = pandas.read_csv(tmp_path / "a.csv")
    assert table.iloc[0, :4].to_dict() == {"id": 1, "shape": "ellipse", "x": 210.3, "y": 60.8}


def test_a_point_tagged_geotiff_gives_one_position(tmp_path):
    keys = (
        1,
        1,
        0,
        3,
        1024,
        0,
        1,
        1,
        1025,
        0,
        1,
        2,
        3072,
        0,
        1,
        32632,
    )  # 1025 = 2: pixel is point.
    tags = [
        (33550, "d", 3, (2, 2, 0)),
        (33922, "d", 6, (0, 0, 0, 5e5, 54e5, 0)),
        (34735, "H", 16, keys),
    ]
    result = result_of(discs_at([(50, 40)]), tiff(tmp_path / "in.tif", BLANK, extratags=tags))
    write_outputs(result, tmp_path, FORMATS, "a")
    with rasterio.open(tmp_path / "a.labels.tif") as labels:
        in_labels = labels.xy(*regionprops(labels.read(1))[0].centroid)
    for position in (
        pandas.read_csv(tmp_path / "a.csv")[["map_x", "map_y"]].iloc[0],
        in_labels,
        corners(layer(tmp_path / "a.gpkg")[0][0]).mean(axis=0),
        corners(layer(tmp_path / "a.geojson")[0][0], "EPSG:4326", UTM["crs"]).mean(axis=0),
    ):
        assert tuple(position) == pytest.approx((500_100, 5_399_920), abs=0.001)


def test_geojson_is_rfc_7946_and_cut_at_the_antimeridian(tmp_path):
    place = {"crs": "EPSG:4326", "transform": Affine(0.001, 0, 179.9, 0, -0.001, -16)}
    image = geotiff(tmp_path / "in.tif", BLANK, **place)
    result_of(discs_at([(30, 30), (100, 60), (200, 90)]), image).save(tmp_path / "a.geojson")
    document = json.loads((tmp_path / "a.geojson").read_text())
    assert "crs" not in document
    polygons = [shapely.geometry.shape(feature["geometry"]) for feature in document["features"]]
    assert shapely.get_num_geometries(polygons).tolist() == [1, 2, 1]
    assert shapely.area(polygons) == pytest.approx([np.pi * 1e-4] * 3)
    assert all(part.exterior.is_ccw for part in shapely.get_parts(polygons))
    assert polygons[2].centroid.x == pytest.approx(-179.8995)


def test_the_moon_has_a_geopackage_but_no_geojson(tmp_path):
    place = {"crs": "IAU_2015:30110", "transform": Affine(100, 0, 0, 0, -100, 0)}
    result = result_of(discs_at([(30, 30)]), geotiff(tmp_path / "in.tif", BLANK, **place))
    result.save(tmp_path / "a.gpkg")
    assert layer(tmp_path / "a.gpkg")[1]["length"] == pytest.approx([2000])
    with pytest.raises(InputError, match="Write gpkg"):
        result.save(tmp_path / "a.geojson")


def test_qupath_gets_detections_with_names_and_finite_measurements(tmp_path):
    result_of([(30, 30, 9, 9, 0), (60.5, 60.5, 0.1, 0.1, 0)]).save(tmp_path / "a.geojson")
    document = json.loads((tmp_path / "a.geojson").read_text(), parse_constant=pytest.fail)
    large, speck = (feature["properties"] for feature in document["features"])
    assert (large["objectType"], large["name"], speck["name"]) == ("detection", "1", "2")
    assert large["measurements"]["area"] == pytest.approx(81 * np.pi)
    assert large["measurements"].keys() - speck["measurements"].keys() == {
        f"intensity_{name}" for name in ("mean", "min", "max", "sum")
    }


def test_rois_fill_their_labels_and_do_not_pile_up(tmp_path):
    for _ in range(2):
        write_outputs(result_of(discs_at([(50.2, 40.3), (69.8, 41)])), tmp_path, "labels,roi", "a")
    labels, rois = (
        tifffile.imread(tmp_path / "a.labels.tif"),
        roifile.roiread(tmp_path / "a.rois.zip"),
    )
    assert [roi.name for roi in rois] == ["0001", "0002"]
    for roi in rois:
        assert roi.subpixelresolution and roi.version >= 222 and roi.position == 0
        filled, label = (
            polygon2mask(labels.shape, roi.coordinates()[:, ::-1] - 0.5),
            labels == int(roi.name),
        )
        assert (filled & label).sum() / (filled | label).sum() >= 0.95


def test_rois_far_out_and_in_their_plane(tmp_path):
    centres = [(2, 30), (40_000, 30), (69_000, 30)]
    stack = np.zeros((2, 2, 64, 70_000), np.uint8)
    image = tiff(tmp_path / "in.tif", stack, imagej=True, metadata={"axes": "TZYX"})
    result_of(discs_at(centres), image, reading={"plane": 3}).save(tmp_path / "a.zip")
    rois = roifile.roiread(tmp_path / "a.zip")
    assert np.allclose(
        [roi.coordinates().mean(axis=0) - 0.5 for roi in rois], centres, rtol=0, atol=0.02
    )
    assert (rois[0].position, rois[0].z_position, rois[0].t_position) == (3, 1, 2)


def test_labels_beyond_16_bits_equal_the_ids(tmp_path):
    centres = scenes.lattice((2700, 2700), 10)
    result_of(discs_at(centres, 3), np.zeros((2700, 2700), np.uint8)).save(tmp_path / "a.mpp.json")
    assert export(tmp_path, "--format", "labels,csv").exit_code == 0
    with tifffile.TiffFile(tmp_path / "a.labels.tif") as file:
        labels, tiled = file.asarray(), file.pages.first.is_tiled
    table = pandas.read_csv(tmp_path / "a.csv")
    assert labels[table.y, table.x].tolist() == table.id.tolist() == list(range(1, 72_901))
    assert not tiled


def test_labels_keep_the_microscopes_scale(tmp_path):
    result_of([], reading={"pixel_size": "650nm,500nm"}).save(tmp_path / "a.tif")
    assert open_image(tmp_path / "a.tif").scale.pixel == pytest.approx((0.65, 0, 0, 0.5))
    assert tifffile.imread(tmp_path / "a.tif").dtype == np.uint16


def test_merged_polygons_stay_valid_in_every_format(tmp_path):
    at_a_corner = [(20, 20, 5, 5, 0), (30, 30, 5, 5, 0)]
    courtyard = [(60, 10, 15, 3, 0), (60, 34, 15, 3, 0), (48, 22, 3, 15, 0), (72, 22, 3, 15, 0)]
    crowd = np.random.default_rng(0).uniform((0, 60, 2, 2, 0), (300, 200, 9, 9, 3), (250, 5))
    result = result_of([*at_a_corner, *courtyard, *crowd], form=RECTANGLE, merge_gap=1)
    write_outputs(result, tmp_path, FORMATS, "a")
    assert result.table.id.tolist() == list(range(1, len(result) + 1))
    assert result.table.area[0] == pytest.approx(30 * 30 - 18 * 18)
    for name in ("a.gpkg", "a.geojson"):
        polygons = layer(tmp_path / name)[0]
        assert shapely.is_valid(shapely.transform(polygons, partial(np.round, decimals=2))).all()
        assert shapely.area(polygons) == pytest.approx(result.table.area)
    rois = read_geometries(tmp_path / "a.rois.zip", result.origin.scale)[1]
    assert shapely.area(rois) == pytest.approx(result.table.area, rel=1e-4)


@pytest.mark.parametrize("gap", [None, 1])
def test_no_objects_give_valid_empty_files(tmp_path, gap):
    image = geotiff(tmp_path / "in.tif", BLANK)
    write_outputs(result_of([], image, merge_gap=gap), tmp_path, FORMATS, "a")
    columns = list(result_of(discs_at([(9, 9)]), image).table)
    assert (tmp_path / "a.csv").read_text() == ",".join(columns) + "\n"
    assert not tifffile.imread(tmp_path / "a.labels.tif").any()
    assert roifile.roiread(tmp_path / "a.rois.zip") == []
    assert len(layer(tmp_path / "a.gpkg")[0]) == len(layer(tmp_path / "a.geojson")[0]) == 0
    assert load(tmp_path / "a.mpp.json").summary["density"] == 0


@pytest.mark.parametrize("centres", [[], scenes.SIX])
def test_export_gives_the_same_bytes_without_the_image(tmp_path, centres):
    image = geotiff(tmp_path / "in.tif", scenes.discs())
    for folder in ("first", "second"):
        write_outputs(
            result_of(discs_at(centres), image, seconds=len(folder)),
            tmp_path / folder,
            FORMATS,
            "a.1",
        )
    first = contents(tmp_path / "first")
    assert first == contents(tmp_path / "second")
    assert not any(str(tmp_path).encode() in content for content in first.values())
    image.unlink()
    assert export(tmp_path / "first", "--format", FORMATS, "-o", tmp_path / "third").exit_code == 0
    load(tmp_path / "first/a.1.mpp.json").save(tmp_path / "third/a.1.mpp.json")
    assert first == contents(tmp_path / "third")


def test_a_result_finds_its_image_again(tmp_path):
    (tmp_path / "old").mkdir()
    stack = np.random.default_rng(0).random((2, 2, 20, 30), np.float32)
    image = tiff(tmp_path / "old/in.tif", stack, imagej=True)
    mask = tiff(tmp_path / "old/mask.tif", stack[0, 0] > 0.5)
    result = result_of(
        [], image, reading={"plane": 2, "channel": 2, "mask": mask, "pixel_size": "2um"}
    )
    result.save(tmp_path / "old/out/a.mpp.json")
    new = (tmp_path / "old").rename(tmp_path / "new")
    for _ in ("moved with the result", "put beside it"):
        again = load(new / "out/a.mpp.json").open_image()
        assert np.array_equal(again.read()[0][0], stack[1, 1] * (stack[0, 0] > 0.5))
        assert result.origin.matches(again)
        assert not result.origin.matches(replace(again, channel="1"))
        if (new / "in.tif").exists():
            shutil.move(new / "in.tif", new / "out")
    tiff(new / "out/in.tif", stack + 1, imagej=True)
    with pytest.raises(InputError, match="has changed"):
        load(new / "out/a.mpp.json").open_image()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2,', '"format": 3, "objects": 0,', "a.mpp.json has result format 3"),
        ('"a":[10.0', '"a":[-1.0', r"\$.objects.a\[0\]"),
        ('"id":[1,2]', '"id":[1,1]', "one id"),
        ('"kind":[0', '"kind":[7', "no form"),
        ('"height":200', '"height":2000000000', "claims an image"),
        ("}", "", "cannot be read as a result"),
    ],
)
def test_a_newer_or_damaged_result_is_refused(tmp_path, old, new, message):
    path = tmp_path / "a.mpp.json"
    result_of(discs_at(scenes.SIX[:2])).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load(path)


def test_any_file_name_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stem = "wow! é#1%20"
    image = geotiff(tmp_path / f"{stem}.tif", BLANK)
    write_outputs(result_of(discs_at([(50, 50)]), image), tmp_path, FORMATS, stem)
    assert [name.startswith(f"{stem}.") for name in contents(tmp_path)] == [True] * 7
    searched = open_image(image, mask=tmp_path / f"{stem}.gpkg").read()[1]
    assert searched.sum() == pytest.approx(100 * np.pi, rel=0.02)


def test_export_carries_on_past_a_broken_result_and_overwrites_no_namesake(tmp_path):
    for name in ("one/b", "two/b"):
        result_of([]).save(tmp_path / f"{name}.mpp.json")
    clash = export(tmp_path / "one", tmp_path / "two", "--format", "csv", "-o", tmp_path / "all")
    assert clash.exit_code == 1 and "overwrite each other" in clash.stderr
    (tmp_path / "one/a.mpp.json").write_text("{")
    assert export(tmp_path / "one", "--format", "CSV").exit_code == 1
    assert (tmp_path / "one/b.csv").exists()
    assert "Did you mean 'gpkg'" in export(tmp_path / "two", "--format", "gpk").stderr


def test_no_output_overwrites_the_image_or_the_mask(tmp_path):
    result_of(discs_at([(50, 50)], 40)).save(tmp_path / "a.geojson")
    result = result_of(
        [], tiff(tmp_path / "a.tif", BLANK), reading={"mask": tmp_path / "a.geojson"}
    )
    result.save(tmp_path / "a.mpp.json")
    before = contents(tmp_path)
    assert "is an input" in export(tmp_path, "--format", FORMATS).stderr
    with pytest.raises(InputError, match="is an input"):
        result.save(tmp_path / "a.tif")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("centres", [[], scenes.SIX])
def test_the_users_namesakes_beside_the_image_are_told_from_ours(tmp_path, centres):
    result = result_of(discs_at(centres), geotiff(tmp_path / "a.tif", BLANK))
    write_outputs(result, tmp_path, FORMATS, "a")
    shutil.rmtree(tmp_path / ".mpp")  # With no list, only their first bytes tell.
    assert len(Folder(tmp_path).outputs("a").files) == 5
    (tmp_path / "a.csv").write_text("id,x,y")
    tiff(tmp_path / "a.labels.tif", BLANK)
    (tmp_path / "a.geojson").write_text('{"type":"FeatureCollection","features":[]}')
    point = shapely.to_wkb([shapely.Point(0, 0)])
    pyogrio.raw.write(
        tmp_path / "a.gpkg", point, [], [], layer="objects", geometry_type="Point", crs=UTM["crs"]
    )
    roifile.roiwrite(tmp_path / "a.rois.zip", [roifile.ImagejRoi.frompoints([(1, 1)])], mode="w")
    before = contents(tmp_path)
    assert not Folder(tmp_path).outputs("a").files
    for name in FORMATS.split(","):
        assert "not written by mpp" in export(tmp_path, "--format", name).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.csv", "a.tif", "a.geojson", "a.gpkg", "a.zip", "a.json"])
def test_a_disk_that_fills_up_gets_a_message_and_costs_no_file(tmp_path, name):
    result = result_of(discs_at(scenes.SIX))
    result.save(tmp_path / name)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    for room in (100, len(before[name]) - 100):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            with pytest.raises(InputError, match=r"Cannot write .* has room"):
                result.save(tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(tmp_path) == before
