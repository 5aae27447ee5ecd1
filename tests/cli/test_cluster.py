import importlib
import runpy
import socket
from pathlib import Path

import numpy as np
import pytest
import scenes
import tifffile
from click.testing import CliRunner
from folders import command, contents, detect, save
from mpp.cli import main

import mpp
from mpp import pipeline
from mpp.core import workers
from mpp.core.errors import InputError
from mpp.io.image import open_image
from mpp.maps.preparation import make_maps
from mpp.model import plugins
from mpp.model.model_file import choose_model
from mpp.selection import tiles

distributed = pytest.importorskip("distributed")

EXAMPLE = Path(__file__).parents[2] / "examples/own_detector.py"
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, **LOCAL) as cluster:
        yield cluster


def test_a_batch_gives_the_same_files_on_a_cluster(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were started.
    for count in (2, 6):
        tifffile.imwrite(f"{count}.tif", scenes.discs(scenes.SIX[:count]))
    for options in ("-o here", f"-o there --scheduler {cluster.scheduler_address}"):
        run = CliRunner().invoke(main, f"detect . --format csv {options}", catch_exceptions=False)
        assert run.exit_code == 0, run.output
    assert "6.csv" in contents("here") and contents("here") == contents("there")


def test_workers_know_plugins_and_function_models(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in ("WORDS", "LOADED"):
        monkeypatch.setattr(plugins, table, dict(getattr(plugins, table)))
    save("a.tif"), save("b.tif")
    unary = choose_model(None, "blobs", {}).unary.replace("cost", "price()")
    for cost, count in ((3, 3), (1000, 0)):  # The same word means something else now.
        Path("mine.py").write_text(f"def price(): return {cost}")
        own = f"--set 'unary={unary}' --plugin mine.py"
        assert (
            f"a: {count} obj" in detect(f". {own} --scheduler {cluster.scheduler_address}").stderr
        )
    discs = runpy.run_path(str(EXAMPLE))["discs"]
    settings = {"births": "outlines()", "descent": 100, "start": 0.01, "end": 0.001}
    result = mpp.detect("a.tif", discs, settings=settings, scheduler=cluster.scheduler_address)
    scenes.assert_found(result.objects, scenes.SIX[:3])


def test_a_worker_that_lacks_a_package_is_named(cluster):
    remote = workers.Workers(scheduler=cluster.scheduler_address)
    with remote, pytest.raises(InputError, match=r"lacks a package .*'not_installed'"):
        list(remote.map(importlib.import_module, ["not_installed"]))


def test_tiles_survive_the_death_of_a_worker(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "WHOLE_SIDE", 0)
    monkeypatch.setattr(tiles, "TILE_SIDE", 0)
    centres = scenes.lattice((80, 4000), 40, jitter=8)
    tifffile.imwrite(tmp_path / "strip.tif", scenes.discs(centres, (80, 4000)))
    model = choose_model(None, "blobs", {"diameter": 20, "polarity": "bright"})
    maps = make_maps(open_image(tmp_path / "strip.tif"), model)
    victims = [cluster.workers[0].process.process]

    def kill_once(_share):
        while victims:
            victims.pop()._process.kill()

    with workers.Workers(scheduler=cluster.scheduler_address) as remote:
        result = pipeline.search(maps, workers=remote, progress=kill_once)
    assert not victims and result.run["tiles"] > 8
    scenes.assert_found(result.objects, centres)
    assert np.array_equal(result.objects.rows, pipeline.search(maps).objects.rows)


@pytest.mark.parametrize("listening", [False, True])
def test_an_absent_or_silent_scheduler_is_named(monkeypatch, listening):
    monkeypatch.setattr("mpp.core.cluster.ANSWER_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, so nothing else is there.
        if listening:
            ours.listen()
        with pytest.raises(InputError, match="No Dask scheduler"):
            mpp.detect(scenes.discs(), scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize(
    "address", ["tcp://", "tcp://127.0.0.1:port", "127.0.0.1:99999", "x://y:1"]
)
def test_a_malformed_address_gets_one_line(address, tmp_path):
    message = command(f"simulate --preset packing -o {tmp_path} --scheduler {address}", 1).stderr
    assert "is no address" in message and message.count("\n") == 1


def test_no_run_waits_for_ever(monkeypatch):
    for name in ("ANSWER_SECONDS", "WORKER_SECONDS", "POLL_SECONDS"):
        monkeypatch.setattr(f"mpp.core.cluster.{name}", 1 if "ANSWER" in name else 0.2)
    local = LOCAL | {"dashboard_address": "127.0.0.1:0", "n_workers": 0}
    with distributed.LocalCluster(**local) as empty:
        remote = workers.Workers(scheduler=empty.scheduler_address).__enter__()
        with pytest.raises(InputError, match="no worker"):
            list(remote.map(abs, [1]))
    with pytest.raises(InputError, match="stopped answering"):
        list(remote.map(abs, [1]))
    remote.__exit__()
