"""No file, edit or row of a results folder is lost or goes stale."""

import codecs
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import scenes
import tifffile
from folders import assert_derived, command, contents, counts, detect, rows, save
from PIL import Image

import mpp
from mpp.model.model_file import choose_model
from mpp.runs import job
from mpp.runs import rows as folder_rows
from mpp.runs.batch import Batch
from mpp.runs.folder import Folder
from mpp.runs.inputs import Inputs

FORBID = "edit out/a.mpp.json --forbid 50,40"
RELEASED = Path(__file__).parents[1] / "formats/1"


@pytest.fixture(autouse=True)
def plate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("in/a.tif", 4), save("in/b.tif", 5)


@pytest.fixture
def edited():
    detect("in"), command(FORBID)


@pytest.mark.parametrize("own", ["summary.csv", "a.csv", "a.labels.tif", "a.overlay.png"])
@pytest.mark.parametrize("since", [False, True])
def test_a_file_of_the_users_is_never_replaced(own, since):
    """Also one that mpp wrote and the user has `since` added to."""
    line = "in --format csv,labels,png"
    detect(line) if since else Path("out").mkdir()
    with Path("out", own).open("ab") as file:
        file.write(b"id,shape,x,y,mine\n")
    before = contents()
    assert f"{own} was not written by mpp" in detect(f"{line} --seed 1", 1).stderr
    assert contents() == before
    if since:
        assert f"{own} was not written by mpp" in command(f"{FORBID} --quiet").stderr
        command("export out --format csv,labels,png", int(own != "summary.csv"))
        assert contents()[own] == before[own]


def test_no_named_output_replaces_an_input():
    pixels = np.uint8(255) * (scenes.discs() > 550)
    for name in ("a.gif", "mask.gif", "a.png", "truth.png"):
        Image.fromarray(pixels).save(name)
    detect("a.png --format labels")
    Path("m.toml").write_text("# Written by mpp fit\n" + command("model blobs").stdout)
    before = contents(".")
    for line in (
        "detect a.gif --animate a.gif",
        "detect a.png --mask mask.gif --animate in/../mask.gif",
        "detect a.png --mask out/a.labels.tif --format labels -o out",
        "show out -o a.png",
        "show out --truth truth.png -o truth.png",
        "show out --truth . -o truth.png",
        "fit a.png --truth truth.png --model m.toml -o m.toml",
        "fit a.png --truth truth.png -o truth.png",
    ):
        command(line, 1)
        assert contents(".") == before, line


def test_one_channel_does_not_replace_another():
    both = np.stack([scenes.discs(scenes.SIX[:count]) for count in (2, 6)])
    tifffile.imwrite("c.tif", both, imagej=True, metadata={"axes": "CYX"})
    detect("c.tif"), detect("c.tif --channel 1")
    before = contents()
    assert "is of channel 1" in detect("c.tif --channel 2", 1).stderr
    assert counts() == {"c.tif": "2"} and contents() == before


def test_folders_of_one_name_are_told_apart():
    save("control/images/f.tif"), save("treated/images/f.tif")
    detect("control/images in"), detect("treated/images")
    for table in (rows(), rows("out/objects.csv")):
        assert {row["folder"] for row in table} == {"control/images", "in", "treated/images"}


@pytest.mark.parametrize("kept", [10, 100_000])  # Its header breaks, or only its pixels.
def test_a_failure_takes_the_place_of_a_result_until_the_image_is_back(kept):
    detect("in")
    before, image = contents(), Path("in/a.tif").read_bytes()
    Path("in/a.tif").write_bytes(image[:kept])
    detect("in", 1), command("edit out/b.mpp.json --forbid 50,40")
    assert counts() == {"a.tif": "", "b.tif": "4"} and not Path("out/a.csv").exists()
    assert "a.tif" in Folder(Path("out")).entries()["a"].error
    Path("in/a.tif").write_bytes(image)
    detect("in"), command("edit out/b.mpp.json --undo")
    assert contents() == before


@pytest.mark.parametrize("slip", ["--channel 7", "--diameter 999"])
def test_a_mistyped_option_costs_no_result(slip):
    detect("in")
    before = contents()
    detect(f"in {slip}", 1)
    assert contents() == before


def test_a_stack_that_has_lost_planes_loses_their_rows():
    for planes in (3, 2):
        stack = np.stack([scenes.discs()] * planes)
        tifffile.imwrite("z.tif", stack, imagej=True, metadata={"axes": "ZYX"})
        said = detect("z.tif --quiet").stderr
    assert [row["result"] for row in rows()] == ["z.p1", "z.p2"] and "Removed z.p3" in said


def test_no_column_mixes_units():
    detect("in/a.tif --pixel-size 500nm"), detect("in/b.tif --pixel-size 0.5um")
    summary, objects = rows(), rows("out/objects.csv")
    assert {row["unit"] for row in summary + objects} == {"um"}
    detect("in --pixel-size 0.5um -o direct")
    for table, direct in ((summary, "summary"), (objects, "objects")):
        for row, expected in zip(table, rows(f"direct/{direct}.csv"), strict=True):
            for name in (name for name in row if row[name] != expected[name]):
                assert float(row[name]) == pytest.approx(float(expected[name])), name
    assert "no sizes for 1 result, such as a" in detect("in/b.tif --quiet").stderr
    a, b = rows()
    assert (a["count"], a["unit"], a["d50"], b["unit"]) == ("4", "", "", "px")


def test_rows_of_other_settings_stay_and_are_mentioned_even_under_quiet(edited):
    assert "1 earlier result made with other" in detect("in/b.tif --diameter 21 -q").stderr
    assert "has edits" in detect("in --diameter 22", 1).stderr
    assert counts() == {"a.tif": "3", "b.tif": "5"}
    assert len({row["settings"] for row in rows()}) == 2
    Path("in/b.tif").unlink()
    assert "images have gone, such as b" in detect("in -q").stderr


@pytest.mark.parametrize(
    ("renames", "expected"),
    [
        ("in>plate", {"a.tif": "3", "b.tif": "5"}),
        ("in/a.tif>in/c.tif", {"c.tif": "3", "b.tif": "5"}),
        ("in/a.tif>t in/b.tif>in/a.tif t>in/b.tif", {"b.tif": "3", "a.tif": "5"}),
        ("in/a.tif>in/b.tif", {"b.tif": "3"}),
    ],
)
def test_edits_follow_their_image(edited, renames, expected):
    command("export out --format labels")
    for old, new in (step.split(">") for step in renames.split()):
        Path(old).replace(new)
    detect("in" if Path("in").exists() else "plate")
    assert counts() == expected
    assert_derived()
    [stem] = (Path(name).stem for name, count in expected.items() if count == "3")
    assert len(np.unique(tifffile.imread(f"out/{stem}.labels.tif"))) == 1 + 3
    assert "now 4" in command(f"edit out/{stem}.mpp.json --pin 200,100").stderr


def test_an_edited_result_outlasts_its_image(edited):
    save("in/a.tif", 1)
    assert "has edits" in detect("in", 1).stderr
    assert counts()["a.tif"] == "3" and "has edits" in rows()[0]["error"]


def test_a_result_that_a_text_editor_saved_is_read_or_left_alone(edited):
    path = Path("out/a.mpp.json")
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    detect("in")
    assert counts()["a.tif"] == "3"
    path.write_bytes(damaged := path.read_bytes()[:-9])
    assert detect("in --seed 1", 1).stderr.count("a.mpp.json cannot be read") == 1
    assert path.read_bytes() == damaged
    assert_derived()


def places(value, path=()):
    yield path
    inner = value.items() if isinstance(value, dict) else ()
    for key, each in enumerate(value[:1]) if isinstance(value, list) else inner:
        yield from places(each, (*path, key))


def test_a_result_that_was_changed_by_hand_gives_no_traceback():
    detect("in/a.tif --confidence"), command(FORBID)
    Path("out").rename("sound")
    text, generator = Path("sound/a.mpp.json").read_text(), np.random.default_rng(0)
    known = [("run", "energy"), ("measured", "pixels"), ("measured", "intensity_max")]
    every = list(places(json.loads(text)))[1:]
    for k, (*above, key) in enumerate(known + [every[k] for k in generator.choice(len(every), 25)]):
        table = reduce(lambda table, key: table[key], above, result := json.loads(text))
        table.pop(key) if k < len(known) or k % 2 else table.__setitem__(key, "words")
        shutil.rmtree("out", ignore_errors=True), shutil.copytree("sound", "out")
        Path("out/a.mpp.json").write_text(json.dumps(result))
        for run in (
            command("edit out/a.mpp.json --forbid 150,50", None),
            detect("in/a.tif --confidence", None),
        ):
            assert k >= len(known) or "cannot be read as a result" in run.stderr


def test_edits_at_once_are_all_kept():
    detect("in")
    folder, start = Folder(Path("out")), threading.Barrier(4)

    def forbid(place):
        start.wait(60)
        folder.update("a", lambda result: result.forbid(*place))
        folder.refresh()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(forbid, scenes.SIX[:4]))
    assert counts()["a.tif"] == "0"
    assert_derived()


def batch_of(images):
    model = choose_model(None, "blobs", {"diameter": 20, "steps": 200})
    return Batch(job.Job(model), Path("out"), ["csv"], Inputs([images], {}))


def test_runs_that_chose_the_same_names_keep_all_their_rows():
    save("other/a.tif", 1)
    with job.workers_for(1) as workers:
        for batch in [batch_of("in"), batch_of("other")]:
            list(batch.run(workers))
    assert {row["result"]: row["count"] for row in rows()} == {"a": "4", "b": "5", "other_a": "1"}


def test_an_edit_that_is_made_during_a_search_is_kept(monkeypatch):
    def search(*arguments, real=job.search, **options):
        Folder(Path("out")).update("a", lambda result: result.forbid(50, 40))
        return real(*arguments, **options)

    detect("in")
    monkeypatch.setattr(job, "search", search)
    assert "has edits" in detect("in/a.tif --seed 1", 1).stderr
    assert counts()["a.tif"] == "3"


def test_an_edit_loads_no_other_result_and_gives_the_tables_of_a_fresh_start(monkeypatch):
    tifffile.imwrite("in/=1+1.tif", np.dstack([scenes.discs()] * 3))
    Path("in/broken.tif").write_text("no image")
    detect("in", 1)
    loaded, load = [], folder_rows.load_with_checksum
    monkeypatch.setattr(
        folder_rows, "load_with_checksum", lambda p: loaded.append(p.name) or load(p)
    )
    command(FORBID)
    assert loaded == ["a.mpp.json"]
    spliced = contents()
    Path("out/summary.csv").unlink(), Path("out/objects.csv").unlink()
    Folder(Path("out")).refresh()
    assert contents() == spliced and len(loaded) == 4
    assert counts() == {"'=1+1.tif": "6", "a.tif": "3", "b.tif": "5", "broken.tif": ""}


def test_a_folder_of_the_first_release_is_edited_exported_and_run_over():
    Path("out").mkdir()
    old = {"discs.csv": "id,shape,x,y,my notes\n", "summary.csv": "folder,file,plane\n"}
    for name, text in (old | {"discs.geojson": "{}"}).items():
        Path("out", name).write_text(text)
    for name in ("discs", "town"):
        shutil.copy(RELEASED / f"{name}.mpp.json", "out")
    command("edit out/discs.mpp.json --undo"), command("export out --format labels"), detect("in")
    assert_derived()
    assert len(rows("out/discs.csv")) == 6 and Path("out/discs.geojson").read_text() == "{}"
    assert {path.name: path.read_text() for path in Path("out/.mpp/replaced").iterdir()} == old


def test_outputs_that_were_copied_without_their_list_follow_an_edit():
    detect("in --format csv,labels,geojson,gpkg,roi,png --pixel-size 1um")
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(".*"))
    assert (
        not command(f"{FORBID.replace('out', 'copy')} -q").stderr + command(f"{FORBID} -q").stderr
    )
    assert all(contents("copy")[n] == text for n, text in contents().items() if n[0] != ".")


def test_an_export_does_not_take_the_names_of_other_results():
    save("other/a.tif", 1), detect("in"), detect("other -o second")
    assert "overwrite each other" in command("export second --format csv -o out", 1).stderr
    assert len(mpp.load("out/a.mpp.json")) == len(rows("out/a.csv")) == 4
