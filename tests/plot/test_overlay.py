import numpy as np
import PIL.Image
import pytest
import samples
import scenes
from matplotlib.figure import Figure

from mpp.figures.overlay_file import write_overlay
from mpp.io.image import open_image
from mpp.io.scale import Scale
from mpp.plot.marks import bar_length
from mpp.plot.picture import NOT_SEARCHED, Picture
from mpp.plot.scale_bar import ScaleBar
from mpp.plot.snapshot import snapshot


def orange(path):
    """The x and y of the pixels in the outlines' colour."""
    red, _, blue = np.asarray(PIL.Image.open(path).convert("RGB"), int).transpose(2, 0, 1)
    return np.nonzero(red - blue > 100)[::-1]


@pytest.mark.parametrize("merge_gap", [None, 1.0])
def test_an_outline_lies_on_its_object(tmp_path, merge_gap):
    image = scenes.discs([(300, 100)], (500, 1000), diameter=60, noise=0)
    result = samples.result_of(samples.discs_at([(300, 100)], 30), image, merge_gap=merge_gap)
    write_overlay(result, tmp_path / "o.png")
    x, y = orange(tmp_path / "o.png")
    title = np.asarray(PIL.Image.open(tmp_path / "o.png"))[:, 0, 0].argmin()
    assert np.abs(np.hypot(x - 300, y - title - 100) - 30).max() < 1.5
    assert (x.mean(), y.mean() - title) == pytest.approx((300, 100), abs=0.3)


def test_very_many_outlines_are_not_joined_by_lines(tmp_path):
    rows = samples.discs_at([(100, 100), (900, 400)], radius=30)
    objects = samples.result_of(rows, np.zeros((500, 1000))).objects[[0, 1] * 10_500]
    snapshot(Picture((0, 0, 1000, 500)), {"#E69F00": objects}, "", 1000).save(tmp_path / "o.png")
    x, _ = orange(tmp_path / "o.png")
    assert set(np.unique(x // 200)) == {0, 4}


def test_a_sparse_field_shows_its_objects_and_not_its_noise():
    centres = scenes.SIX[:3]
    pixels = Picture.of(open_image(scenes.discs(centres, (1500, 1500))), centres).pixels
    assert np.percentile(pixels, 99) < 15
    assert pixels[40, 50].min() > 240


def test_a_hot_pixel_does_not_darken_the_rest():
    image = scenes.discs()
    image[0, 0] = 65_535
    assert Picture.of(open_image(image)).pixels[40, 50].min() > 240


def test_a_shrunken_picture_keeps_its_place_and_marks_what_was_not_searched():
    image = np.zeros((1001, 2002))
    image[500:505, 1500:1505], image[:, :100] = 1, np.nan
    picture = Picture.of(open_image(image), max_side=401)
    [(row, column)] = np.argwhere(picture.pixels[..., 0] == 255)
    left, right, bottom, top = picture.extent
    assert left + (column + 0.5) * (right - left) / picture.pixels.shape[1] == pytest.approx(1502)
    assert top + (row + 0.5) * (bottom - top) / picture.pixels.shape[0] == pytest.approx(502)
    assert tuple(picture.pixels[0, 0]) == NOT_SEARCHED


@pytest.mark.parametrize(
    ("scale", "pixels", "words"),
    [
        (Scale(), 100, "100 px"),
        (Scale.of(0.65, 0.65, "um", ""), 50 / 0.65, "50 µm"),
        (Scale.of(20, 20, "nm", ""), 100, "2 µm"),
        (Scale.of(2, 7, "m", ""), 100, "200 m"),
        (Scale.of(1, 1, "ft", ""), 20 / 0.3048, "20 m"),
    ],
)
def test_the_scale_bar_is_a_round_length_along_x(scale, pixels, words):
    assert bar_length(scale, 120) == (pytest.approx(pixels), words)


def test_the_scale_bar_follows_the_zoom():
    result = samples.result_of([], reading={"pixel_size": "1um"})
    ax = result.plot(ax=Figure().add_subplot())
    ax.set_xlim(0, 9)
    ax.figure.draw_without_rendering()
    [bar] = ax.findobj(ScaleBar)
    assert bar.get_child().get_children()[0].get_text() == "2 µm"


def test_an_outline_shows_on_a_photograph_of_its_own_colour(tmp_path):
    photograph = np.full((200, 300, 3), (230, 159, 0), np.uint8)
    write_overlay(
        samples.result_of(samples.discs_at([(150, 100)], 30), photograph), tmp_path / "o.png"
    )
    assert (np.asarray(PIL.Image.open(tmp_path / "o.png"))[100:-100, :, 0] < 100).sum() > 300
