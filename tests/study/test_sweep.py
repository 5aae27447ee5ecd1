import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import samples
import scenes
from click.testing import CliRunner
from matplotlib.figure import Figure
from mpp.cli import main
from numba.core import event

import mpp
from energies.scene import Scene
from mpp.runs import job
from mpp.study.sweeping.outputs import pooled

QUICK = {"settings": {"diameter": 20, "steps": 6000}}


def run(command, status=0):
    outcome = CliRunner().invoke(main, command, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("truth").mkdir()
    for name, count in (("a", 6), ("b", 2)):
        samples.tiff(f"{name}.tif", scenes.discs(scenes.SIX[:count]))
        pandas.DataFrame(scenes.SIX[:count], columns=["x", "y"]).to_csv(f"truth/{name}.csv")


@pytest.fixture
def searches(monkeypatch):
    """The seeds of the searches so far. A seed of 13 stands for a kill."""
    seeds, search = [], job.search

    def counted(*arguments, seed, **options):
        if seed == 13:
            raise KeyboardInterrupt
        seeds.append(seed)
        return search(*arguments, seed=seed, **options)

    monkeypatch.setattr(job, "search", counted)
    return seeds


def test_each_row_equals_the_detect_run_with_its_settings_and_seed():
    run("sweep a.tif --vary cost=2,4 --vary diameter=auto,30 --seeds 2 --seed 5 --steps 6000 -o s")
    table = pandas.read_csv("s/sweep.csv")
    assert len(table) == 8 and table["energy"].nunique() == 8
    for k, row in table.iterrows():
        options = f"--set cost={row.cost} --set diameter={row.diameter} --seed {row.seed}"
        line = run(f"detect a.tif {options} --steps 6000 --format csv --json -o d{k}").stdout
        facts = json.loads(line)
        assert (row["count"], row["energy"]) == (facts["count"], pytest.approx(facts["energy"]))
        swept, detected = mpp.load(f"s/{row.result}"), mpp.load(f"d{k}/a.mpp.json")
        assert np.array_equal(swept.objects.rows, detected.objects.rows)
    assert Path("s/sweep.png").exists() and Path("s/a.sweep.png").exists()


def test_numbers_compile_nothing_and_threads_compute_each_map_once(monkeypatch):
    made, original = [], Scene.map

    def counted(scene, *key):
        with scene._lock:
            made.extend([] if key in scene._maps else [key])
            return original(scene, *key)

    monkeypatch.setattr(Scene, "map", counted)
    mpp.detect("a.tif", **QUICK)
    by_one_run = len(made)
    made.clear()
    with event.install_recorder("numba:compile") as compiles:
        table = mpp.sweep("a.tif", {"cost": [1, 2.5], "start": "1:3:3"}, jobs=2, **QUICK)
    assert table["error"].isna().all() and not compiles.buffer
    assert len(made) == by_one_run > 0


def test_truth_chooses_a_model_that_detect_takes():
    run("sweep . --preset blobs --vary cost=1000,3 --diameter 20 --truth truth -o s")
    table = pandas.read_csv("s/sweep.csv")
    assert table[["image", "f1"]].to_numpy().tolist() == [["a", 0], ["a", 1], ["b", 0], ["b", 1]]
    run("detect a.tif --model s/best.toml --format csv -o d")
    scenes.assert_found(pandas.read_csv("d/a.csv"))


def test_a_failing_point_is_recorded_and_spares_the_rest():
    outcome = run("sweep a.tif --vary diameter=5000,20 --vary acceptance=barker,nope -o s", 1)
    table = pandas.read_csv("s/sweep.csv")
    assert table["count"].fillna(-1).tolist() == [-1, -1, 6, -1]
    assert "larger than a.tif" in table["error"][0] and "'nope'" in table["error"][3]
    assert "2 of 4 runs failed" in outcome.output


def test_a_stopped_sweep_resumes_and_a_changed_image_is_searched_again(searches):
    options = {"output": "s", "seed": 11, "jobs": 1, **QUICK}
    with pytest.raises(KeyboardInterrupt):
        mpp.sweep("a.tif", {"cost": [3]}, seeds=3, **options)
    min(Path("s/sweep-runs").glob("*.json")).unlink()
    resumed = mpp.sweep("a.tif", {"cost": [3]}, seeds=2, **options)
    assert len(searches) == 3
    fresh = mpp.sweep("a.tif", {"cost": [3]}, seeds=2, seed=11, **QUICK)
    assert resumed["energy"].tolist() == fresh["energy"].tolist()
    samples.tiff("a.tif", scenes.discs(scenes.SIX[:1]))
    assert mpp.sweep("a.tif", {"cost": [3]}, **options)["count"].tolist() == [1]


@pytest.mark.parametrize("options", ["--vary cots=1", "--vary cost=1 --truth .", "--vary cost"])
def test_a_mistake_is_refused_before_any_work(options, searches):
    run(f"sweep . {options} -o s", 1)
    assert not searches and not Path("s").exists()


def test_figures_for_a_paper_name_each_setting_and_spare_the_users_files():
    line = "sweep . --diameter 20 --steps 500 --vary cost=2,4 -o . --format"
    run(f"{line} svg,pdf,png")
    assert all(f"cost = {cost}" in Path("sweep-trace.svg").read_text() for cost in (2, 4))
    assert all(Path(f"{name}.pdf").exists() for name in ("sweep", "sweep-trace", "b.sweep"))
    run("show sweep-runs --plot trace -o shown.svg")
    assert all(f">cost = {cost}<" in Path("shown.svg").read_text() for cost in (2, 4))
    Path("sweep.csv").write_text(notes := Path("sweep.csv").read_text() + "my notes")
    assert "sweep.csv was not written by mpp" in run(f"{line} svg", 1).output
    assert Path("sweep.csv").read_text() == notes


def test_a_cluster_gives_the_same_table():
    distributed = pytest.importorskip("distributed")
    request = {"images": [scenes.discs(), "b.tif"], "vary": {"cost": [2, 4]}, **QUICK}
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        there = mpp.sweep(**request, scheduler=cluster.scheduler_address)
    assert there["count"].tolist() == [6, 6, 2, 2]
    assert there["energy"].tolist() == mpp.sweep(**request)["energy"].tolist()


def test_images_are_pooled_by_object_and_an_incomplete_setting_cannot_win():
    columns = ["image", "setting", "cost", "seed", "count", "true", "predicted", "matched"]
    rows = [
        ("a", 1, 5, 0, 9, 9, 9, 9),
        ("b", 1, 5, 0, 1, 1, 1, 0),
        ("a", 2, 6, 0, 9, 9, 9, 9),
        ("b", 2, 6, 0, *[None] * 4),
        ("broken", 1, 5, 0, *[None] * 4),
    ]
    f1 = pooled(pandas.DataFrame(rows, columns=columns))["f1"]
    assert f1[1] == 0.9 and np.isnan(f1[2])


def test_a_heat_map_shows_the_mean_and_spread_over_seeds():
    places = [(a, b) for a in (1, 2) for b in ("x", "y", "z")]
    rows = [
        ("i", k, *p, seed, 10 * k + 2 * seed) for k, p in enumerate(places) for seed in range(3)
    ]
    table = pandas.DataFrame(rows, columns=["image", "setting", "a", "b", "seed", "count"])
    ax = mpp.plot_sweep(table, ax=Figure().add_subplot())
    assert ax.images[0].get_array().tolist() == [[2, 12, 22], [32, 42, 52]]
    assert (ax.texts[1].get_text(), ax.texts[1].get_position()) == ("12\n± 2", (1, 0))
    curve = mpp.plot_sweep(table, key="a", ax=Figure().add_subplot())
    assert curve.lines[-1].get_xydata().tolist() == [[1, 12], [2, 42]]
