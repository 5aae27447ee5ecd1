import errno
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scenes
import tifffile
from click.testing import CliRunner
from folders import contents, rows
from mpp.cli import main

from mpp.io.atomic import atomic
from mpp.runs import folder, job, outputs

EVERYTHING = "csv,labels,geojson,gpkg,roi,png"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, count=6, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, scenes.discs(scenes.SIX[:count]), **options)


def detect(line, status=0):
    """Run `mpp detect` with usual options, which those in `line` override."""
    usual = "detect --diameter 20 --polarity bright --format csv -o out --json"
    run = CliRunner().invoke(main, f"{usual} {line}", catch_exceptions=False)
    assert run.exit_code == status, run.output
    run.lines = [json.loads(line) for line in run.stdout.splitlines()]
    return run


def test_a_plate_with_equal_stems_and_empty_wells():
    for group, counts in {"control": (6, 0), "treated": (3, 1)}.items():
        for well, count in zip(("A1", "A2"), counts, strict=True):
            save(f"plate/{group}/{well}.tif", count)
    tifffile.imwrite("plate/treated/A3.tif", np.zeros((200, 300), np.uint16))
    detect(f"plate/control plate/treated --format {EVERYTHING}")
    assert [(row["folder"], row["file"], row["result"], row["count"]) for row in rows()] == [
        ("control", "A1.tif", "control_A1", "6"),
        ("control", "A2.tif", "control_A2", "0"),
        ("treated", "A1.tif", "treated_A1", "3"),
        ("treated", "A2.tif", "treated_A2", "1"),
        ("treated", "A3.tif", "A3", "0"),
    ]
    assert len(rows("out/objects.csv")) == 10
    assert Path("out/A3.csv").read_text().startswith("id,shape,x,y")
    assert len(list(Path("out").glob("[!.]*"))) == 5 * 7 + 2


def test_a_later_run_spares_the_outputs_and_rows_of_a_namesake():
    save("a/well.tif", 6), save("b/well.tif", 2)
    for name in "aba":
        detect(name)
    assert {row["result"]: row["count"] for row in rows()} == {"well": "6", "b_well": "2"}


def test_a_real_folder():
    names = ["A.1.TIF", "A.2.tif", "a.2.tiff", "b.ome.tiff", "é 1.tif", "summary.tif", "=1+1.tif"]
    for name in names:
        save(f"in/{name}")
    Path("in/._A.2.tif").write_bytes(b"junk" * 1000), Path("in/notes.txt").write_text("notes")
    stems = [line["result"].casefold() for line in detect("in").lines]
    assert len(set(stems)) == len(names) == len(rows())
    assert not any(cell.startswith("=") for row in rows() for cell in row.values())


def test_each_plane_of_a_stack_has_a_result():
    planes = np.stack([scenes.discs(scenes.SIX[:count]) for count in (1, 2, 3)])
    tifffile.imwrite("stack.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    found = {line["result"]: line["count"] for line in detect("stack.tif").lines}
    assert found == {"stack.p1": 1, "stack.p2": 2, "stack.p3": 3}


def test_a_batch_measures_in_one_unit():
    for name, unit, per_unit in [("a", "um", 200), ("b", "nm", 0.2)]:
        save(f"in/{name}.tif", imagej=True, resolution=(per_unit,) * 2, metadata={"unit": unit})
    detect("in")
    assert len({row["unit"] for row in rows()}) == 1
    detect("in --diameter 100nm")
    assert [float(row["d50"]) for row in rows()] == pytest.approx([100, 100], abs=5)


def test_a_broken_file_is_reported_and_the_others_finish():
    save("in/a.tif"), save("in/c.tif"), save("in/d.tif", compression="zlib")
    Path("in/b.tif").write_text("not an image")
    Path("in/d.tif").write_bytes(Path("in/d.tif").read_bytes()[:20_000])
    assert "2 of 4 failed" in detect("in", status=1).stderr
    assert {row["file"]: row["count"] for row in rows() if not row["error"]} == {
        "a.tif": "6",
        "c.tif": "6",
    }


@pytest.mark.parametrize(
    "line",
    [
        *("missing.tif", "empty.tif", "text.png", "nothing"),
        *(f"a.tif --{o}" for o in ("diameter 0", "diameter 999", "set cots=1", "format xls")),
        *(f"a.tif --{o}" for o in ("preset blbs", "shape cube", "polarity red", "output a.tif/x")),
        *(f"a.tif --{o}" for o in ("model blind.toml", "evidence-channel 2", "steps 0")),
    ],
)
def test_bad_input_gets_one_line(line):
    save("a.tif"), Path("empty.tif").touch(), Path("nothing").mkdir()
    Path("text.png").write_text("text"), Path("blind.toml").write_text("diameter = 20")
    message = detect(line, status=1).stderr
    assert message.startswith("Error: ") and message.count("\n") == 1


def test_only_what_changed_is_done_again():
    def skipped(line="in"):
        return [facts["skipped"] for facts in detect(line).lines]

    save("in/a.tif"), save("in/b.tif")
    assert skipped("in --format labels") == [False, False]
    assert skipped() == [True, True] and Path("out/a.csv").exists()
    save("in/b.tif", count=2)
    assert skipped() == [True, False]
    assert tifffile.imread("out/b.labels.tif").max() == 2
    assert skipped("in --seed 1") == skipped("in --diameter 21") == [False, False]


def test_a_full_disk_ends_the_batch_in_one_line_and_costs_nothing(monkeypatch):
    def full_disk(_, path):
        with atomic(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    save("in/a.tif"), save("in/b.tif")
    detect("in --format csv,labels -o calm --jobs 2")
    shutil.copytree("calm", "out")
    with monkeypatch.context() as patch:
        patch.setitem(folder.ENDINGS, ".labels.tif", outputs.Format(".labels.tif", full_disk))
        assert "No space left" in detect("in/a.tif --seed 1", status=1).stderr
    assert contents("out")["a.csv"] != contents("calm")["a.csv"]
    detect("in --format csv,labels --jobs 1")
    assert contents("out") == contents("calm")


def test_outputs_beside_the_images_are_not_taken_for_inputs():
    save("a.tif")
    detect("a.tif -o . --format labels,png")
    assert len(detect(". a.labels.tif a.overlay.png -o .").lines) == 1


@pytest.mark.parametrize("own", ["a.labels.tif", "summary.csv"])
def test_the_users_own_files_are_never_overwritten(own):
    save("a.tif"), save(own, count=1)
    before = contents(".")
    assert "would be overwritten" in detect(". -o . --format labels", status=1).stderr
    assert contents(".") == before


def test_a_result_of_a_later_release_is_not_overwritten():
    save("a.tif"), Path("out").mkdir(), Path("out/a.mpp.json").write_text('{"format": 99}')
    assert "format 99" in detect("a.tif", status=1).stderr
    assert Path("out/a.mpp.json").read_text() == '{"format": 99}' and not Path("out/a.csv").exists()


@pytest.mark.parametrize("options", ["--diameter auto", "--diameter 8:90 --set estimate=true"])
def test_a_batch_shares_its_estimates_unless_an_image_plainly_differs(options):
    def diameters(line):
        run = detect(f"{line} {options} --preset blobs --steps 200")
        assert f"estimated: diameter {run.lines[0]['diameter']} px" in run.stderr
        return [(facts["diameter"], facts["skipped"]) for facts in run.lines]

    for name, size in {"b": 18, "c": 21, "d": 60}.items():
        tifffile.imwrite(f"{name}.tif", scenes.discs(diameter=size))
    [(b, _), (c, _), (d, _)], [(alone, _)] = diameters("."), diameters("b.tif -o alone")
    assert b == c and (alone, c, d) == pytest.approx((18, 21, 60), rel=0.1) and alone < b
    for name in ("a", "e"):
        tifffile.imwrite(f"{name}.tif", scenes.discs(diameter=17))
    assert diameters(".") == [(c, False), (c, True), (c, True), (d, True), (c, False)]


def test_a_doubtful_count_is_marked_even_under_quiet(monkeypatch):
    def search(maps, *arguments, real=job.search, **options):
        result = real(maps, *arguments, **options)
        result.run["doubtful"] = maps.image.name == "b.tif"
        return result

    monkeypatch.setattr(job, "search", search)
    save("a.tif"), save("b.tif")
    run = detect(". --quiet")
    assert [facts["doubtful"] for facts in run.lines] == [False, True]
    assert [row["doubtful"] for row in rows()] == ["False", "True"]
    assert re.fullmatch(r"Warning: .* doubtful for b\. .* mpp review out\n", run.stderr)
    for box, doubtful in (("0,0,298,199", "True"), ("0,0,299,199", "False")):
        CliRunner().invoke(main, f"edit out/b.mpp.json --check {box}")
        assert rows()[1]["doubtful"] == doubtful


def test_evidence_is_searched_and_the_image_is_measured():
    save("in/a.tif"), Path("maps").mkdir()
    inside = scenes.discs(scenes.SIX[:2], background=0, value=1, noise=0, dtype=np.float32)
    tifffile.imwrite("maps/a_Probabilities.tif", [1 - inside, inside], metadata={"axes": "CYX"})
    assert "--evidence-channel" in detect("in --evidence maps", status=1).stderr
    detect("in --evidence maps --evidence-channel 2")
    means = [float(row["intensity_mean"]) for row in rows("out/a.csv")]
    assert means == pytest.approx([1000, 1000], rel=0.1)


@pytest.mark.parametrize("evidence", ["maps", "maps/a.tif"])
def test_two_images_never_share_their_evidence(evidence):
    save("one/a.tif"), save("two/a.tif"), save("maps/a.tif")
    assert "the same evidence" in detect(f"one two --evidence {evidence}", status=1).stderr


def test_the_demo_counts_the_coins():
    assert CliRunner().invoke(main, "demo", catch_exceptions=False).exit_code == 0
    assert len(rows("mpp-results/coins.csv")) == 24
    assert Path("mpp-results/coins.overlay.png").exists()


def test_a_printed_preset_is_a_model_file():
    save("a.tif")
    first = CliRunner().invoke(main, "model").stdout.split()[0]
    Path("mine.toml").write_bytes(CliRunner().invoke(main, ["model", first]).stdout_bytes)
    detect(f"a.tif --preset {first}")
    assert detect("a.tif --model mine.toml").lines[0]["skipped"]


def test_energies_are_listed_as_a_model_file_calls_them():
    assert "flux(sigma=1.0)\n" in CliRunner().invoke(main, "model --energies").stdout
