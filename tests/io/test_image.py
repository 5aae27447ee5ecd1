import pickle
import socket
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image as Picture
from rasterio.enums import ColorInterp
from samples import FEI_TAG, geotiff, tiff

from mpp.core.errors import InputError
from mpp.io.image import open_image, open_planes
from mpp.io.readers import list_images


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def bands_of(source, **options):
    return open_image(source, **options).read()[0]


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True, "rowsperstrip": 7},
        {"compression": "lzw", "rowsperstrip": 7, "predictor": True},
        {"compression": "zstd", "rowsperstrip": 70},
        {"tile": (16, 32)},
        {"tile": (32, 16), "compression": "zlib", "byteorder": ">"},
    ],
    ids=str,
)
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_any_window_of_a_tiff_is_that_part_of_the_array(tmp_path, layout, planar):
    stack = noise(2, 3, 70, 90)
    stored = stack if planar == "separate" else np.moveaxis(stack, 1, -1)
    path = tiff(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=planar, **layout)
    image = pickle.loads(pickle.dumps(open_image(path, plane=2)))
    padded = np.pad(stack[1], ((0, 0), (100, 200), (100, 200)))
    rng = np.random.default_rng(1)
    for top, left, height, width in rng.integers((-30, -30, 1, 1), (80, 100, 60, 60), (25, 4)):
        bands, valid = image.read((top, left, height, width))
        expected = padded[:, top + 100 : top + 100 + height, left + 100 : left + 100 + width]
        assert np.array_equal(bands, expected)
        assert np.array_equal(valid, expected[0] > 0)


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8"]
)
def test_every_number_type(tmp_path, dtype):
    pixels = noise(20, 30, dtype=dtype)
    np.save(tmp_path / "a.npy", pixels)
    for source in (pixels, tmp_path / "a.npy", tiff(tmp_path / "a.tif", pixels)):
        assert np.array_equal(bands_of(source)[0], pixels)


@pytest.mark.parametrize(
    ("shape", "options", "planes", "channels"),
    [
        ((3, 20, 30), {"imagej": True, "metadata": {"axes": "ZYX"}}, 3, 1),
        ((2, 20, 30), {"imagej": True, "metadata": {"axes": "CYX"}}, 1, 2),
        ((5, 20, 30), {"imagej": True, "metadata": {"axes": "CYX"}}, 1, 5),
        ((3, 2, 20, 30), {"imagej": True, "metadata": {"axes": "ZCYX"}}, 3, 2),
        ((3, 2, 20, 30), {"imagej": True, "metadata": {"axes": "TCYX"}, "truncate": True}, 3, 2),
        ((20, 30, 2), {"planarconfig": "contig", "metadata": None}, 1, 2),
        ((20, 30, 5), {"planarconfig": "contig", "metadata": {"axes": "YXC"}}, 1, 5),
        ((3, 20, 30), {"photometric": "rgb", "planarconfig": 2, "metadata": {"axes": "ZYX"}}, 3, 1),
        ((4, 20, 30), {"photometric": "rgb", "planarconfig": 2, "metadata": {"axes": "CYX"}}, 1, 4),
        ((3, 20, 30), {"photometric": "minisblack", "metadata": None}, 3, 1),
        ((3, 20, 30), {"photometric": "minisblack", "volumetric": True, "tile": (2, 16, 16)}, 3, 1),
    ],
)
def test_the_axes_of_the_file_decide_what_is_a_plane(tmp_path, shape, options, planes, channels):
    pixels = noise(*shape)
    images = open_planes(tiff(tmp_path / "a.tif", pixels, **options))
    expected = pixels if shape[-1] == 30 else np.moveaxis(pixels, -1, 0)
    assert [image.plane for image in images] == list(range(1, planes + 1))
    assert np.array_equal([i.read()[0] for i in images], expected.reshape(planes, channels, 20, 30))


def test_channels_by_name_or_number_with_depth_varying_fastest(tmp_path):
    pixels = noise(2, 3, 20, 30)
    metadata = {"axes": "CZYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    path = tiff(tmp_path / "a.ome.tif", pixels, photometric="minisblack", metadata=metadata)
    for channel in ("DAPI", "dapi", 2, "2"):
        assert np.array_equal(bands_of(path, channel=channel, plane=3), pixels[1:, 2])
    for channel in ("DAPPI", 0, 3):
        with pytest.raises(InputError, match="from 1 to 2 or a name: GFP, DAPI"):
            open_planes(path, channel=channel)
    with pytest.raises(InputError, match="3 plane"):
        open_image(path)
    with pytest.raises(InputError, match="open already"):
        open_image(open_image(path, plane=1), channel="DAPI")


@pytest.mark.parametrize("project", ["max", "mean"])
def test_projection_is_over_depth_for_each_time(tmp_path, project):
    pixels = noise(2, 3, 2, 20, 30) + 65_000
    path = tiff(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "TZCYX"})
    images = open_planes(path, project=project)
    assert np.allclose([image.read()[0] for image in images], getattr(pixels, project)(axis=1))
    assert images[1].position == {"T": 2}
    assert open_image(path, plane=6).position == {"T": 2, "Z": 3}


def test_projection_passes_over_missing_values():
    stack = np.full((2, 6, 6), -3.0)
    stack[0, 0, :2] = stack[1, 0, 0] = np.nan
    bands, valid = open_image(stack, project="mean").read()
    assert (bands[0, 0, 1], valid[0, 0], valid.sum()) == (-3, False, 35)


def test_pages_written_one_by_one_are_planes_and_a_thumbnail_is_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for shape in [(5, 6), (20, 30), (20, 30)]:
            file.write(noise(*shape))
    assert [(i.height, i.width) for i in open_planes(tmp_path / "a.tif")] == [(20, 30)] * 2


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp", "a.tif"])
def test_a_palette_becomes_colours(tmp_path, name):
    picture = Picture.fromarray(noise(20, 30, 3, dtype=np.uint8)).quantize(16)
    picture.save(tmp_path / name)
    expected = np.moveaxis(np.asarray(picture.convert("RGB")), -1, 0)
    assert np.array_equal(bands_of(tmp_path / name), expected)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_the_black_of_cmyk_is_not_alpha(tmp_path, name):
    Picture.new("CMYK", (30, 20), (0, 255, 255, 0)).save(tmp_path / name)
    bands, valid = open_image(tmp_path / name).read()
    assert valid.all()
    assert np.allclose(bands.mean(axis=(1, 2)), (255, 0, 0), atol=2)


def test_one_bit_and_jpeg_tiffs(tmp_path):
    bits = noise(20, 30) > 60
    Picture.fromarray(bits).save(tmp_path / "a.tif", compression="group4")
    assert np.array_equal(bands_of(tmp_path / "a.tif")[0], bits)
    colour = np.full((32, 48, 3), (200, 50, 20), np.uint8)
    path = tiff(tmp_path / "b.tif", colour, compression="jpeg", tile=(16, 16))
    assert np.allclose(bands_of(path).mean(axis=(1, 2)), (200, 50, 20), atol=2)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Picture.Exif()
    exif[274] = 6
    stored = np.zeros((16, 32), np.uint8)
    stored[:8, :8] = 255
    Picture.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
    assert np.allclose(bands_of(tmp_path / "a.jpg")[0], np.rot90(stored, -1), atol=3)


def test_png_keeps_16_bits_and_its_transparent_value(tmp_path):
    colour = noise(20, 30, 3) * 300
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(colour))
    assert np.array_equal(bands_of(tmp_path / "a.png"), np.moveaxis(colour, -1, 0))
    for dtype in (np.uint8, np.uint16):
        grey = noise(20, 30, dtype=dtype)
        Picture.fromarray(grey).save(tmp_path / f"{grey.itemsize}.png", transparency=7)
        bands, valid = open_image(tmp_path / f"{grey.itemsize}.png").read()
        assert np.array_equal(valid, grey != 7)
        assert np.array_equal(bands, [grey * valid])


def test_only_zero_alpha_hides_and_colours_come_as_rgb(tmp_path):
    pixels = noise(4, 20, 30)
    pixels[3, :, :10], pixels[3, :, 12:] = 0, 65535
    path = geotiff(tmp_path / "a.tif", pixels, photometric="rgb", alpha="yes")
    with rasterio.open(path, "r+") as file:
        file.colorinterp = [ColorInterp[name] for name in ("blue", "green", "red", "alpha")]
    bands, valid = open_image(path).read()
    assert np.array_equal(valid, pixels[3] > 0)
    assert np.array_equal(bands, pixels[2::-1] * valid)
    assert np.array_equal(bands_of(path, channel=1), bands[2:])


def test_nodata_must_be_in_every_channel(tmp_path):
    pixels = noise(3, 20, 30, dtype=np.uint8)
    pixels[:, 0, 0] = pixels[1, 5, 5] = 0
    _, valid = open_image(geotiff(tmp_path / "a.tif", pixels, nodata=0)).read()
    assert np.argwhere(~valid).tolist() == [[0, 0]]


@pytest.mark.parametrize(("void", "declared"), [(-9999, -9999), (np.nan, None), (-3.4e38, None)])
def test_voids_in_a_surface_model(tmp_path, void, declared):
    heights = noise(20, 30, dtype=np.float32)
    heights[3, 4] = void
    bands, valid = open_image(geotiff(tmp_path / "a.tif", heights, nodata=declared)).read()
    assert np.argwhere(~valid).tolist() == [[3, 4]]
    assert bands.min() == 0


def test_packed_heights_are_unpacked(tmp_path):
    with rasterio.open(geotiff(tmp_path / "a.tif", noise(20, 30)), "r+") as file:
        file.scales, file.offsets = [0.01], [100]
    assert np.allclose(bands_of(tmp_path / "a.tif")[0], noise(20, 30) / 100 + 100)


def test_other_rasters_of_gdal_and_world_files(tmp_path):
    image = open_image(geotiff(tmp_path / "a.img", noise(20, 30), driver="HFA"))
    assert (image.scale.metres, image.read()[0].tolist()) == (2, [noise(20, 30).tolist()])
    Picture.fromarray(noise(20, 30)).save(tmp_path / "b.png")
    (tmp_path / "b.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert open_image(tmp_path / "b.png").scale.transform == (2, 0, 100, 0, -2, 200)


def test_a_raster_on_a_server_is_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        for source in (url, f"/vsicurl/{url}"):
            (tmp_path / "a.vrt").write_text(
                '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand dataType="Byte">'
                f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
                "</VRTRasterBand></VRTDataset>"
            )
            with rasterio.Env(GDAL_HTTP_TIMEOUT=1), pytest.raises(InputError):
                bands_of(tmp_path / "a.vrt")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_masked_arrays_and_the_data_bar_are_not_valid(tmp_path):
    masked = np.ma.masked_less(noise(20, 30), 50)
    assert np.array_equal(open_image(masked).read()[1], ~masked.mask)
    path = tiff(tmp_path / "a.tif", noise(240, 30), extratags=[(34682, "s", 0, FEI_TAG)])
    assert open_image(path).read((190, 0, 50, 30))[1].sum(axis=0).tolist() == [10] * 30


def test_reading_leaves_the_callers_array_alone():
    pixels = np.full((6, 6), np.nan)
    open_image(pixels).read()
    assert np.isnan(pixels).all()


def test_overview_is_the_mean_of_valid_pixels():
    pixels = noise(50, 70, dtype=float)
    pixels[:10, :15] = np.nan
    bands, valid = open_image(pixels).overview(7)
    assert np.argwhere(~valid).tolist() == [[0, 0]]
    assert bands[0, 0, 1] == pytest.approx(pixels[:10, 15:20].mean())
    assert bands[0, 4, 6] == pytest.approx(pixels[40:, 60:].mean())


def test_a_folder_means_its_images(tmp_path):
    images = ["A.1.TIF", "A.2.tif", "b.ome.tiff", "é 1.tif"]
    for name in [*images, "._A.2.tif", "notes.txt", "A.labels.tif", "A.overlay.png"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == images


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tif", None, "does not exist"),
        ("a.tif", b"", "is empty"),
        ("a.oir", b"OLYMPUSRAWFORMAT", "format that mpp does not read"),
        ("a.dng", b"II*\0 and more", "format that mpp does not read"),
        ("a.heic", b"\0\0\0\x18ftypheic", "no format that mpp knows"),
        *[
            (f"a.{end}", b"some words" * 9, "cannot be read")
            for end in ("tif", "png", "npy", "txt", "czi", "nd2", "lif", "dm3")
        ],
    ],
)
def test_what_is_no_image_gets_one_line(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        open_image(tmp_path / name)
    assert "\n" not in str(error.value)


def test_what_is_no_picture_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.full((5, 5), None))
    rows = tiff(tmp_path / "rows.tif", noise(20, 30, 2), photometric="minisblack")
    for source in (
        tmp_path / "objects.npy",
        rows,
        np.ones(5),
        np.ones((0, 5)),
        np.ones((5, 5), complex),
    ):
        with pytest.raises(InputError):
            open_planes(source)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"ome": True},
        {},
        {"metadata": None},
        {"metadata": None, "compression": "zlib"},
    ],
    ids=str,
)
def test_a_stack_cut_anywhere_is_refused_or_whole(tmp_path, options):
    pixels = noise(5, 16, 16)
    whole = tiff(tmp_path / "a.tif", pixels, **options).read_bytes()
    for length in range(9, len(whole), 53):
        (tmp_path / "cut.tif").write_bytes(whole[:length])
        try:
            found = [image.read()[0] for image in open_planes(tmp_path / "cut.tif")]
        except InputError:
            continue
        assert np.array_equal(np.concatenate(found), pixels), length


def test_a_cut_imagej_stack_is_told_from_a_slice_that_kept_its_description(tmp_path):
    path = tiff(tmp_path / "a.tif", noise(5, 64, 64), imagej=True, truncate=True)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        open_planes(path)
    tiff(path, noise(64, 64), description="ImageJ=1.53\nimages=5\nslices=5\n", metadata=None)
    assert np.array_equal(bands_of(path)[0], noise(64, 64))


def test_absurd_headers_are_refused_within_two_gigabytes(tmp_path):
    for side in (60_000, 2_000_000_000):
        for name, options in {"plain": {}, "packed": {"compression": "zlib"}}.items():
            path = tiff(tmp_path / f"{name}{side}.tif", noise(8, 8), metadata=None, **options)
            with tifffile.TiffFile(path, mode="r+") as file:
                for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                    file.pages.first.tags[tag].overwrite(side)
        png = bytearray(imagecodecs.png_encode(noise(8, 8)))
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        (tmp_path / f"{side}.png").write_bytes(png)
        with (tmp_path / f"{side}.npy").open("wb") as file:
            header = {"descr": "<u2", "fortran_order": False, "shape": (side, side)}
            np.lib.format.write_array_header_1_0(file, header)
    (tmp_path / "a.vrt").write_text(
        '<VRTDataset rasterXSize="2000000000" rasterYSize="2000000000">'
        '<VRTRasterBand dataType="Byte"/></VRTDataset>'
    )
    script = (
        "import pytest, resource, sys; from mpp.io.image import open_image\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))\n"
        "for path in sys.argv[1:]: print(pytest.raises(ValueError, open_image, path).value)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, *tmp_path.iterdir()],
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(run.stdout.splitlines()) == 9
    assert "Memory" not in run.stdout and "allocate" not in run.stdout
