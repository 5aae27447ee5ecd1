"""`mpp measure` and `mpp link` on a folder that goes on changing."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scenes
import tifffile
from folders import assert_derived, command, contents, counts, detect, rows, save
from scipy import stats

import mpp
from mpp.runs.folder import Folder

MICRONS = {"imagej": True, "resolution": (2, 2)}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visible(folder="out"):
    return {name: text for name, text in contents(folder).items() if not name.startswith(".")}


def column(path, name):
    return [row[name] for row in rows(path)]


def test_a_plate_gives_percentages_by_condition_with_the_image_as_replicate():
    Path("plate").mkdir()
    for well, positive in {"A01": 0, "A02": 2, "A03": 1, "B01": 6, "B02": 3}.items():
        for k, centres in enumerate([[*scenes.SIX, (2, 100)], scenes.SIX[:positive]]):
            tifffile.imwrite(
                f"plate/{well}_d{k}.tif", scenes.discs(centres), metadata={"unit": "um"}, **MICRONS
            )
    detect("plate --channels 'DAPI=*d0.tif,PH3=*d1.tif' --channel DAPI")
    line = "measure out --exclude-border --ring 2um --class 'positive=intensity_mean_PH3 > 500'"
    Path("plate.csv").write_text("well,drug,unit\nB1,=x,mM\nA1-A3,none,mM\n")
    before = contents()
    assert "no condition for plate/B02_d0.tif" in command(f"{line} --layout plate.csv", 1).output
    assert "mean 'intensity_mean_PH3'" in command(line.replace("PH3", "PH"), 1).output
    assert "mean 'area'" in command(f"{line} --plot aera", 1).output
    assert contents() == before

    Path("plate.csv").write_text("well,drug,unit\nB1-B2,=x,mM\nA1-A3,none,mM\n")
    command(f"{line} --layout plate.csv --plot AREA,cumulative,pairs --figures svg")
    assert_derived()
    assert column("out/summary.csv", "count_positive") == ["0", "2", "1", "6", "3"]
    treated, control = rows("out/groups.csv")
    assert list(treated.values())[:5] == ["'=x", "mM", "2", "12", "um"]
    interval = stats.ttest_1samp([0, 100 / 3, 100 / 6], 0).confidence_interval()
    assert float(control["percent_positive_high"]) == pytest.approx(interval.high)
    assert interval.low < 0 == float(control["percent_positive_low"])
    assert treated["percent_positive_high"] == "100"
    light = [float(control[f"intensity_mean_PH3_{end}"]) for end in ("low", "mean", "high")]
    assert light[0] < 0 and light[1] - light[0] == pytest.approx(light[2] - light[1])
    figures = {path.name.split(".")[0] for path in Path("out").glob("*.plot.svg")}
    assert figures == {"groups", "plate", "area", "cumulative", "pairs"}


def test_choices_hold_through_edits_reruns_and_growth_until_taken_back():
    save("in/a.tif", 4), save("in/b.tif", 6)
    detect("in --format csv,png,labels")
    plain = visible()
    mpp.measure("out", keep="x > 100", classes={"south": "y > 100"})
    assert counts() == {"a.tif": "2", "b.tif": "4"}
    assert visible()["a.overlay.png"] != plain["a.overlay.png"]
    assert np.unique(tifffile.imread("out/a.labels.tif")).tolist() == [0, 2, 3]
    assert "Taken back, as they were not given again: --keep" in command("measure out").output
    assert plain.items() <= visible().items()

    mpp.measure("out", keep="x > 100", classes={"south": "y > 100"})
    command("edit out/a.mpp.json --pin 240,155 --pin 20,100")
    save("in/c.tif", 3)
    assert "c: 2 objects" in detect("in/b.tif in/c.tif --seed 1").output
    assert_derived()
    assert counts() == {"a.tif": "3", "b.tif": "4", "c.tif": "2"}
    assert column("out/summary.csv", "count_south") == ["1", "2", "0"]
    assert column("out/groups.csv", "objects") == ["9"]


def test_a_result_that_the_choices_do_not_fit_is_kept_but_not_counted():
    save("in/a.tif", 3, metadata={"unit": "um"}, **MICRONS)
    detect("in")
    command("measure out --ring 2um")
    save("in/b.tif", 3)
    assert "b.tif: 2um cannot be turned into pixels" in detect("in").output
    assert counts() == {"a.tif": "3", "b.tif": ""} and len(mpp.load("out/b.mpp.json")) == 3
    assert column("out/groups.csv", "images") == ["1"]


def test_a_users_file_is_never_replaced():
    save("a.tif"), detect("a.tif")
    for name in ("groups.csv", "groups.plot.png"):
        Path("out", name).write_text("mine")
    assert "groups.csv was not written by mpp" in command("measure out --keep 'x > 99'", 1).output
    Path("out/groups.csv").unlink()
    assert "groups.plot.png was not written by mpp" in command("measure out").output
    assert Path("out/groups.plot.png").read_text() == "mine"


def test_foci_are_counted_in_each_nucleus_and_follow_its_edits():
    foci = scenes.discs([(44, 40), (56, 40), (150, 50), (200, 100)], diameter=6)
    nuclei = scenes.discs(scenes.SIX[:3], diameter=30)
    tifffile.imwrite("a.tif", np.array([nuclei, foci]), imagej=True, metadata={"axes": "CYX"})
    detect("a.tif --channel 1 --diameter 30 -o nuclei"), detect("a.tif --channel 2 --diameter 6")
    command("measure out --within nuclei")
    assert column("out/parents.csv", "count") == ["2", "0", "1"]
    assert column("out/a.csv", "parent") == ["1", "1", "3", "0"]
    assert "within itself" in command("measure nuclei --within out", 1).output
    command("edit nuclei --forbid 50,40")
    assert column("out/parents.csv", "count") == ["0", "1"]
    assert mpp.load("out/a.mpp.json").table.parent.tolist() == [0, 0, 3, 0]
    mpp.load("nuclei/a.mpp.json").undo().save("nuclei/a.mpp.json")  # Behind the owner's back.
    command("export out --format csv")
    assert column("out/summary.csv", "count_per_parent") == ["1"]

    shutil.move("nuclei", "elsewhere")
    assert "has gone" in command("export out --format csv").output
    assert column("out/parents.csv", "count") == ["2", "0", "1"]
    save("b.tif"), detect("b.tif")
    assert "no result for b.tif" in command("measure out --within elsewhere", 1).output


def test_a_stack_gives_volumes_and_labels_that_follow_edits():
    diameters = [0, 14, 20, 20, 20, 14, 0]
    stack = [scenes.discs(scenes.SIX[: 2 * (d > 0)], diameter=d, seed=d) for d in diameters]
    about = {"axes": "ZYX", "spacing": 1.5, "unit": "um"}
    tifffile.imwrite("z.tif", np.array(stack), metadata=about, **MICRONS)
    detect("z.tif --format csv,png")
    plain = visible()
    assert (
        "2 objects in 7 planes; z step 1.5 µm, from the file" in command("link out --over z").output
    )
    volume = 1.5 * np.pi * np.sum(np.square(diameters)) / 16
    assert list(map(float, column("out/tracks.csv", "volume"))) == pytest.approx([volume] * 2, 0.05)

    command("edit out/z.p4.mpp.json --forbid 50,40")
    Path("out/z.p3.mpp.json").rename("aside")
    Folder(Path("out")).refresh()
    assert column("out/tracks.csv", "planes") == ["3", "4"]
    labels = tifffile.imread("out/z.3d.labels.tif")
    assert labels.shape == (7, 200, 300) and labels[:, 40, 50].tolist() == [0, 1, 1, 1, 1, 1, 0]
    assert mpp.open_planes("out/z.3d.labels.tif")[0].raster.spacing == pytest.approx({"Z": 1.5e-6})
    Path("aside").rename("out/z.p3.mpp.json")
    command("edit out/z.p4.mpp.json --undo")
    assert_derived()

    line = command("measure out --class 'west=x < 100' --class 'wide=area > 60'").output
    assert "2 objects in 1 image; percent_west 50; percent_wide 100" in line
    assert "d50_mean" not in rows("out/groups.csv")[0]
    mpp.show("out", "report.html")
    assert "<h1>2 objects in 1 stack</h1>" in (page := Path("report.html").read_text("utf-8"))
    assert float(re.search(r"volume (\S+) µm³", page)[1]) == pytest.approx(volume, 0.05)

    command("measure out --keep 'x > 100'")
    assert column("out/z.p2.csv", "track") == column("out/groups.csv", "count_mean") == ["1"]
    assert "times are in frames" in command("link out --over t").output
    assert "5 objects in 1 image; tracks 1" in command("measure out --keep 'x > 100'").output
    assert not Path("out/z.3d.labels.tif").exists()
    command("link out --over none"), command("measure out")
    assert plain.items() <= visible().items() and not Path("out/tracks.csv").exists()


def test_what_cannot_be_linked_is_explained():
    save("a.tif"), detect("a.tif")
    assert "no two planes" in command("link out --over z", 1).output
    save("b.tif"), detect("b.tif")
    assert "--pixel-size" in command("link out --over z --z-step 2um", 1).output
    assert "not a duration" in command("link out --over t --frame-time soon", 1).output
    assert "volumes are in voxels" in command("link out --over z").output


def test_no_volume_is_made_up_without_a_z_step():
    stack = np.array([scenes.discs(scenes.SIX[:1])] * 3)
    tifffile.imwrite("z.tif", stack, metadata={"axes": "ZYX", "unit": "um"}, **MICRONS)
    detect("z.tif --format csv")
    assert "give --z-step" in command("link out --over z -q").output
    [track] = rows("out/tracks.csv")
    assert (track["planes"], track["volume"], track["depth"]) == ("3", "", "")
    assert mpp.open_planes("out/z.3d.labels.tif")[0].raster.spacing == {}
    command("link out --over z --z-step 2um")
    assert float(rows("out/tracks.csv")[0]["volume"]) == pytest.approx(6 * 25 * np.pi, 0.05)


def test_what_a_filter_excludes_is_told_and_has_no_interval_and_stays_truth():
    save("in/a.tif", 4)
    detect("in --confidence --format labels")
    everything = mpp.load("out/a.mpp.json")
    command("measure out --keep 'x < 0'")
    assert [rows()[0][name] for name in ("count", "count_low", "count_high")] == ["0"] * 3
    assert mpp.evaluate(everything, "out").f1 == 1
    assert "not found: 4 objects" in command("evaluate out --truth out").output
    tifffile.imwrite("out/a.labels.tif", everything.labels() == 1)
    assert mpp.evaluate(everything, "out").true == 1
    save("in/b.tif", 2)
    assert "0 objects, and 2 that mpp measure excludes" in detect("in/b.tif").output


def test_a_frame_that_cannot_be_classed_is_named_and_the_tracks_stay():
    for k in range(3):
        save(f"in/{k}.tif", 4 + bool(k), seed=k)
    detect("in")
    command("link out --over t")
    Path("in/2.tif").unlink()
    failed = command("measure out --ring 2 --class 'lit=ring_mean > 1'", 1)
    assert "2 could not be measured" in failed.output and len(rows("out/tracks.csv")) == 5
