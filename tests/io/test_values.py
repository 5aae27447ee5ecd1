"""Stored values are measured as stored."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture
from samples import geotiff, tiff

from mpp.core.errors import InputError
from mpp.io.image import open_image, open_planes
from mpp.result.origin import Origin

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(1, 250, (20, 30), np.uint8)
RAMP = np.arange(256, dtype=np.uint8)
TABLES = {
    "inverted": np.stack([RAMP[::-1]] * 3),
    "green": np.stack([0 * RAMP, RAMP, 0 * RAMP]),
    "stretched": np.stack([np.clip(3 * (RAMP - 50.0), 0, 255).astype(np.uint8)] * 3),
}


def bands_of(source, **reading):
    return open_image(source, **reading).read()[0]


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.gif", "a.tif", "placed.png"])
@pytest.mark.parametrize("table", TABLES)
def test_a_table_for_display_changes_no_value(tmp_path, name, table):
    picture = Picture.fromarray(GREY)
    picture.putpalette(TABLES[table].T.tobytes())
    picture.save(tmp_path / name, optimize=False)
    (tmp_path / "placed.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert np.array_equal(bands_of(tmp_path / name), [GREY])


def test_a_palette_of_some_greys_holds_the_values(tmp_path):
    Picture.fromarray(GREY // 8 * 8).save(tmp_path / "a.gif", optimize=True)
    assert np.array_equal(bands_of(tmp_path / "a.gif"), [GREY // 8 * 8])


def test_zero_is_white_unless_imagej_only_displayed_it_so(tmp_path):
    plain = tiff(tmp_path / "a.tif", GREY, photometric="miniswhite")
    assert np.array_equal(bands_of(plain), [255 - GREY])
    fiji = {"description": "ImageJ=1.53t\n", "metadata": None}
    for shown in (
        {"photometric": "miniswhite"},
        {"colormap": RANDOM.integers(0, 65535, (3, 256), "u2")},
    ):
        assert np.array_equal(bands_of(tiff(tmp_path / "b.tif", GREY, **fiji, **shown)), [GREY])


def test_imagej_stores_signed_values_with_an_offset(tmp_path):
    signed = GREY.astype(int) - 100
    text = "ImageJ=1.53t\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value\n"
    path = tiff(tmp_path / "a.tif", (signed + 32768).astype("u2"), description=text, metadata=None)
    assert np.array_equal(bands_of(path), [signed])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_an_lsm_of_one_channel_and_its_scale(tmp_path, dtype):
    info = np.zeros(1, tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"] = 0x0400494C, info.nbytes
    for axis, length in zip(("X", "Y", "Z", "Channels", "Time"), (30, 20, 1, 1, 1), strict=True):
        info[f"Dimension{axis}"] = length
    info["VoxelSizeX"] = info["VoxelSizeY"] = 4e-7
    pixels, path = GREY * np.array(np.iinfo(dtype).max // 255, dtype), tmp_path / "a.lsm"
    tags = [
        (34412, "B", info.nbytes, info.tobytes()),
        (321, "H", 768, RANDOM.permutation(768).tolist()),
    ]
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, metadata=None, extratags=tags)
        file.write(np.zeros((8, 8), "u1"), subfiletype=1, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:  # No writer gives 16 bits such a palette.
        file.pages.first.tags[262].overwrite(3)
        file.filehandle.seek(file.pages.first.tags[321].offset)
        file.filehandle.write(struct.pack("<H", 320))
    assert np.array_equal(bands_of(path), [pixels])
    assert open_image(path).scale.describe() == "pixels of 0.4 um, from the LSM metadata"


@pytest.mark.parametrize("highest", [100, 255, 4095, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_netpbm_whatever_its_maximum(tmp_path, magic, highest):
    values = RANDOM.integers(0, highest, (4, 5, 3 if magic in ("P3", "P6") else 1))
    body = values.astype(">u2" if highest > 255 else "u1").tobytes()
    body = " ".join(map(str, values.ravel())).encode() if magic < "P4" else body
    (tmp_path / "a.pnm").write_bytes(f"{magic}\n# note\n5 4\n{highest}\n".encode() + body)
    assert np.array_equal(bands_of(tmp_path / "a.pnm"), np.moveaxis(values, -1, 0))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright_as_pillow_turns_it(tmp_path, orientation):
    options = {"resolution": (1e4, 2e4), "resolutionunit": 3, "compression": "lzw"}
    path = tiff(tmp_path / "a.tif", GREY, extratags=[(274, "H", 1, orientation)], **options)
    image, expected = open_image(path), np.asarray(Picture.open(path))
    assert (
        expected.shape == (image.height, image.width) == GREY.shape[:: 1 if orientation < 5 else -1]
    )
    assert np.array_equal(image.read((2, 3, 7, 11))[0][0], expected[2:9, 3:14])
    assert np.diag(image.scale.matrix) == pytest.approx([1, 0.5][:: 1 if orientation < 5 else -1])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_fourth_channel_of_data_is_not_alpha(tmp_path, dtype):
    pixels = RANDOM.integers(1, 250, (20, 30, 4)).astype(dtype)
    pixels[5:, :, 3] = 0
    bands = np.moveaxis(pixels, -1, 0)
    tagged = geotiff(tmp_path / "b.tif", bands, photometric="rgb", alpha="yes")
    for source in (pixels, tiff(tmp_path / "a.tif", pixels), tagged):
        assert np.array_equal(bands_of(source), bands)


def test_true_alpha_hides_and_what_could_be_either_is_refused(tmp_path):
    pixels = RANDOM.integers(1, 250, (20, 30, 4), np.uint8)
    pixels[:, :5, 3], pixels[:, 6:, 3] = 0, 255
    for source in (pixels, pixels / 255, tiff(tmp_path / "a.tif", pixels)):
        image = open_image(source)
        assert (len(image.channels), image.read()[1].sum()) == (3, 20 * 25)
    pixels[:, :25, 3] = 0
    with pytest.raises(InputError, match="may be data, or transparency"):
        open_image(pixels)
    assert open_image(pixels, axes="YXS").read()[1].sum() == 20 * 5
    assert bands_of(pixels, axes="YXC").shape == (4, 20, 30)


def test_axes_say_what_an_array_holds(tmp_path):
    pixels = RANDOM.integers(1, 250, (5, 2, 3, 4))
    assert np.array_equal(bands_of(pixels[:, 0], axes="cyx"), pixels[:, 0])
    np.save(tmp_path / "a.npy", pixels)
    image = open_planes(tmp_path / "a.npy", axes="CZXY")[1]
    assert image.position == {"Z": 2}
    assert np.array_equal(Origin.of(image).open().read()[0], pixels[:, 1].swapaxes(1, 2))
    for axes in ("CYX", "CCYX", "CZYW", "ZSYX"):
        with pytest.raises(InputError, match="does not describe"):
            open_planes(pixels, axes=axes)
    with pytest.raises(InputError, match="names its own axes"):
        open_planes(tiff(tmp_path / "a.tif", GREY), axes="YX")


def test_a_compression_that_we_lack_is_not_called_damage(tmp_path):
    path = tiff(tmp_path / "a.tif", GREY, compression="zlib")
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(32809)
    with pytest.raises(InputError, match="of a kind that mpp does not read"):
        bands_of(path)
