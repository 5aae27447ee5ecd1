import socket

import numpy as np
import pytest
import scenes
import tifffile
from click.testing import CliRunner
from mpp.cli import main

import mpp
from mpp import pipeline
from mpp.core import workers
from mpp.core.errors import InputError
from mpp.io.image import open_image
from mpp.maps.preparation import make_maps
from mpp.model.model_file import choose_model
from mpp.selection import tiles

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


def test_a_batch_gives_the_same_files_on_a_cluster(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were started.
    for count in (2, 6):
        tifffile.imwrite(f"{count}.tif", scenes.discs(scenes.SIX[:count]))
    for options in ("-o here", f"-o there --scheduler {cluster.scheduler_address}"):
        run = CliRunner().invoke(main, f"detect . --format csv {options}", catch_exceptions=False)
        assert run.exit_code == 0, run.output
    here, there = (
        {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        for folder in ("here", "there")
    )
    assert len(here) == 6 and here == there


def test_tiles_survive_the_death_of_a_worker(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "WHOLE_SIDE", 0)
    monkeypatch.setattr(tiles, "TILE_SIDE", 0)
    centres = scenes.lattice((80, 4000), 40, jitter=8)
    tifffile.imwrite(tmp_path / "strip.tif", scenes.discs(centres, (80, 4000)))
    model = choose_model(None, None, {"diameter": 20, "polarity": "bright"})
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


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held but not listening, so nothing else is there.
        with pytest.raises(InputError, match="No Dask scheduler"):
            mpp.detect(scenes.discs(), scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
