import json
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pytest
import samples
import scenes
import shapely
from click.testing import CliRunner
from mpp.cli import main
from numba.core import event

import mpp
from mpp.core.errors import InputError
from mpp.study.fitting import fit as fitting
from mpp.study.fitting import folds
from mpp.study.fitting.examples import Tally

SHAPE = (160, 200)


fit = partial(mpp.fit, preset="blobs")


def run(command, status=0):
    outcome = CliRunner().invoke(main, command, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def mixed(seed, zoom=1.0, dark=False):
    """Discs, which are wanted, among as many ovals of their area. Returns (x, y, radius) too."""
    rng = np.random.default_rng(seed)
    centres = rng.permutation(scenes.lattice(SHAPE, 40, 3, seed)) * zoom
    sizes = rng.uniform(16, 20, 20) * zoom
    stretches = np.repeat([1, 1.4], 10)
    rows = np.column_stack([centres, sizes * stretches, sizes / stretches, rng.uniform(0, 3, 20)])
    shape = [round(side * zoom) for side in SHAPE]
    picture = scenes.ellipses(shape, rows, noise=30, seed=seed)
    return 2000 - picture if dark else picture, np.column_stack([centres, sizes / 2])[:10]


def mirrored():
    """Two halves with as many discs and ovals in each."""
    picture, discs = mixed(1)
    images = discs * (-1, 1, 1) + (2 * SHAPE[1] - 1, 0, 0)
    return np.hstack([picture, picture[:, ::-1]]), np.vstack([discs, images])


def write(name, picture, discs, kind="labels", **tiff):
    samples.tiff(f"{name}.tif", picture, **tiff)
    x, y, radius = discs.T
    if kind == "labels":
        down, across = np.indices(picture.shape)[..., None]
        inside = np.hypot(across - x, down - y) < radius
        samples.tiff(f"truth/{name}.tif", (inside @ np.arange(1, len(x) + 1)).astype(np.uint8))
    elif kind == "polygons":
        polygons = shapely.buffer(shapely.points(x + 0.5, y + 0.5), radius)
        features = [
            {"type": "Feature", "properties": {}, "geometry": polygon.__geo_interface__}
            for polygon in polygons
        ]
        collection = {"type": "FeatureCollection", "features": features}
        Path(f"truth/{name}.geojson").write_text(json.dumps(collection))
    else:
        box = {"xmin": x - radius, "ymin": y - radius, "xmax": x + radius, "ymax": y + radius}
        table = (
            pandas.DataFrame(box) + 0.5 if kind == "boxes" else pandas.DataFrame({"x": x, "y": y})
        )
        table.to_csv(f"truth/{name}.csv", index=False)
    return f"{name}.tif"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("truth").mkdir()


@pytest.mark.parametrize("kind", ["labels", "polygons", "boxes", "points"])
def test_what_is_learnt_carries_over_to_another_magnification_and_polarity(kind):
    fitted = fit([write(f"a{seed}", *mixed(seed), kind) for seed in (1, 2)], "truth")
    assert fitted.improved
    assert fitted.before == Tally(true=20, found=40, matched=20)
    assert fitted.after.errors <= 2
    assert fitted.model.diameter is None and fitted.model.polarity is None
    picture, discs = mixed(3, zoom=1.7, dark=True)
    assert len(mpp.detect(picture, preset="blobs")) == 20
    scenes.assert_found(mpp.detect(picture, fitted.model).objects, discs[:, :2], within=2)


def test_the_command_writes_a_file_that_gives_the_same_objects():
    images = [write(f"a{seed}", *mixed(seed)) for seed in (1, 2)]
    mpp.detect(images[0], preset="blobs", confidence=True)
    with event.install_recorder("numba:compile") as compiles:
        printed = run(
            ["fit", *images, "--truth", "truth", "--preset", "blobs", "--jobs", "2"]
        ).stdout
    assert not compiles.buffer
    fitted, text = fit(images, "truth", jobs=1), Path("model.toml").read_text()
    assert mpp.load_model("model.toml") == fitted.model
    assert printed == f"{fitted}\n"
    assert all(f"# {line}" in text for line in printed.splitlines())
    for name, value in fitted.start.parameters.items():
        assert f"{name} = {fitted.model.parameters[name]} # was {value}" in text
    assert {"temperature", "spread"} <= tomllib.loads(text)["confidence"].keys()


def test_one_image_is_cross_validated_by_halves():
    write("a", *mirrored())
    Path("truth/a.tif").rename("a_masks.tif")  # Beside the image, as Cellpose has it.
    fitted = fit(".", ".")
    assert fitted.before == Tally(true=20, found=40, matched=20)
    assert fitted.after.true == 20
    assert fitted.improved


def test_the_cross_validation_does_not_see_the_image_that_it_scores():
    """One image asks for the discs and the other for the ovals, so neither predicts the other."""
    picture, discs = mixed(1)
    others = mpp.detect(picture, preset="blobs").objects
    ovals = others[np.maximum(others.a / others.b, others.b / others.a) > 1.5]
    ovals = np.column_stack([ovals.x, ovals.y, ovals.a])
    images = [write("a", picture, discs, "points"), write("b", picture, ovals, "points")]
    fitted = fit(images, "truth")
    assert fitted.after.errors > fitted.before.errors
    assert not fitted.improved
    assert fitted.model.parameters == fitted.start.parameters
    assert fitted.model.sizes == fitted.start.sizes
    assert fitted.model.confidence != fitted.start.confidence
    assert "no clear gain" in str(fitted)


def test_an_empty_image_teaches_too_and_noise_stays_empty():
    noise = scenes.discs([], SHAPE, noise=30)
    images = [write("a", *mirrored()), write("empty", noise, np.empty((0, 3)))]
    fitted = fit(images, "truth")
    assert fitted.improved
    assert len(mpp.detect(noise, fitted.model, diameter=18)) == 0


def small_among_large(contrast):
    """Two magnifications of large bright discs that stand out, with labels on six of 10 um."""
    images = []
    for seed, zoom in (1, 1.0), (2, 1.6):
        centres = np.random.default_rng(seed).permutation(scenes.lattice(SHAPE, 40, 2, seed)) * zoom
        shape = [round(side * zoom) for side in SHAPE]
        picture = scenes.discs(centres[6:], shape, 30 * zoom, background=500, seed=seed)
        picture += scenes.discs(centres[:6], shape, 10 * zoom, background=500, value=500 + contrast)
        small = np.column_stack([centres[:6], np.full(6, 5 * zoom)])
        scale = {"imagej": True, "resolution": (zoom, zoom), "metadata": {"unit": "um"}}
        images.append(write(f"a{seed}", picture, small, **scale))
    return images


def test_a_polarity_that_is_always_estimated_wrongly_is_fixed():
    fitted = fit(small_among_large(-300), "truth")
    assert (fitted.before.matched, fitted.after.matched) == (0, 12)
    assert fitted.model.polarity == "dark"


def test_a_diameter_that_is_always_estimated_wrongly_is_fixed_in_the_images_unit():
    fitted = fit(small_among_large(300), "truth")
    assert fitted.after.f1 > 0.9 > fitted.before.f1
    assert float(fitted.model.diameter.removesuffix("um")) == pytest.approx(10, rel=0.05)


def test_sizes_widen_to_the_labels_about_the_users_diameter():
    discs = np.column_stack([scenes.SIX, [6, 10, 20, 20, 10, 6]])
    picture = scenes.ellipses((200, 300), [(x, y, 2 * r, 2 * r, 0) for x, y, r in discs])
    settings = {"diameter": 20, "spread": [0.9, 1.1]}
    fitted = fit(write("a", picture, discs), "truth", settings=settings)
    assert fitted.model.diameter == 20
    assert fitted.model.sizes.spread == pytest.approx((0.6 / 1.25, 2 * 1.25), rel=0.05)
    scenes.assert_found(mpp.detect(picture, fitted.model).objects)


def test_labels_in_the_wrong_place_do_not_give_a_model_that_finds_nothing():
    picture, discs = mixed(1)
    with pytest.raises(InputError, match="Check the labels' coordinates"):
        fit(write("a", picture, discs + np.array([20, 20, 0]), "polygons"), "truth")


@pytest.mark.parametrize(
    ("found", "matched", "clear"),
    [
        ((20, 20, 30), (10, 10, 10), True),
        ((29, 29, 29), (10, 10, 10), False),  # Luck.
        ((10, 30, 30), (10, 10, 10), False),  # One image alone.
        ((0, 0, 0), (0, 0, 0), False),  # Fewer errors, by finding nothing.
    ],
)
def test_only_a_clear_gain_replaces_the_starting_model(found, matched, clear):
    held_out = [Tally(10, *counts) for counts in zip(found, matched, strict=True)]
    assert fitting.is_clear_gain([Tally(10, 30, 10)] * 3, held_out) == clear


def test_a_leap_from_nothing_is_a_gain_though_the_errors_stay():
    assert fitting.is_clear_gain([Tally(60, 0, 0)] * 2, [Tally(60, 60, 30)] * 2)


def test_too_few_labels_and_too_many_pixels_are_refused(monkeypatch):
    picture, discs = mixed(1)
    with pytest.raises(InputError, match=r"has 3 objects .* at least 5"):
        fit(write("a", picture, discs[:3]), "truth")
    monkeypatch.setattr(folds, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="over 1,000 pixels"):
        fit(write("a", picture, discs), "truth")


@pytest.mark.parametrize("name", ["a.tif", "truth/a.tif", "mine.toml", "truth"])
def test_only_an_earlier_fit_is_overwritten(name):
    write("a", *mixed(1))
    Path("mine.toml").write_text('unary = "1"')
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert name in run(["fit", "a.tif", "--truth", "truth", "-o", name], status=1).stderr
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}
