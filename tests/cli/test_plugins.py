"""A researcher's own parts, from Python and from the command line."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
import scenes
import tifffile
from click.testing import CliRunner
from mpp.cli import main

import mpp
from energies import mean_inside, overlap_ratio
from mpp.model import plugins
from mpp.selection import tiles

EXAMPLE = Path(__file__).parents[2] / "examples/own_detector.py"
OWN = ["--preset", "blobs", "--shape", "hexagon", "--set", "unary=15 - 20 * step_up(2)"]
COLD = {"start": 0.1, "end": 0.002}
GUIDED = {"births": "outlines()", "descent": 100, "start": 0.01, "end": 0.001}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", scenes.discs())
    tables = plugins.WORDS, plugins.SHAPES, plugins.RULES, plugins.LOADED
    before = [dict(table) for table in tables]
    yield
    for table, old in zip(tables, before, strict=True):
        table.clear()
        table.update(old)


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_term_a_shape_and_a_rule_of_a_plugin_find_objects():
    Path("rule.py").write_text((EXAMPLE.parent / "own_rule.py").read_text())
    own = [*OWN, "--set", "acceptance=downhill", "--plugin", EXAMPLE, "--plugin", "rule.py"]
    done = command("detect", "a.tif", *own, "--confidence")
    assert done.exit_code == 0, done.output
    table = pandas.read_csv("mpp-results/a.csv")
    scenes.assert_found(table, within=2)
    assert set(table["shape"]) == {"hexagon"} and table["probability"].min() > 0.5
    assert "plugin own_detector.py" in Path("mpp-results/a.mpp.json").read_text()


def test_no_file_makes_a_plugin_load():
    shutil.copy(EXAMPLE, ".")
    Path("mine.toml").write_text('unary = "1 - step_up()"\ndescription = "own_detector.py"')
    done = command("detect", "a.tif", "--model", "mine.toml")
    assert done.exit_code == 1 and "--plugin" in done.output and not plugins.LOADED


@pytest.mark.parametrize(
    ("source", "words"),
    [("x = 1\ny = 1 / 0", "line 2: ZeroDivisionError"), ("def area(): ...", "Rename yours")],
)
def test_a_faulty_plugin_gets_one_line(source, words):
    Path("mine.py").write_text(source)
    done = command("detect", "a.tif", "--plugin", "mine.py")
    assert done.exit_code == 1 and words in done.output


def test_a_function_of_the_maps_has_tiles_confidence_sweeps_and_figures(monkeypatch):
    monkeypatch.setattr(tiles, "WHOLE_SIDE", 0)
    monkeypatch.setattr(tiles, "TILE_SIDE", 100)
    discs = runpy.run_path(str(EXAMPLE))["discs"]
    result = mpp.detect("a.tif", discs, settings=GUIDED, confidence=True)
    assert result.run["tiles"] > 1 and result.count_interval[0] <= 6
    scenes.assert_found(result.objects)
    assert len(result.plot("terms", at=scenes.SIX[0]).patches) > 0
    table = mpp.sweep("a.tif", {"cost": [0.6, 2]}, discs, settings=GUIDED)
    assert table["count"].tolist() == [6, 0]


def test_an_energy_reads_the_image_and_the_evidence_together():
    """The map marks four places, and the image is bright at only three of them."""
    image = scenes.discs(scenes.SIX[:3], noise=0)
    evidence = scenes.discs(scenes.SIX[:4], noise=0) > 550
    model = {"shape": "circle", "diameter": "19:21", "polarity": "bright", "search": COLD}
    model |= {"binary": "5 * overlap_ratio()", "count": {"mean": 100}}
    both = model | {"unary": "1.5 - mean_inside() - mean_inside(on='image')"}
    scenes.assert_found(mpp.detect(image, both, evidence=evidence).objects, scenes.SIX[:3])
    with pytest.raises(mpp.InputError, match="--evidence"):
        mpp.detect(image, model | {"unary": "1 - mean_inside(on='evidence')"})


def test_what_anneal_returns_is_tabled_plotted_and_saved():
    image = scenes.discs(background=0, value=1, noise=0, dtype=np.float32)
    terms = 1.5 - mean_inside(image) - mean_inside(image), 5 * overlap_ratio()
    process = mpp.Process(mpp.Circle(diameter=(19, 21)), image.shape, mpp.Poisson(100), *terms)
    run = mpp.anneal(process, steps=200_000, schedule=mpp.Geometric(**COLD))
    scenes.assert_found(run.table)
    assert run.result(image).table["intensity_mean"].min() > 0.85
    assert len(run.plot().collections[-1].get_paths()) == 6
    run.save("run.mpp.json")
    assert mpp.load("run.mpp.json").table.equals(run.table)
