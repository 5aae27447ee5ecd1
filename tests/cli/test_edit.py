import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import scenes
import tifffile
from click.testing import CliRunner
from folders import contents as files
from mpp.cli import main

RESULT = "out/a.mpp.json"


def mpp(*arguments, fails=False):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (outcome.exit_code != 0) == fails, outcome.output
    return outcome.output


def centres():
    return pandas.read_csv("out/a.csv")[["x", "y"]].round(-1).to_numpy().tolist()


@pytest.fixture(autouse=True)
def batch(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        tifffile.imwrite(f"{name}.tif", scenes.discs([(50, 40), (150, 50), (60, 150)]))
    formats = getattr(request, "param", "csv")
    mpp("detect", ".", "-o", "out", "--diameter", "20", "--confidence", "--format", formats)


@pytest.mark.parametrize("batch", ["csv,labels,geojson,png"], indirect=True)
def test_edits_reach_every_output_and_undo_takes_them_back():
    before = files()
    assert "3 objects, now 2" in mpp("edit", RESULT, "--forbid", "50,40")
    methods = json.loads(Path(RESULT).read_bytes())["methods"]
    assert all(part in methods for part in ("diameter 20 px,", "1 manual edit was"))
    changed = {name for name, content in files().items() if content != before[name]}
    changed = {name for name in changed if not name.startswith(".")}
    assert changed - {"a.left-out.csv"} == {
        *("a.mpp.json", "a.csv", "a.labels.tif", "a.geojson", "a.overlay.png"),
        *("summary.csv", "objects.csv"),
    }
    mpp("edit", RESULT, "--pin", "220,120", "--pin", "250,30")
    summary = pandas.read_csv("out/summary.csv")
    assert summary["count"].tolist() == [4, 3]
    assert summary.count_low[0] <= 4 <= summary.count_high[0]
    assert mpp("edit", RESULT).splitlines()[0] == "forbid at 50,40: removed no. 1"
    mpp("edit", RESULT, "--undo", "--undo", "--undo")
    assert files() == before
    assert "a.left-out.csv" in before


@pytest.mark.parametrize(
    "table",
    [
        "action,x,y,x2,y2\nforbid,0,0,200,100\npin,50.5,40,,\n",
        "﻿My edits\n\nX;Y;Action;X2;Y2\r\n0;0;Forbid;200;100\r\n;;;;\r\n50,5;40; PIN\r\n",
    ],
)
def test_a_table_of_edits_is_applied_in_its_order(table):
    Path("edits.csv").write_text(table, encoding="utf-8")
    mpp("edit", RESULT, "--edits", "edits.csv")
    assert centres() == [[50, 40], [60, 150]]


def test_a_checked_image_has_a_certain_count():
    mpp("edit", RESULT, "--check", "0,0,299,199", "--forbid", "50,40")
    assert mpp("edit", RESULT).splitlines()[1] == "check within 0,0,299,199: the same objects"
    assert pandas.read_csv("out/summary.csv").loc[0, ["count_low", "count_high"]].tolist() == [2, 2]


def test_a_drawn_region_is_forbidden():
    ring = [[0, 0], [100, 0], [100, 199], [0, 199], [0, 0]]
    Path("dirt.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    mpp("edit", RESULT, "--forbid", "dirt.geojson")
    assert centres() == [[150, 50]]


@pytest.mark.parametrize("batch", ["csv,png"], indirect=True)
def test_edits_need_no_image():
    Path("a.tif").unlink()
    assert "overlay is left as it was" in mpp("edit", RESULT, "--forbid", "50,40")
    assert centres() == [[150, 50], [60, 150]]


def test_a_bad_edit_changes_no_file():
    before = files()
    Path("edits.csv").write_text("action,x,y\nforbid,50,40\npn,1,1\n")
    Path("box.csv").write_text("action,x,y,x2,y2\nforbid,50,40,60,\n")
    for arguments, cause in [
        ((RESULT, "--forbid", "50,40", "--pin", "900,1"), "outside a.tif"),
        ((RESULT, "--pin", "50;40"), "is no place"),
        ((RESULT, "--edits", "box.csv"), "line 2: a box needs both x2 and y2"),
        ((RESULT, "--edits", "edits.csv"), "line 3: 'pn' is no action. Did you mean 'pin'?"),
        ((RESULT, "--undo"), "no edit left"),
        ((RESULT, "--check", "50,40"), "Give a box"),
        (("out", "--pin", "1,1"), "several results"),
    ]:
        assert cause in mpp("edit", *arguments, fails=True)
    assert files() == before


def test_detecting_again_keeps_the_edits():
    mpp("edit", RESULT, "--forbid", "50,40")
    mpp("detect", ".", "-o", "out", "--diameter", "20", "--confidence", "--format", "csv")
    assert "has edits" in mpp("detect", "a.tif", "-o", "out", "--seed", "1", fails=True)
    assert len(centres()) == 2


def test_a_pin_outside_the_mask_is_refused():
    tifffile.imwrite("left.tif", np.indices((200, 300))[1] < 200)
    mpp("detect", "a.tif", "-o", "out", "--diameter", "20", "--mask", "left.tif")
    assert "masked" in mpp("edit", RESULT, "--pin", "250,100", fails=True)
    assert "now 4" in mpp("edit", RESULT, "--pin", "150,150")
