import json
import zipfile
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import rasterio.warp
import roifile
import shapely
from PIL import Image as Picture
from rasterio import Affine
from samples import UTM, discs_at, geotiff, result_of, tiff
from scipy.ndimage import gaussian_filter

from mpp.core.errors import InputError
from mpp.io import label_images
from mpp.io.geojson import write_geojson
from mpp.io.image import open_image, open_planes
from mpp.io.listing import find_inputs
from mpp.io.polygons import burn
from mpp.result.origin import Origin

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


def with_palette(path, values, colours):
    picture = Picture.fromarray(values.astype(np.uint8))
    picture.putpalette(bytes(colours))
    picture.save(path)
    return path


def test_a_masks_palette_never_says_where_to_search(tmp_path):
    inverting = with_palette(
        tmp_path / "a.png", WANTED * 255, np.repeat(range(255, -1, -1), 3).tolist()
    )
    assert np.array_equal(searched(PICTURE, inverting), WANTED)
    shrunk = with_palette(tmp_path / "b.png", WANTED, [255, 255, 255, 0, 0, 0])
    with pytest.raises(InputError, match="either could be its background"):
        searched(PICTURE, shrunk)


def test_each_label_is_a_region_of_exactly_its_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr(label_images, "BLOCK", 32)
    labels = np.random.default_rng(0).integers(0, 9, (8, 12)).repeat(5, 0).repeat(5, 1) * 300
    image = open_image(PICTURE, mask=tiff(tmp_path / "m.tif", labels.astype(np.float32)))
    regions = Origin.of(image).regions()
    assert regions.names == [str(300 * k) for k in range(1, 9)]
    assert shapely.is_valid(regions.polygons).all()
    assert np.array_equal(burn(regions.polygons, 300 * np.arange(1, 9), (0, 0, 40, 60)), labels)
    assert np.array_equal(image.read()[1], labels > 0)
    assert replace(image, mask=None).read()[1].all()


def test_colours_are_labels_but_a_soft_edge_is_not():
    colours = np.zeros((40, 60, 3), np.uint8)
    colours[:9, :9], colours[20:, 20:] = (255, 0, 0), (0, 0, 16)
    assert open_image(PICTURE, mask=colours).mask.names == ["#000010", "#ff0000"]
    soft = gaussian_filter(WANTED * 255.0, 1.5).astype(np.uint8)
    for plain in (WANTED, WANTED * 255, soft, soft / 255, np.dstack([WANTED * np.uint8(255)] * 3)):
        assert Origin.of(open_image(PICTURE, mask=plain)).regions() is None


def test_a_stack_of_masks_goes_plane_by_plane():
    images = open_planes(np.stack([PICTURE] * 2), mask=np.stack([WANTED, ~WANTED]))
    assert np.array_equal([image.read()[1] for image in images], [WANTED, ~WANTED])


@pytest.mark.parametrize("place", ["masks", "."])
def test_a_folder_gives_each_image_its_own_mask(tmp_path, place):
    images = [tiff(tmp_path / name, PICTURE) for name in ("a.ome.tif", "b.tif", "c.tif")]
    (folder := tmp_path / place).mkdir(exist_ok=True)
    Picture.fromarray(~WANTED).save(folder / ("A_mask.png" if place == "." else "a.png"))
    geojson(folder / "b.geojson", IN_PIXELS)
    assert find_inputs([tmp_path, folder], reading={"mask": folder}) == images
    assert np.array_equal(Origin.of(open_image(images[0], mask=folder)).open().read()[1], ~WANTED)
    assert np.array_equal(searched(images[1], folder), WANTED)
    with pytest.raises(InputError, match=r"holds no mask for c\.tif"):
        searched(images[2], folder)


def test_a_mask_may_be_named_after_the_well_of_channel_files(tmp_path):
    (tmp_path / "masks").mkdir()
    geojson(tmp_path / "masks/A1.geojson", IN_PIXELS)
    first, _ = (tiff(tmp_path / f"A1_d{k}.tif", PICTURE) for k in (0, 1))
    image = open_image(first, channels="a=*d0.tif,b=*d1.tif", mask=tmp_path / "masks")
    assert np.array_equal(image.read()[1], WANTED)


def test_curved_rois_have_the_area_that_imagej_measures(tmp_path):
    spline = roifile.ImagejRoi.frompoints([[5, 5], [80, 12], [60, 40], [75, 85], [20, 60]])
    spline.roitype, spline.options = roifile.ROI_TYPE.POLYGON, roifile.ROI_OPTIONS.SPLINE_FIT
    box = {"roitype": roifile.ROI_TYPE.RECT, "left": 5, "top": 5, "right": 85, "bottom": 45}
    curves = np.float32([0, 5, 5, 2, 50, 0, 80, 30, 3, 90, 60, 50, 95, 20, 70, 4])
    for roi, area in [
        (spline, 4565),
        (roifile.ImagejRoi(rounded_rect_arc_size=60, **box), 2692),
        (roifile.ImagejRoi(multi_coordinates=curves, shape_roi_size=len(curves), **box), 4119),
    ]:
        roi.tofile(tmp_path / "a.roi")
        assert searched(np.ones((100, 100)), tmp_path / "a.roi").sum() == pytest.approx(
            area, abs=10
        )


def test_qupaths_planes_and_classes(tmp_path):
    def feature(z, kind="annotation", **properties):
        plane = {"plane": {"c": -1, "z": z, "t": 0}} if z else {}
        geometry = shapely.geometry.mapping(IN_PIXELS) | plane
        return {"geometry": geometry, "properties": {"objectType": kind, **properties}}

    features = [
        feature(0, classification={"name": "Tumor", "color": [200, 0, 0]}),
        feature(0, "cell"),
        feature(2, classification={"names": ["Stroma", "Dense"]}),
        feature(2, name="Edge", classification={"name": "Tumor"}),
    ]
    (mask := tmp_path / "a.geojson").write_text(json.dumps(features))
    stack = tiff(tmp_path / "a.tif", np.stack([PICTURE] * 3), imagej=True, metadata={"axes": "ZYX"})
    images = [Origin.of(image).open() for image in open_planes(stack, mask=mask)]
    assert [image.mask.names for image in images] == [["Tumor"], [], ["Stroma: Dense", "Edge"]]
    assert [image.read()[1].sum() for image in images] == [600, 0, 600]
    assert len(open_image(stack, mask=mask, project="max").mask.names) == 3
    assert np.array_equal(searched(geotiff(tmp_path / "b.tif", PICTURE), mask), WANTED)


def test_detections_tell_qupath_their_plane(tmp_path):
    image = open_image(np.ones((2, 3, 9, 9)), axes="TZYX", plane=6)
    polygons, columns = [np.array([IN_PIXELS])], {"id": np.array([1])}
    write_geojson(tmp_path / "a.geojson", polygons, columns, image.scale, image)
    [feature] = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert feature["geometry"]["plane"] == {"c": -1, "z": 2, "t": 1}


@pytest.mark.parametrize(("slices", "counts"), [((2, 2), [2, 2, 2]), ((1, 3), [1, 0, 1])])
def test_fijis_slices_count_if_they_differ(tmp_path, slices, counts):
    box = {"roitype": roifile.ROI_TYPE.RECT, "right": 9, "bottom": 9}
    rois = [roifile.ImagejRoi(name=str(k), position=z, **box) for k, z in enumerate(slices)]
    roifile.roiwrite(tmp_path / "a.zip", rois)
    images = open_planes(np.stack([PICTURE] * 3), mask=tmp_path / "a.zip")
    assert [len(image.mask.names) for image in images] == counts


@pytest.mark.parametrize(("west", "drawn"), [(200, -160), (-160, 200), (179.98, -180.02)])
def test_longitudes_to_360(tmp_path, west, drawn):
    place = {"crs": "EPSG:4326", "transform": Affine(1e-3, 0, west, 0, -1e-3, 20)}
    box = shapely.box(drawn + 0.01, 19.975, drawn + 0.04, 19.995)
    far = shapely.box(west - 181, 10, west - 179, 30)
    image = geotiff(tmp_path / "a.tif", PICTURE, **place)
    assert np.array_equal(searched(image, geojson(tmp_path / "a.geojson", box, far)), WANTED)


def test_a_zipped_shapefile(tmp_path):
    gpkg(tmp_path / "town.shp", moved(ON_MAP, "EPSG:3035"), "EPSG:3035")
    with zipfile.ZipFile(tmp_path / "plots!.zip", "w") as archive:
        archive.writestr("__MACOSX/plots/._town.shp", "junk")
        for part in tmp_path.glob("town.*"):
            archive.write(part, f"plots/{part.name}")
    image = geotiff(tmp_path / "a.tif", PICTURE)
    assert np.array_equal(searched(image, tmp_path / "plots!.zip"), WANTED)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_a_map_without_a_crs_is_still_a_map(tmp_path):
    image = geotiff(tmp_path / "a.tif", PICTURE, crs=None)
    shifted = Affine(2, 0, 500_020, 0, -2, 5_399_990)
    for mask in (
        gpkg(tmp_path / "map.gpkg", ON_MAP, None),
        geojson(tmp_path / "map.geojson", ON_MAP),
        geojson(tmp_path / "pixels.geojson", IN_PIXELS),
        geotiff(tmp_path / "m.tif", PICTURE[:20, :30], crs=None, transform=shifted),
    ):
        assert np.array_equal(searched(image, mask), WANTED), mask.name
    result_of(discs_at([(20, 10)], 5), image).save(tmp_path / "out.gpkg")
    [centre] = shapely.centroid(shapely.from_wkb(pyogrio.raw.read(tmp_path / "out.gpkg")[2]))
    assert (centre.x, centre.y) == pytest.approx((500_041, 5_399_979), abs=0.01)
