from pathlib import Path

import matplotlib
import numpy as np
import pytest
import samples
import scenes
from click.testing import CliRunner
from matplotlib.figure import Figure
from mpp.cli import main
from PIL import Image

import mpp

NAME = "cost $x^$"  # Matplotlib would take it for a formula, and fail.
RESULT = f"out/{NAME}.mpp.json"


def show(*arguments):
    return CliRunner().invoke(main, ["show", *arguments], catch_exceptions=False)


@pytest.fixture(autouse=True)
def batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (NAME, "b"):
        Image.fromarray(scenes.discs()).save(f"{name}.png")
        result = samples.result_of(samples.discs_at(scenes.SIX), Path(f"{name}.png"))
        result.save(f"out/{name}.mpp.json")


@pytest.mark.parametrize(
    ("name", "start"),
    [("f.PNG", b"\x89PNG"), ("f.svg", b"<?xml"), ("f.pdf", b"%PDF"), ("f.html", b"<!doctype")],
)
def test_the_name_chooses_the_format(name, start):
    assert show(RESULT, "-o", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


def test_a_histogram_pools_a_folder():
    Path("out").rename("mpp-results")
    show("-o", "f.svg")
    assert all(text in Path("f.svg").read_text() for text in ("12 objects in 2 images", "D50"))


@pytest.mark.parametrize("name", ["f.png", "f.svg", "f.pdf"])
def test_the_users_matplotlibrc_changes_no_byte(name):
    own = {"image.origin": "lower", "font.size": 20, "savefig.dpi": 30, "text.usetex": True}
    show(RESULT, "-o", name)
    with matplotlib.rc_context(own):
        show(RESULT, "-o", f"own-{name}")
    assert Path(name).read_bytes() == Path(f"own-{name}").read_bytes()


def test_truth_tells_hits_from_misses_and_false_objects():
    points = np.vstack([scenes.SIX[:4], (100, 100)])
    np.savetxt("truth.csv", points, delimiter=",", header="x,y", comments="")
    ax = mpp.plot_errors(mpp.load(RESULT), "truth.csv", Figure().add_subplot())
    hits, missed, false = (
        sorted(path.get_extents().get_points().mean(axis=0).round().tolist() for path in paths)
        for paths in (outlines.get_paths() for outlines in ax.collections)
    )
    assert hits == sorted(scenes.SIX[:4].tolist())
    assert (missed, false) == ([[100, 100]], scenes.SIX[4:].tolist())
    assert show(RESULT, "--truth", "truth.csv", "-o", "f.png").exit_code == 0


def test_outlines_are_shown_when_the_image_has_gone():
    Path("b.png").unlink()
    outcome = show("out/b.mpp.json", "-o", "f.png")
    assert "Showing outlines alone" in outcome.output and Path("f.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("out/b.mpp.json -o b.png", "would be overwritten"),
        ("out/b.mpp.json -o f.jpg", "End it in .png"),
        ("out/b.mpp.json -o f.png --plot size", "Did you mean 'sizes'"),
        ("out/b.mpp.json -o f.png --colour probability", "--confidence"),
        ("out/b.mpp.json -o f.png --at 1,2", "goes with --plot terms"),
        ("out/b.mpp.json -o f.png --plot terms --at 12", "such as 120,45"),
        ("out -o f.png --plot overlay", "-o report.html"),
        ("out -o f.html --truth t", "A report takes no"),
    ],
)
def test_refusals_name_the_remedy_and_write_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    outcome = show(*arguments.split())
    assert outcome.exit_code != 0 and message in outcome.output
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
