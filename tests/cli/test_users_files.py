"""Faults that users of other tools have met, from the file that they bring to the one they get."""

from pathlib import Path

import numpy as np
import pandas
import pyogrio
import pytest
import rasterio
import roifile
import scenes
import shapely
import tifffile
from click.testing import CliRunner
from mpp.cli import main
from PIL import Image as Picture
from PIL import ImageDraw
from rasterio import Affine
from samples import FEI_TAG, geotiff, tiff
from skimage.draw import polygon2mask

SCENE = scenes.discs()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detect(line, diameter=20):
    """The messages of a run that succeeds, and the objects that it found."""
    options = f"detect -o out --format csv --diameter {diameter} {line}"
    run = CliRunner().invoke(main, options.split(), catch_exceptions=False)
    assert run.exit_code == 0, run.stderr
    return run.stderr, pandas.read_csv("out/objects.csv")


def summary():
    return pandas.read_csv("out/summary.csv")


def polygons(path):
    return shapely.from_wkb(pyogrio.raw.read(path)[2])


def test_empty_fields_in_every_format():
    for name, pixels in {"a": SCENE, "b": scenes.discs([]), "c": 0 * SCENE}.items():
        tiff(f"{name}.tif", pixels)
    detect(". --format csv,labels,geojson,gpkg,roi,png")
    assert summary()["count"].tolist() == [6, 0, 0]
    assert Path("out/a.csv").read_text().startswith(Path("out/c.csv").read_text())
    assert len(polygons("out/b.gpkg")) == len(polygons("out/c.geojson")) == 0


def test_rois_of_touching_discs_match_their_labels():
    tiff("a.tif", scenes.discs([(100, 80), (120, 80)]))
    detect("a.tif --format labels,roi")
    labels, rois = tifffile.imread("out/a.labels.tif"), roifile.roiread("out/a.rois.zip")
    assert len(rois) == 2
    for roi in rois:
        filled = polygon2mask(labels.shape, roi.coordinates()[:, ::-1] - 0.5)
        label = labels == int(roi.name)
        assert (filled & label).sum() / (filled | label).sum() >= 0.95
        assert np.argwhere(filled).mean(0) == pytest.approx(np.argwhere(label).mean(0), abs=0.25)


def test_an_ellipse_is_found_in_place_and_at_its_angle():
    turns = np.radians([0, 30, 45, 90, 135])
    for k, turn in enumerate(turns):
        tiff(f"{k}.tif", scenes.ellipses((200, 300), [(190.3, 70.6, 80, 30, turn)]))
    _, table = detect(".", diameter=49)
    assert np.allclose(table[["x", "y"]], [(190.3, 70.6)] * 5, rtol=0, atol=0.25)
    error = table.orientation - np.radians([90, 60, 45, 0, -45])
    assert (np.abs(np.sin(error)) < np.radians(2)).all()


def test_planes_are_not_taken_for_colours():
    for name, (count, axes) in {"a": (3, "ZYX"), "b": (2, "CYX"), "c": (5, "CYX")}.items():
        tiff(f"{name}.tif", np.stack([SCENE] * count), imagej=True, metadata={"axes": axes})
    tiff("d.tif", np.dstack([SCENE] * 2), planarconfig="contig", metadata=None)
    detect(". --format labels")
    assert summary().file.str[0].tolist() == list("aaabcd")
    assert summary()["count"].tolist() == [6] * 6
    assert [tifffile.imread(p).shape for p in Path("out").glob("*.tif")] == [(200, 300)] * 6


def test_one_channel_is_searched_and_all_are_measured():
    marker = np.tile(np.arange(300, dtype=np.uint16), (200, 1))
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}, "PhysicalSizeX": 0.4}
    tiff("a.ome.tif", np.stack([marker, SCENE]), metadata=metadata)
    _, table = detect("a.ome.tif --channel DAPI", diameter="8um")
    scenes.assert_found(table)
    assert np.allclose(table.intensity_mean_GFP, table.x, atol=0.3)
    assert np.allclose(table.area, 16 * np.pi, rtol=0.05)


def test_a_fourth_band_hides_only_where_it_is_zero():
    alpha = np.random.default_rng(0).integers(40, 200, SCENE.shape, np.uint16)
    alpha[:, :100] = 0
    geotiff("a.tif", np.stack([SCENE * (alpha > 0)] * 3 + [alpha]), photometric="rgb", alpha="yes")
    _, table = detect("a.tif")
    scenes.assert_found(table, scenes.SIX[scenes.SIX[:, 0] > 100])
    assert summary().density[0] == pytest.approx(4 / (400 * 400))


def test_compression_changes_nothing():
    tiff("a.tif", SCENE)
    Picture.fromarray(SCENE).save("b.tif", compression="tiff_lzw")
    assert len(detect(".")[1]) == 12
    assert Path("out/a.csv").read_text() == Path("out/b.csv").read_text()


def test_the_microscopes_scale_is_used_and_its_data_bar_is_not():
    bar = Picture.new("L", (300, 40))
    ImageDraw.Draw(bar).text((5, 5), "HV 20.00 kV 8000 x", fill=255, font_size=28)
    picture = np.vstack([SCENE, np.asarray(bar, np.uint16) * 4])
    tiff("a.tif", picture, resolution=(96, 96), extratags=[(34682, "s", 0, FEI_TAG)])
    messages, table = detect("a.tif")
    scenes.assert_found(table)
    assert np.allclose(table.equivalent_diameter_area, 100, rtol=0.03)
    assert "5 nm, from the FEI tag" in messages and set(table.unit) == {"nm"}
    tiff("a.tif", SCENE, resolution=(96, 96))
    messages, table = detect("a.tif")
    assert "sizes are in pixels" in messages and set(table.unit) == {"px"}


@pytest.mark.parametrize(("crs", "north", "metres"), [(3857, 8_399_738, 10.0), (2263, 2e5, 6.1)])
def test_diameters_are_metres_on_the_ground(crs, north, metres):
    geotiff("a.tif", SCENE, crs=f"EPSG:{crs}", transform=Affine(1, 0, 1e6, 0, -1, north))
    _, table = detect("a.tif", diameter=f"{metres}m")
    scenes.assert_found(table)
    assert np.allclose(table.equivalent_diameter_area, metres, rtol=0.03)


def test_polygons_of_a_mask_are_counted_apart():
    geotiff("a.tif", SCENE)
    wells = [shapely.box(5e5 + x, 5_399_600, 5e5 + x + 200, 54e5) for x in (0, 310)]
    names = [np.array(["west", "east"], object)]
    place = {"crs": rasterio.CRS.from_epsg(32632).to_wkt(), "geometry_type": "Polygon"}
    pyogrio.raw.write("wells.gpkg", shapely.to_wkb(wells), names, ["name"], **place)
    _, table = detect("a.tif --mask wells.gpkg --format gpkg,geojson")
    scenes.assert_found(table, scenes.SIX[[0, 2, 3, 5]], within=2)
    regions = pandas.read_csv("out/regions.csv")
    assert regions[["region", "count"]].to_numpy().tolist() == [["west", 2], ["east", 2]]
    assert regions.density.tolist() == [2 / 80_000] * 2
    assert table.touches_border.tolist() == [False, True, False, False]
    assert shapely.is_valid([*polygons("out/a.gpkg"), *polygons("out/a.geojson")]).all()
    detect("a.tif")
    assert not Path("out/regions.csv").exists()
