import pickle
import subprocess
import sys
import tracemalloc
from functools import partial

import instruments
import numpy as np
import pytest
from PIL import Image as Picture

from mpp.core.errors import InputError
from mpp.io.image import open_image, open_planes
from mpp.io.listing import find_inputs
from mpp.result.origin import Origin

PIXELS = np.random.default_rng(0).integers(1, 60_000, (2, 3, 2, 2, 20, 30), np.uint16)
WRITERS = {
    "a.czi": instruments.czi,
    "a.nd2": instruments.nd2,
    "a.lif": instruments.lif,
    "a.ome.zarr": instruments.zarr,
    "old.zarr": partial(instruments.zarr, version=2),
}
EVERY = WRITERS | {"a.dm3": instruments.dm, "a.dm4": instruments.dm}


@pytest.mark.parametrize("name", WRITERS)
def test_pixels_scale_names_and_positions(tmp_path, name):
    path = WRITERS[name](tmp_path / name, PIXELS)
    assert find_inputs([tmp_path]) == find_inputs([path]) == [path]
    images = pickle.loads(pickle.dumps(open_planes(path)))
    places = list(np.ndindex(3, 2, 2))
    assert [i.position for i in images] == [
        {"series": p + 1, "T": t + 1, "Z": z + 1} for p, t, z in places
    ]
    for image, (p, t, z) in zip(images, places, strict=True):
        bands, valid = image.read((3, 4, 10, 20))
        assert np.array_equal(bands, PIXELS[t, p, z, :, 3:13, 4:24]) and valid.all()
    assert images[-1].channels == instruments.NAMES
    assert (images[-1].scale.size, images[-1].scale.unit) == (pytest.approx(0.5), "um")
    flat = open_planes(path, project="max", channel="gfp")[3]
    assert flat.position == {"series": 2, "T": 2}
    assert np.array_equal(Origin.of(flat).open().read()[0][0], PIXELS[1, 1, :, 1].max(axis=0))


@pytest.mark.parametrize("name", ["a.dm3", "a.dm4"])
def test_digital_micrograph_without_its_thumbnail(tmp_path, name):
    images = open_planes(instruments.dm(tmp_path / name, PIXELS))
    assert np.array_equal([image.read()[0][0] for image in images], PIXELS.reshape(-1, 20, 30))
    assert (images[5].position, images[5].scale.size, images[5].scale.unit) == ({"Z": 6}, 0.5, "um")


def test_a_result_remembers_what_its_series_is_called(tmp_path):
    images = open_planes(instruments.lif(tmp_path / "a.lif", PIXELS), project="max")
    assert [Origin.of(image).title for image in images[::2]] == ["Well 1", "Well 2", "Well 3"]


def test_the_gaps_of_a_mosaic_are_not_searched_and_colours_come_as_rgb(tmp_path):
    from pylibCZIrw.czi import create_czi

    tile = np.full((10, 10, 3), (30, 20, 10), np.uint8)
    with create_czi(str(tmp_path / "a.czi")) as file:
        for corner in ((-5, -5), (10, 2)):
            file.write(tile, corner)
    image = open_image(tmp_path / "a.czi")
    bands, valid = image.read()
    assert (image.channels, valid.shape, valid.sum()) == (("red", "green", "blue"), (17, 25), 200)
    assert (bands[:, valid].T == (10, 20, 30)).all()
    assert np.array_equal(image.read((8, 8, 5, 9))[1], valid[8:13, 8:17])


def test_an_nd2_in_colour_and_one_that_was_stopped(tmp_path):
    colours = PIXELS[:1, :1, :1, [0, 1, 0]] // np.uint16([1, 2, 3])[:, None, None]
    image = open_image(instruments.nd2(tmp_path / "a.nd2", colours, colour=True), channel="red")
    assert np.array_equal(image.read()[0][0], colours[0, 0, 0, 2])
    stopped = open_planes(instruments.nd2(tmp_path / "b.nd2", PIXELS[:, :1], frames=3))
    assert [image.read()[1].any() for image in stopped] == [True, True, True, False]


@pytest.mark.parametrize("name", EVERY)
def test_a_file_cut_anywhere_gets_one_line_or_is_whole(tmp_path, name, capfd):
    path = EVERY[name](tmp_path / name, PIXELS[:1, :2, :1])
    expected = [image.read()[0] for image in open_planes(path)]
    cut = max(
        path.rglob("*"), key=lambda file: file.is_file() and file.name.endswith("0"), default=path
    )
    whole, refusals = cut.read_bytes(), 0
    for length in np.linspace(1, len(whole) - 1, 25, dtype=int):
        cut.write_bytes(whole[:length])
        try:
            assert np.array_equal([image.read()[0] for image in open_planes(path)], expected)
        except InputError as error:
            assert "\n" not in str(error) and name in str(error)
            refusals += 1
    assert refusals >= 15 and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.czi", "a.nd2", "a.lif", "a.ome.zarr", "a.dm4"])
def test_one_plane_is_read_without_the_rest(tmp_path, name):
    path = EVERY[name](tmp_path / name, np.ones((1, 1, 40, 1, 400, 500), np.uint16))
    open_image(path, plane=1).read()
    tracemalloc.start()
    open_image(path, plane=30).read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 400 * 500 * 2


def test_a_plain_zarr_is_called_that(tmp_path):
    import zarr

    zarr.save_array(tmp_path / "a.zarr", PIXELS)
    with pytest.raises(InputError, match="Zarr without OME's metadata"):
        open_planes(tmp_path / "a.zarr")


def test_a_missing_library_gets_the_install_command(tmp_path, monkeypatch):
    path = instruments.nd2(tmp_path / "a.nd2", PIXELS)
    monkeypatch.setitem(sys.modules, "nd2", None)
    monkeypatch.delitem(sys.modules, "mpp.io.instruments.nikon", raising=False)
    with pytest.raises(InputError, match=r"a.nd2 needs .* pip install '\.\[instruments\]'"):
        open_planes(path)


def test_a_png_loads_no_other_reader(tmp_path):
    Picture.new("L", (9, 9)).save(tmp_path / "a.png")
    script = (
        "import sys; from mpp.io.image import open_image; from mpp.io.listing import find_inputs\n"
        "open_image(*find_inputs(sys.argv[1:])).read(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    heavy = "rasterio pyogrio tifffile nd2 zarr liffile ncempy pylibCZIrw skimage scipy shapely"
    assert "PIL" in loaded and not set(heavy.split()) & set(loaded)
