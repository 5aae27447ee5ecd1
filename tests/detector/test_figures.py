import numpy as np
import PIL.Image
import pytest
import samples
import scenes
from matplotlib.figure import Figure

import mpp
from mpp.core.errors import InputError
from mpp.figures import catalogue as figures


def axes():
    return Figure(layout="constrained").add_subplot()


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def bars(ax):
    names = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(names, [bar.get_width() for bar in ax.patches], strict=True))


@pytest.fixture(scope="module")
def found():
    return mpp.detect(scenes.discs(), diameter=20)


@pytest.mark.parametrize("kind", figures.PLOTS)
@pytest.mark.parametrize("count", [0, 1])
def test_each_plot_draws_into_its_axes_and_stays_inside_the_figure(kind, count):
    ax = axes()
    result = mpp.detect(scenes.discs(scenes.SIX[:count]), diameter=20, steps=5000)
    assert result.plot(kind, ax) is ax
    assert f"{count} object" in ax.get_title()
    ax.figure.draw_without_rendering()
    drawn, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches.padded(0.05)
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


def test_outlines_take_the_colour_of_their_own_row():
    result = samples.result_of([(200, 150, 20, 20, 0), (50, 40, 5, 5, 0), (100, 90, 9, 9, 0)])
    [outlines] = result.plot(ax=axes(), colour="area").collections
    widths = np.array([path.get_extents().width for path in outlines.get_paths()])
    assert np.asarray(outlines.get_array()) == pytest.approx(np.pi * widths**2 / 4, rel=0.01)
    assert legend(result.plot(ax=axes(), colour="type")) == ["ellipse (3)"]
    with pytest.raises(InputError, match="Did you mean 'area'"):
        result.plot(ax=axes(), colour="aera")


def test_sizes_are_pooled_in_one_unit():
    def table(pixel_size):
        rows = samples.discs_at(scenes.SIX[:3])
        return samples.result_of(rows, reading={"pixel_size": pixel_size}).measurements

    ax = figures.sizes([table("5nm"), table("0.015um")], axes())
    assert legend(ax) == ["D10 100 nm", "D50 200 nm", "D90 300 nm"]
    assert sum(bar.get_height() for bar in ax.patches) == 6
    with pytest.raises(InputError, match="in nm and in px"):
        figures.sizes([table("5nm"), table(None)], axes())


def test_a_petal_points_as_its_object_does_in_the_image():
    down_to_the_right, circle = (100, 100, 40, 10, np.radians(30)), (200, 100, 9, 9, 0)
    [polar] = samples.result_of([down_to_the_right, circle]).plot("orientations", axes()).child_axes
    polar.figure.draw_without_rendering()
    petals = [(bar.get_center()[0], bar.get_height()) for bar in polar.patches if bar.get_height()]
    across, up = np.diff(polar.transData.transform(petals), axis=0)[0]
    assert up / across == pytest.approx(-np.tan(np.radians(30)))


def test_the_terms_of_an_object_add_up_to_its_energy(found):
    terms = bars(found.plot("terms", axes(), at=(found.table.x[2], found.table.y[2])))
    cost = found.model["parameters"]["cost"]
    assert terms["cost * stature(radius, 2)"] == pytest.approx(cost, rel=0.1)
    assert terms["total"] == pytest.approx(-found.table.score[2], rel=1e-5)


def test_the_terms_tell_why_nothing_was_found_at_a_place(found):
    ax = found.plot("terms", axes(), at=(100, 100))
    assert "not shown" in ax.get_title()
    assert bars(ax)["total"] > 0


def test_the_evidence_peaks_on_an_object_of_a_shrunken_image():
    result = mpp.detect(scenes.discs([(400, 120)], (400, 600), 100), diameter=100, steps=5000)
    [heat] = result.plot("evidence", axes()).images
    (left, right, bottom, top), values = heat.get_extent(), heat.get_array()
    row, column = (np.array(np.unravel_index(values.argmax(), values.shape)) + 0.5) / values.shape
    peak = left + column * (right - left), top + row * (bottom - top)
    assert peak == pytest.approx((400, 120), abs=10)


def test_a_notebook_shows_the_overlay_and_the_table(found):
    html = found._repr_html_()
    assert 'alt="array: 6 objects" src="data:image/png' in html and "<th>area</th>" in html


def test_filming_changes_nothing_and_the_film_moves(found, tmp_path):
    film = mpp.Film()
    result = mpp.detect(scenes.discs(), diameter=20, observers=[film])
    film.save(tmp_path / "film.gif", result)
    assert np.array_equal(result.objects.rows, found.objects.rows)
    with PIL.Image.open(tmp_path / "film.gif") as gif:
        assert 20 < gif.n_frames < 60
