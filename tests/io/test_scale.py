import numpy as np
import pytest
from rasterio import Affine
from samples import FEI_TAG, geotiff, tiff

from mpp.core.errors import InputError
from mpp.io.image import open_image
from mpp.io.units import parse_length

BLANK = np.zeros((40, 512), np.uint8)
MERCATOR_AT_60_NORTH = 8_399_738


def sides(scale):
    return np.linalg.norm(scale.matrix, axis=0).tolist()


@pytest.mark.parametrize(
    "text", ["8um", "8 µm", "8μm", " 8.0UM ", "8 microns", "0.8e1 micrometres"]
)
def test_spellings_of_a_length(text):
    assert parse_length(text) == (8, "um")


@pytest.mark.parametrize("text", ["", "um", "8,5um", "8 parsecs", "nan", "1e999", "8s", "8ms"])
def test_what_is_no_length(text):
    with pytest.raises(InputError, match="not a length"):
        parse_length(text)


def imagej(unit, per_unit=(2, 2), **more):
    return {"imagej": True, "resolution": per_unit, "metadata": {"unit": unit, **more}}


def gatan(unit, width, height):
    tags = [(65003, "s", 0, unit), (65004, "s", 0, unit)]
    return {"extratags": [*tags, (65009, "d", 1, width), (65010, "d", 1, height)]}


def metamorph(state):
    entries = [("state", "bool", state), ("x", "float", 0.65), ("y", "float", 0.65)]
    lines = "".join(
        f'<prop id="spatial-calibration-{key}" type="{kind}" value="{value}"/>'
        for key, kind, value in [*entries, ("units", "string", "um")]
    )
    text = f"<MetaData><PlaneInfo>{lines}</PlaneInfo></MetaData>"
    return {"description": text, "software": "MetaSeries", "metadata": None}


def zeiss(*lines):
    return {"extratags": [(34118, "s", 0, "\r\n".join(["0", *lines, ""]))]}


@pytest.mark.parametrize(
    ("options", "size", "unit"),
    [
        (imagej("micron"), [0.5, 0.5], "um"),
        (imagej("\\u00B5m", (2, 4)), [0.5, 0.25], "um"),
        (imagej("um", (2, 0.01), yunit="nm"), [0.5, 0.1], "um"),
        (imagej("\\u03BCm"), [0.5, 0.5], "um"),
        (imagej("\\u00C5"), [0.5, 0.5], "angstrom"),
        (imagej("\\u212B"), [0.5, 0.5], "angstrom"),
        (
            {"description": "Aperio Image Library\n512x40|AppMag = 20|MPP = 0.4990"},
            [0.499] * 2,
            "um",
        ),
        (gatan("nm", 0.2, 0.4), [0.2, 0.4], "nm"),
        (gatan("1/nm", 0.2, 0.2), [1, 1], "px"),
        (metamorph("on"), [0.65, 0.65], "um"),
        (metamorph("off"), [1, 1], "px"),
        (imagej("inch", (72, 72)), [1, 1], "px"),
        (imagej("pixel"), [1, 1], "px"),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.6}},
            [0.65, 0.6],
            "um",
        ),
        ({"ome": True, "metadata": {"PhysicalSizeX": 9, "PhysicalSizeXUnit": "nm"}}, [9, 9], "nm"),
        ({"ome": True}, [1, 1], "px"),
        ({"extratags": [(34682, "s", 0, FEI_TAG)], "resolution": (96, 96)}, [5, 5], "nm"),
        (zeiss("AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 2.5 nm"), [2.5, 2.5], "nm"),
        (zeiss("AP_PIXEL_SIZE", "Pixel Size = 2.5 nm"), [5, 5], "nm"),
        ({"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}, [0.5, 0.5], "um"),
        ({"resolution": (118.11, 118.11), "resolutionunit": "CENTIMETER"}, [1, 1], "px"),
        *[({"resolution": (dpi, dpi)}, [1, 1], "px") for dpi in (72, 96, 300, 1200)],
    ],
)
def test_pixel_size_of_a_tiff(tmp_path, options, size, unit):
    scale = open_image(tiff(tmp_path / "a.tif", BLANK, **options)).scale
    assert (sides(scale), scale.unit) == (pytest.approx(size), unit)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:32632", Affine(2, 0, 500_000, 0, -2, 5_400_000), [2, 2]),
        ("EPSG:32632", Affine(1.6, 0.6, 5e5, 1.2, -0.8, 5e6), [2, 1]),
        ("EPSG:2263", Affine(1, 0, 1e6, 0, -1, 2e5), [0.3048, 0.3048]),
        ("EPSG:7415", Affine(0.5, 0, 85_000, 0, -0.5, 447_000), [0.5, 0.5]),
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, MERCATOR_AT_60_NORTH), [0.50126, 0.50042]),
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), [0.55800, 1.11412]),
        ("IAU_2015:30100", Affine(1e-4, 0, 10, 0, -1e-4, 0), [3.03234, 3.03234]),
    ],
)
def test_map_units_become_metres_on_the_ground(tmp_path, crs, transform, metres):
    scale = open_image(geotiff(tmp_path / "a.tif", BLANK, crs=crs, transform=transform)).scale
    assert (sides(scale), scale.unit) == (pytest.approx(metres, rel=1e-4), "m")
    assert scale.to_pixels("10m") == pytest.approx(10 / np.sqrt(np.prod(metres)), rel=1e-4)


def test_a_transform_alone_has_no_unit(tmp_path):
    scale = open_image(geotiff(tmp_path / "a.tif", BLANK, crs=None)).scale
    assert (scale.size, scale.metres, scale.to_pixels(24)) == (2, None, 24)
    with pytest.raises(InputError, match="--pixel-size"):
        scale.to_pixels("8m")


def test_the_users_pixel_size_and_unit_win(tmp_path):
    path = geotiff(tmp_path / "a.tif", BLANK)
    scale = open_image(path, pixel_size="1m,50cm", unit="cm").scale
    assert scale.describe() == "pixels of 100 x 50 cm, from --pixel-size"
    assert scale.transform == open_image(path).scale.transform


@pytest.mark.parametrize("size", ["0.65", "0um", "-1m", "0,65um", "1m,1m,1m"])
def test_what_is_no_pixel_size(size):
    with pytest.raises(InputError, match="not a pixel size"):
        open_image(BLANK, pixel_size=size)
