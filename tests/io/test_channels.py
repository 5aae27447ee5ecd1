"""A file for each channel, and stains."""

import uuid

import numpy as np
import pytest
from samples import discs_at, result_of, tiff
from skimage.color import hed2rgb

import mpp
from mpp.core.errors import InputError
from mpp.io.image import open_image, open_planes
from mpp.io.listing import find_inputs
from mpp.result.origin import Origin

CHANNELS = "DAPI=*d0.tif, PH3=*d1.tif"


def plate(folder, *names, shape=(20, 30)):
    """The pixels of each file are its number, from 1."""
    for number, name in enumerate(names, 1):
        (folder / name).parent.mkdir(exist_ok=True)
        tiff(folder / name, np.full(shape, number, np.uint16), photometric="minisblack")


def means(image):
    return image.read_all()[0].mean(axis=(1, 2)).tolist()


def test_one_image_for_each_group_and_one_error_for_each_missing_partner(tmp_path, caplog):
    plate(tmp_path, "A1_d0.tif", "A1_d1.TIF", "A2_d1.tif", "A3_d0.tif", "notes.tif")
    paths = find_inputs([tmp_path], reading={"channels": CHANNELS})
    assert [path.name for path in paths] == ["A1_d0.tif", "A2_d1.tif", "A3_d0.tif"]
    assert len(caplog.messages) == 1 and "notes.tif" in caplog.text
    assert find_inputs([tmp_path / "A1_d1.TIF"], reading={"channels": CHANNELS}) == paths[:1]
    image = open_image(paths[0], channels=CHANNELS)
    assert (image.channels, means(image)) == (("DAPI", "PH3"), [1, 2])
    for path, missing in zip(paths[1:], ("A2_d0.tif", "A3_d1.tif"), strict=True):
        with pytest.raises(InputError, match=f"{path.name} has no partner .* {missing} is missing"):
            open_planes(path, channels=CHANNELS)


def test_a_result_finds_and_guards_all_its_files(tmp_path):
    (tmp_path / "old").mkdir()
    plate(tmp_path / "old", "A1_d0.tif", "A1_d1.tif")
    reading = {"channels": CHANNELS, "channel": "PH3"}
    result = result_of(discs_at([(9, 9)], 4), tmp_path / "old/A1_d1.tif", reading=reading)
    assert result.measurements["intensity_mean_PH3"] == [2]
    result.save(tmp_path / "old/a.mpp.json")
    folder = (tmp_path / "old").rename(tmp_path / "new")
    origin = mpp.load(folder / "a.mpp.json").origin
    assert origin.files == [folder / "A1_d0.tif", folder / "A1_d1.tif"]
    assert origin.matches(origin.open()) and origin.open().channels == ("PH3",)
    plate(folder, "A1_d1.tif")
    with pytest.raises(InputError, match="has changed"):
        origin.open()


@pytest.mark.parametrize(
    ("channels", "names"),
    [
        ("a=*.tif,b=*_gfp.tif", ["x.tif", "x_gfp.tif"]),
        ({"a": "dapi/*.tif", "b": "gfp/*.tif"}, ["dapi/x.tif", "gfp/x.tif"]),
        ("a=*_w1*.tif,b=*_w2*.tif", [f"x_w{k}{uuid.UUID(int=k)}.tif" for k in (1, 2)]),
        ("a=[1] ?.tif,b=[2] ?.tif", ["[1] x.tif", "[2] x.tif"]),
    ],
)
def test_names_as_plate_readers_write_them(tmp_path, channels, names):
    plate(tmp_path, *names, shape=(2, 20, 30))
    [path] = find_inputs([tmp_path / name for name in names], reading={"channels": channels})
    image = open_image(path, channels=channels, plane=2)
    assert means(Origin.of(image).open()) == [1, 2]


def test_a_channel_saved_in_false_colour(tmp_path):
    for name, colour in (("d0.tif", (0, 0, 70)), ("d1.tif", (0, 30, 0))):
        tiff(tmp_path / name, np.full((9, 9, 3), colour, np.uint8))
    assert means(open_image(tmp_path / "d0.tif", channels=CHANNELS)) == [70, 30]


def test_channels_that_cannot_be_meant(tmp_path):
    plate(tmp_path, "d0.tif")
    plate(tmp_path, "d1.tif", shape=(9, 9))
    for channels, message in [
        (CHANNELS, "differ in size"),
        ("*d0.tif,*d1.tif", "its own name and pattern"),
        ("a=*d0.tif,A=*d1.tif", "its own name and pattern"),
        ("a=*d0.tif,b=d1.tif", "same wildcards"),
        ("a=*.png,b=*.jpg", "fits a pattern"),
    ]:
        with pytest.raises(InputError, match=message):
            [path] = find_inputs([tmp_path], reading={"channels": channels})
            open_planes(path, channels=channels)


def tissue(white=255, dtype=np.uint8):
    """A blue nucleus at x = 10 and a brown one at x = 30."""
    stains = np.zeros((20, 40, 3))
    stains[3:17, 3:17, 0], stains[3:17, 23:37, 2] = 0.1, 0.15
    light = white * hed2rgb(stains)
    return (light if white == 1 else light.round()).astype(dtype)


@pytest.mark.parametrize(("white", "dtype"), [(255, "u1"), (4095, "u2"), (65535, "u2"), (1, "f4")])
def test_a_stain_is_searched_and_all_are_measured(tmp_path, white, dtype):
    path = tiff(tmp_path / "a.tif", tissue(white, dtype), photometric="rgb")
    result = result_of(discs_at([(10, 10), (30, 10)], 4), path, reading={"channel": "DAB"})
    assert result.measurements["intensity_mean_dab"] == pytest.approx([0, 0.15], abs=0.003)
    assert result.measurements["intensity_mean_hematoxylin"] == pytest.approx([0.1, 0], abs=0.003)
    [searched] = result.origin.open().read()[0]
    assert searched[10, [0, 10, 30]] == pytest.approx([0, 0, 0.15], abs=0.003)


def test_stains_are_added_to_colour_images_only():
    image = open_image(tissue()).with_stains().with_stains()
    assert image.raster.channels == ("red", "green", "blue", "hematoxylin", "eosin", "dab")
    assert np.array_equal(image.read()[0], np.moveaxis(tissue(), -1, 0))
    assert image.read_all()[0][5, 10, 30] == pytest.approx(0.15, abs=0.003)
    assert open_image(tissue()[..., 0]).with_stains().raster.channels == ("1",)
    with pytest.raises(InputError, match="Only a colour image has stains"):
        open_image(tissue()[..., 0], channel="eosin")
