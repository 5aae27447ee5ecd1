import json

import numpy as np
import pyogrio
import pytest
import rasterio.warp
import roifile
import shapely
from PIL import Image as Picture
from rasterio import Affine
from samples import UTM, geotiff, tiff

from mpp.core.errors import InputError
from mpp.io.image import open_image

PICTURE = np.ones((40, 60), np.uint8)
WANTED = np.zeros((40, 60), bool)
WANTED[5:25, 10:40] = True
IN_PIXELS = shapely.box(10, 5, 40, 25)
ON_MAP = shapely.box(500_020, 5_399_950, 500_080, 5_399_990)


def searched(image, mask):
    return open_image(image, mask=mask).read()[1]


def geojson(path, *geometries):
    features = [
        {"type": "Feature", "properties": {}, "geometry": g and shapely.geometry.mapping(g)}
        for g in geometries
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def gpkg(path, geometry, crs, layer="town"):
    wkb = shapely.to_wkb([geometry])
    pyogrio.raw.write(path, wkb, [], [], crs=crs, geometry_type="Polygon", layer=layer)
    return path


def moved(geometry, crs):
    return shapely.geometry.shape(rasterio.warp.transform_geom(UTM["crs"], crs, geometry))


def test_masks_that_are_pictures(tmp_path):
    Picture.fromarray(WANTED).save(tmp_path / "mask.png")
    zero_is_white = tiff(tmp_path / "mask.tif", WANTED, photometric="miniswhite")
    for mask in (WANTED, tmp_path / "mask.png", zero_is_white, np.where(WANTED, 0.5, np.nan)):
        assert np.array_equal(searched(PICTURE, mask), WANTED)
    with pytest.raises(InputError, match="40 x 59 pixels"):
        searched(PICTURE, WANTED[:, 1:])


def test_a_georeferenced_mask_may_have_its_own_grid_and_colours(tmp_path):
    classes = np.zeros((6, 8), np.uint8)
    classes[1:5, 1:7] = 3
    mask = geotiff(tmp_path / "m.tif", classes, transform=Affine(10, 0, 500_010, 0, -10, 5_400_000))
    with rasterio.open(mask, "r+") as file:
        file.write_colormap(1, {0: (255, 255, 255), 3: (0, 0, 0)})
    image = open_image(geotiff(tmp_path / "a.tif", PICTURE), mask=mask)
    assert np.array_equal(image.read()[1], WANTED)
    assert np.array_equal(image.read((20, 30, 10, 20))[1], WANTED[20:30, 30:50])


def test_polygons_on_a_map_in_any_system(tmp_path):
    image = geotiff(tmp_path / "a.tif", PICTURE)
    for mask in (
        gpkg(tmp_path / "same.gpkg", ON_MAP, UTM["crs"]),
        gpkg(tmp_path / "other.gpkg", moved(ON_MAP, "EPSG:3035"), "EPSG:3035"),
        geojson(tmp_path / "degrees.geojson", moved(ON_MAP, "EPSG:4326"), None),
        geojson(tmp_path / "unstated.geojson", ON_MAP),
    ):
        assert np.array_equal(searched(image, mask), WANTED), mask.name


def test_polygons_in_pixels_from_qupath_and_fiji(tmp_path):
    corners = shapely.get_coordinates(IN_PIXELS)[:-1]
    roifile.ImagejRoi.frompoints(corners).tofile(tmp_path / "polygon.roi")
    box = {"left": 10, "top": 5, "right": 40, "bottom": 25}
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name="a", **box).tofile(tmp_path / "set.zip")
    collection = json.loads(geojson(tmp_path / "qupath.geojson", IN_PIXELS).read_text())
    (tmp_path / "list.json").write_text(json.dumps(collection["features"]), "utf-8-sig")
    for mask in list(tmp_path.iterdir()):
        assert np.array_equal(searched(PICTURE, mask), WANTED), mask.name
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, **box).tofile(tmp_path / "oval.roi")
    oval = searched(PICTURE, tmp_path / "oval.roi")
    assert oval.sum() == pytest.approx(np.pi / 4 * WANTED.sum(), rel=0.02)
    assert np.argwhere(oval).mean(axis=0) == pytest.approx((14.5, 24.5))


def test_a_polygon_that_crosses_itself_keeps_both_lobes(tmp_path):
    bow = shapely.Polygon([(0, 0), (40, 40), (40, 0), (0, 40)])
    assert searched(PICTURE, geojson(tmp_path / "a.geojson", bow)).sum() == pytest.approx(
        800, abs=41
    )


def test_masks_that_cannot_be_meant_are_refused(tmp_path):
    two = gpkg(gpkg(tmp_path / "two.gpkg", ON_MAP, UTM["crs"]), ON_MAP, UTM["crs"], "lakes")
    (tmp_path / "junk.geojson").write_text("{")
    flawed = geojson(tmp_path / "flawed.geojson", IN_PIXELS, ON_MAP)
    flawed.write_text(flawed.read_text().replace("500020.0", "null"))
    for mask, message in [
        (geojson(tmp_path / "far.geojson", shapely.box(70, 0, 80, 9)), "No polygon"),
        (geojson(tmp_path / "dots.geojson", shapely.Point(5, 5)), "No polygon"),
        (geojson(tmp_path / "none.geojson"), "No polygon"),
        (gpkg(tmp_path / "map.gpkg", ON_MAP, UTM["crs"]), "not georeferenced"),
        (flawed, "Feature 2 of flawed.geojson"),
        (two, "2 layers"),
        (tmp_path / "junk.geojson", "cannot be read as polygons"),
    ]:
        with pytest.raises(InputError, match=message):
            searched(PICTURE, mask)
