"""Files as each format version wrote them. They never change, and every release must open them."""

from pathlib import Path

import pytest
import scenes
import tifffile

import mpp

ONE = Path(__file__).parent / "1"


def test_a_result_of_format_1_opens_whole(tmp_path):
    result = mpp.load(ONE / "discs.mpp.json")
    table = result.table
    assert len(result) == 5 and result.count_interval == (5, 6)
    assert (table["unit"] == "m").all() and (table["region"] == "field").all()
    assert table["equivalent_diameter_area"].tolist() == pytest.approx([10] * 5, abs=0.3)
    assert table["intensity_mean"].min() > 900 and table["probability"].min() == 0.998
    assert (table["map_x"] - table["x"] / 2).tolist() == pytest.approx([500_000.25] * 5)
    assert len(result.undo()) == 6
    result.save(tmp_path / "again.mpp.json")
    assert mpp.load(tmp_path / "again.mpp.json").table.equals(table)


def test_a_model_of_format_1_opens_and_finds_its_objects():
    model = mpp.load_model(ONE / "blobs.toml")
    scenes.assert_found(mpp.detect(scenes.discs(), model).objects)
    assert mpp.load_model(mpp.load(ONE / "discs.mpp.json").model).unary == model.unary


def test_footprints_of_format_1_keep_their_outlines():
    areas = mpp.load(ONE / "town.mpp.json").table["area"].tolist()
    assert areas == pytest.approx([136.92, 340.19, 1354.05, 2630.89, 152.18], abs=0.01)


def test_outlines_of_format_1_are_not_laid_on_an_image_that_is_now_turned(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", scenes.discs(), extratags=[(274, "H", 1, 3, True)])
    mpp.Result.nothing_in(mpp.open_image(tmp_path / "a.tif")).save(file := tmp_path / "a.mpp.json")
    assert mpp.load(file).open_image().raster.turned
    file.write_text(file.read_text().replace(',"turned":true', ""))
    with pytest.raises(mpp.InputError, match="orientation tag"):
        mpp.measure(mpp.load(file), ring=2)
