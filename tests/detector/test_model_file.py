import re

import numpy as np
import pytest

from mpp.core.errors import InputError
from mpp.io.scale import Scale
from mpp.model.model_file import changed, load_model, model_toml, preset_names
from mpp.model.sizes import Ruler, diameters

TEXT = """\
format = 1
shape = "circle"
diameter = "10:40"
unary = "cost - flux(sigma=1)"

[parameters]
cost = 250

[search]
acceptance = "barker"
steps = 1000

[search.moves]
split = 0
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return load_model(tmp_path / "mine.toml")

    return read


@pytest.mark.parametrize("preset", preset_names())
def test_a_written_model_reads_back(preset, read):
    model = load_model(preset=preset)
    assert read(model_toml(model)) == model == load_model(model.to_dict())


def test_files_as_people_save_them(read):
    typed = TEXT.replace("[search", "[Search").replace('shape = "circle"', 'Shape = "Circle"')
    typed = typed.replace("barker", "Barker").replace("250", '"250"').replace("\n", "\r\n")
    typed = typed.replace('"10:40"', "[10, 40]")
    assert read(typed, "utf-8-sig") == read(TEXT)


@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("format = 1", "format = 3\nnovelty = 1", 1, "3 is newer"),
        ("shape =", "shap =", 2, "Did you mean 'shape'"),
        ("circle", "circel", 2, "Did you mean 'circle'"),
        ("10:40", "0", 3, "omit it"),
        ("10:40", "8 parsecs", 3, "not a length"),
        ('diameter = "10:40"', 'polarity = "brihgt"', 3, "Did you mean 'bright'"),
        ("cost -", "cots -", 4, "Did you mean 'cost'"),
        ("sigma", "sgima", 4, "Did you mean 'sigma'"),
        ("cost = 250", "cost = nan", 7, "parameters.cost"),
        ("[search]", "[serach]", 9, "Did you mean 'search'"),
        ("barker", "barkre", 10, "Did you mean 'barker'"),
        ("steps = 1000", "steps = -1", 11, ">= 1"),
        ("steps = 1000", 'binary = "0"', 11, "above the first table"),
        ("split", "spilt", 14, "Did you mean 'split'"),
    ],
)
def test_mistakes_are_placed(read, right, wrong, line, message):
    with pytest.raises(InputError, match=f"mine.toml, line {line}: .*{re.escape(message)}"):
        read(TEXT.replace(right, wrong))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("a = " + "[" * 10_000, "utf-8"), ("#" * 200_000, "utf-8"), (TEXT, "utf-16"), ("", "utf-8")],
    ids=["deep", "long", "utf-16", "empty"],
)
def test_what_is_no_model_is_refused(read, text, encoding):
    with pytest.raises(InputError, match=r"mine\.toml"):
        read(text, encoding)


def test_settings_reach_every_entry(read):
    settings = {"cost": "200", "steps": "1e6", "acceptance": "tsallis(q=0.9)", "diameter": "auto"}
    model = changed(read(TEXT), settings | {"sizes.spread": "[0.5, 2]", "moves.rotate": ".5"})
    assert model.parameters == {"cost": 200}
    assert (model.search.steps, model.search.acceptance) == (10**6, "tsallis(q=0.9)")
    assert (model.diameter, model.sizes.spread) == (None, (0.5, 2))
    assert model.search.moves == {"split": 0, "rotate": 0.5}
    with pytest.raises(InputError, match="Did you mean 'cost'"):
        changed(model, {"cots": 1})


@pytest.mark.parametrize(
    ("diameter", "allowed"),
    [(20, (7, 54)), ("10um", (7, 54)), ("5:20um", (10, 40)), ("5000nm:0.02mm", (10, 40))],
)
def test_diameters_in_any_unit(read, diameter, allowed):
    ruler = Ruler(Scale.of(0.5, 0.5, "um", "a test"))
    assert diameters(changed(read(TEXT), {"diameter": diameter}), ruler) == pytest.approx(allowed)


def test_numpy_numbers_are_numbers_at_any_depth():
    spread = [np.float32(0.5), np.int64(2)]
    assert changed(load_model(), {"spread": spread}).sizes.spread == (0.5, 2)
    assert load_model({"sizes": {"spread": spread}}).sizes.spread == (0.5, 2)
