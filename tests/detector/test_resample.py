import numpy as np
import pytest

from mpp.io.image import open_image
from mpp.maps import resample
from mpp.maps.resample import Levels, Resampled
from mpp.maps.windows import Box, sample
from mpp.shapes.objects import CIRCLE, Objects

ROWS, COLUMNS = np.mgrid[:90, :130]
RAMP = 3.0 * COLUMNS + 2.0 * ROWS


@pytest.mark.parametrize("shrink", [0.7, 1, 2, 3.3])
@pytest.mark.parametrize("pixel_size", [None, "2m,1m"])
def test_a_pixel_lies_where_it_maps_to(shrink, pixel_size):
    view = Resampled(open_image(RAMP, pixel_size=pixel_size), Levels(), shrink)
    box = Box(3, 5, 10, 12)
    here = Objects([4, 7, 1, 1, 0, 0], (CIRCLE,))
    there = view.to_image(here, box)
    assert view.read(box)[0][0, 7, 4] == pytest.approx(3 * there.x[0] + 2 * there.y[0], abs=0.3)
    assert view.from_image(there, box).rows == pytest.approx(here.rows)


def test_windows_and_strips_agree_with_the_whole(monkeypatch):
    view = Resampled(open_image(np.random.default_rng(0).random((90, 130))), Levels(), 2.7)
    whole, _ = view.read(view.whole)
    monkeypatch.setattr(resample, "CHUNK_PIXELS", 500)
    part, _ = view.read(Box(11, 20, 22, 28))
    assert part == pytest.approx(whole[:, 11:, 20:], abs=1e-4)


def test_voids_do_not_darken_their_surroundings():
    view = Resampled(open_image(np.where(COLUMNS < 41, np.nan, 7.0)), Levels(), 3)
    bands, valid = view.read(view.whole)
    assert valid[:, 14:].all() and not valid[:, :13].any()
    assert resample.filled(bands, valid) == pytest.approx(7)


def test_samples_find_the_little_valid_ground_of_a_large_image():
    pixels = np.full((2000, 2000), np.nan, np.float32)
    pixels[1700:1800, 100:200] = 1
    assert sum(valid.sum() for _, valid in sample(open_image(pixels).read, pixels.shape)) == 100**2


def test_samples_leave_no_gap_between_them():
    pixels = np.full((2000, 2000), np.nan, np.float32)
    pixels[390:395, 1990:] = 1
    assert sum(valid.sum() for _, valid in sample(open_image(pixels).read, pixels.shape)) == 50
