"""Conditions as people type them."""

import numpy as np
import pytest

from mpp import InputError
from mpp.io.scale import Scale
from mpp.model.expression import evaluate
from mpp.result.conditions import holds

MICRONS = Scale.of(0.5, 0.5, "um", "a test")
TABLE = {
    "id": np.array([1, 2, 3]),
    "x": np.array([5.0, 50, 500]),
    "area": np.array([10.0, 30, 90]),
    "length": np.array([4.0, 8, 12]),
    "region": np.array(["Tumor", "Stroma", "area > 1"], object),
    "touches_border": np.array([True, False, False]),
    "intensity_mean_Alexa 488": np.array([1.0, 200, np.nan]),
    "intensity_mean_Alexa 488-2": np.array([300.0, 2, 1]),
    "intensity_mean_γH2AX": np.array([1.0, 2, 3]),
}


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("area > 20", [2, 3]),
        ("20<area<=30", [2]),
        ("Area ≥ 30 AND NOT touches_border", [2, 3]),
        ("area > 20 & length < 10 | x < 10", [1, 2]),
        ("!touches_border && id != 3", [2]),
        ("touches_border = false", [2, 3]),
        ("area > 20and x > 1e2", [3]),
        ("area > 50um2 or length < 5 µm", [1, 3]),
        ("area > 2e7 nm^2", [2, 3]),
        ("area > 100px²", [2, 3]),
        ("length > 17px", [3]),
        ("area / length^2 < 0.5", [2]),
        ("sqrt(area) > 9um", [3]),
        ("region == 'Tumor' or region = \"area > 1\"", [1, 3]),
        ("intensity_mean_Alexa 488 > 100", [2]),
        ("intensity_mean_alexa_488 != 1", [2]),
        ("`intensity_mean_Alexa 488` - 2 < 0", [1]),
        ("intensity_mean_Alexa 488-2 > 100", [1]),
        ("intensity_mean_γH2AX > 2", [3]),
        ("1 / (id - 1) > 0.7", [1, 2]),
    ],
)
def test_a_condition_picks_its_rows(condition, ids):
    assert TABLE["id"][holds(condition, TABLE, MICRONS, "um")].tolist() == ids


def test_bare_numbers_are_in_the_unit_of_the_tables_whatever_the_image_has():
    assert holds("length > 6000 and area < 50um2", TABLE, MICRONS, "nm").tolist() == [0, 1, 0]
    assert holds("x > 6", TABLE, Scale(), "um").tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="meant in um, and this image has them in px"):
        holds("area > 6", TABLE, Scale(), "um")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("aera > 3", "Did you mean 'area'"),
        ("intensity_mean_Alexa 48 > 3", "Did you mean 'intensity_mean_Alexa 488'"),
        ("area > 30um", "compare area with an area"),
        ("x > 30um", "compare x with a bare number"),
        ("area > 3 furlongs", "no unit"),
        ("area", "not true or false"),
        ("", "not true or false"),
        ("area > 0,5", "not true or false"),
        ("area and x > 3", "whole comparisons"),
        ("region > 3", "text is compared with a number"),
        ("region * 1000000 == 'a'", "cannot compute"),
        ("area >", "cannot read"),
        ("__import__('os').getpid() > 0", "no column '__import__'"),
        ("area.x > 0", "not allowed"),
        ("area[0] > 0", "not allowed"),
        ("9 ** 9 ** 9 > area", "cannot compute"),
        ("area > 1 and " * 400 + "x > 1", "the limit is"),
    ],
)
def test_a_bad_condition_is_explained(condition, message):
    with pytest.raises(InputError, match=message):
        holds(condition, TABLE, MICRONS, "um")


@pytest.mark.parametrize("text", ["1 < 2", "1 and 2", "not 1"])
def test_model_files_still_take_no_logic(text):
    with pytest.raises(InputError, match="not allowed"):
        evaluate(text, {}, {})
