"""LAS and LAZ files as grids of heights."""

import pickle
import struct

import numpy as np
import pytest
from landscapes import scan
from rasterio.crs import CRS

import mpp
from mpp.core.errors import InputError
from mpp.io import points
from mpp.io.image import open_image

FOOT = 1200 / 3937


def survey(density=6, side=60):
    """Points on a hillside with a flat roof of 20 x 10 m, and their classes."""
    x, y = np.random.default_rng(0).uniform(0, side, (2, round(density * side**2)))
    roof = (abs(x - 30) < 10) & (abs(y - 20) < 5)
    return x, y, np.where(roof, 112, 100 + 0.2 * x), np.where(roof, 6, 2)


@pytest.mark.parametrize(("density", "pixel"), [(0.3, 2), (1.3, 1), (6, 0.5), (60, 0.25)])
def test_the_pixel_follows_from_the_density(tmp_path, density, pixel):
    image = open_image(scan(tmp_path / "a.las", *survey(density)))
    assert image.scale.metres == pixel and image.read()[1].mean() > 0.99


def test_a_corridor_has_the_density_of_what_it_covers(tmp_path):
    x, y, z, _ = survey(12)
    assert open_image(scan(tmp_path / "a.las", 10 * x, 10 * x + y / 2, z)).scale.metres < 1


def test_each_pixel_has_its_highest_point_in_any_window_and_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(points, "CHUNK", 5000)
    x, y, _, _ = survey()
    z = np.random.default_rng(1).uniform(0, 30, len(x))
    classes = np.where(z > 29, 18, np.where(z > 28, 7, 1))
    image = open_image(scan(tmp_path / "a.laz", x.round(3), y.round(3), z, classes))
    expected, kept = np.zeros((120, 120)), z <= 28
    places = (2 * np.array([60 - y.round(3), x.round(3)])).astype(int).clip(0, 119)
    np.maximum.at(expected, tuple(places[:, kept]), z[kept])
    whole = image.read()[0][0]
    assert whole[expected > 0] == pytest.approx(expected[expected > 0], abs=0.001)
    assert (pickle.loads(pickle.dumps(image)).read((7, 50, 30, 9))[0] == whole[7:37, 50:59]).all()


@pytest.mark.parametrize(
    ("crs", "version", "across", "up", "epsg"),
    [
        (CRS.from_epsg(32631).to_wkt(), "1.4", 1, 1, 32631),
        ({1024: 1, 3072: 32631}, "1.2", 1, 1, 32631),
        ({1024: 1, 3072: 2263}, "1.2", FOOT, FOOT, 2263),
        ({1024: 1, 3072: 2263, 4099: 9001}, "1.2", FOOT, 1, 2263),
        (CRS.from_user_input("EPSG:32631+6360").to_wkt(), "1.4", 1, FOOT, 32631),
    ],
    ids=["wkt", "keys", "feet", "feet and metres", "compound"],
)
def test_a_building_in_any_crs_is_measured_in_metres(tmp_path, crs, version, across, up, epsg):
    x, y, z, classes = survey()
    x, y = x / across + 6e5, y / across + 2e5
    path = scan(tmp_path / "a.laz", x, y, z / up, classes, crs, version)
    result = mpp.detect(path, preset="buildings")
    (house,) = result.table.itertuples()
    assert CRS.from_wkt(result.origin.scale.crs).to_epsg() == epsg
    assert (house.map_x, house.map_y) == pytest.approx(
        (6e5 + 30 / across, 2e5 + 20 / across), abs=1
    )
    assert house.area == pytest.approx(200, rel=0.06)
    assert (house.height, house.intensity_mean) == pytest.approx((6, 6), abs=0.3)


def test_the_ground_class_shows_the_terrain_under_a_closed_canopy(tmp_path):
    x, y, _, _ = survey(10)
    ground, bare = 500 + 0.3 * x, np.arange(len(x)) % 20 == 0
    crowns = 25 - 2 * np.hypot(x % 6 - 3, y % 6 - 3)
    path = scan(tmp_path / "a.laz", x, y, ground + crowns * ~bare, np.where(bare, 2, 5))
    assert mpp.detect(path, preset="trees").table["height"].tolist() == pytest.approx(
        [24.7] * 100, abs=0.8
    )


def test_files_that_cannot_be_gridded_say_why(tmp_path):
    x, y, z, _ = survey()
    whole = scan(tmp_path / "a.las", x, y, z).read_bytes()
    (tmp_path / "short.las").write_bytes(whole[: -30 * 1000])
    (tmp_path / "bounds.las").write_bytes(whole[:179] + struct.pack("<d", 20) + whole[187:])
    (tmp_path / "text.laz").write_text("x,y,z")
    scan(tmp_path / "degrees.las", x / 100, y / 100, z, crs=CRS.from_epsg(4326).to_wkt())
    scan(tmp_path / "stray.las", np.append(x, 9e4), np.append(y, 9e4), np.append(z, 0))
    for name, cause in [
        ("short.las", "fewer points"),
        ("bounds.las", "outside the bounds"),
        ("text.laz", "cannot be read"),
        ("degrees.las", "in degrees"),
        ("stray.las", "stray points"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_image(tmp_path / name).read()
