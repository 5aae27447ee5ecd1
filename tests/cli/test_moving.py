"""A project is moved, with the files that its models name."""

import hashlib
from pathlib import Path

import landscapes
import pytest
import shapely
import tifffile
from folders import command, rows, save

import mpp
from energies.learned.network import weights_file
from mpp.model.model_file import changed, model_toml
from mpp.study.fitting.examples import Tally
from mpp.study.fitting.report import Fit


@pytest.fixture
def move(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def move():
        monkeypatch.chdir(tmp_path)
        monkeypatch.chdir(Path("here").rename("there"))
        for file in (*Path().rglob("*.mpp.json"), *Path().rglob("*.toml")):
            assert str(tmp_path) not in file.read_text()

    return move


def test_results_and_sweeps_keep_the_weights_of_a_fitted_model(move):
    Path("own.onnx").write_bytes(weights := weights_file(None).read_bytes())
    network = {"weights": "own.onnx", "sha256": hashlib.sha256(weights).hexdigest()}
    Path("own.toml").write_text(model_toml(changed(mpp.load_model(), {"network": network})))
    save("a.tif")
    command("detect a.tif --model own.toml -o out")
    command("sweep a.tif --model own.toml --vary cost=3 --truth out -o swept")
    move()
    assert "3 objects, now 4" in command("edit out --pin 150,170").output
    assert len(mpp.detect("a.tif", "swept/best.toml")) == 3

    Path("models").mkdir()
    for name in ("own.toml", "own.onnx"):
        Path(name).rename(Path("models", name))
    assert "finished earlier" in command("detect a.tif --model models/own.toml -o out").output
    assert "4 objects, now 5" in command("edit out --pin 20,170").output


def test_footprints_keep_their_parcels(move):
    surface, _ = landscapes.terrace([6, 6])
    tifffile.imwrite("row.tif", surface.astype("f4"))
    Path("p.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 60, 60)))
    line = "detect row.tif --pixel-size 0.5m --preset buildings --split-by p.geojson -o out"
    command(line)
    [before] = rows()
    move()
    assert mpp.load_model(mpp.load("out/row.mpp.json").model).parcels().samefile("p.geojson")
    assert "finished earlier" in command(line).output
    assert rows() == [before | {"folder": "there"}]


def test_written_models_keep_their_parcels(move):
    tifffile.imwrite("row.tif", landscapes.terrace([6, 6])[0].astype("f4"))
    Path("p.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 60, 60)))
    options = "row.tif --pixel-size 0.5m --preset buildings --split-by p.geojson"
    command(f"detect {options} -o out")
    command(f"sweep {options} --vary eaves=2 --truth out -o swept")
    model = mpp.load_model("swept/best.toml")
    Fit(model, model, False, Tally(0, 0, 0), Tally(0, 0, 0), ("row",), 0).save("models/fit.toml")
    move()
    for path in ("swept/best.toml", "models/fit.toml"):
        assert mpp.load_model(path).parcels().samefile("p.geojson")
