import numpy as np
import pytest

import mpp
from mpp.core.errors import InputError
from mpp.study.sweeping.settings import settings_of


def settings(vary, points=None):
    return settings_of(vary, mpp.load_model(), points, repeats=1)


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("cost", "1, 2.5 ,2.5,", [1, 2.5]),
        ("cost", "0.1:0.3:3", [0.1, 0.2, 0.3]),
        ("cost", "-1:-2:2", [-1, -2]),
        ("steps", "1e3:2e3:4", [1000, 1333, 1667, 2000]),
        ("diameter", "4m:8m:3", ["4m", "6m", "8m"]),
        ("diameter", "10:40,20:60", ["10:40", "20:60"]),
        ("schedule", "stepped,geometric(1, 2)", ["stepped", "geometric(1, 2)"]),
        ("spread", "[0.5,2],[0.3,3]", ["[0.5,2]", "[0.3,3]"]),
        ("shape", "circle,'circle,rectangle'", ["circle", "'circle,rectangle'"]),
    ],
)
def test_values_are_read_as_typed(key, text, values):
    assert [setting[key] for setting in settings({key: text})] == values


def test_a_grid_has_every_combination():
    grid = settings({"cost": [1, 2], "effort": "10:30:3"})
    assert [tuple(s.values()) for s in grid] == [(c, e) for c in (1, 2) for e in (10, 20, 30)]


def test_points_fill_the_ranges_evenly_and_more_points_extend_fewer():
    vary = {"cost": "0:16", "polarity": "bright,dark"}
    points = settings(vary, 16)
    assert sorted(np.floor([point["cost"] for point in points])) == list(range(16))
    assert sum(point["polarity"] == "dark" for point in points) == 8
    assert settings(vary, 5) == points[:5]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"cots": "1,2"}, "Did you mean 'cost'"),
        ({"cost": "1:2:1000", "effort": "1:2:1000"}, "1,000,000 settings"),
        ({"cost": "1:2:1000000000000"}, "--points"),
        ({"cost": "1:2"}, "LOW:HIGH:N"),
        ({"cost": ""}, "no values"),
        ({"cost": "1", "parameters.cost": "2"}, "once"),
        ({"diameter": "50cm:2m:3"}, "same unit"),
    ],
)
def test_refusals(vary, message):
    with pytest.raises(InputError, match=message):
        settings(vary)
