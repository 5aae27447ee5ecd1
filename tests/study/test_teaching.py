"""Fits that start from the network. Bright discs are wanted, and dark ones are not."""

import logging
import shutil
from pathlib import Path

import numpy as np
import pytest
import samples
import scenes
import shapely
import torch
from click.testing import CliRunner
from mpp.cli import main

import mpp
from energies.learned.pyramid import linear_input
from mpp.learning import teaching
from mpp.learning.loss import loss
from mpp.model.model_file import changed
from mpp.study.fitting import examples, fit, folds, lessons
from mpp.study.fitting.corrections import corrections_of
from mpp.study.fitting.labels import Labels
from mpp.study.scoring.truth import Drawn
from mpp.study.sweeping.images import Subject

SHAPE = (160, 240)
CENTRES = scenes.lattice(SHAPE, 40, 3)
WANTED = np.indices((4, 6)).sum(axis=0).ravel() % 2 == 0
BRIGHT, DARK = CENTRES[WANTED], CENTRES[~WANTED]
DISCS = shapely.buffer(shapely.points(BRIGHT), 10)


def picture(seed=0):
    bright = scenes.discs(BRIGHT, SHAPE, background=1000, value=1500, noise=20, seed=seed)
    return bright - scenes.discs(DARK, SHAPE, background=0, value=500, noise=0)


def run(*command, status=0):
    outcome = CliRunner().invoke(main, command, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def correct(change):
    run("detect", "a.tif", "-o", "out", "--format", "csv")
    change(mpp.load("out/a.mpp.json")).save("out/a.mpp.json")


def without_dark(result, count=10):
    for x, y in DARK[:count]:
        result = result.forbid(x, y)
    return result


def example_of(labels, image=None):
    subject = Subject(mpp.open_image(picture() if image is None else image))
    return examples.Example(subject, mpp.load_model(), labels, 0)


def labelled(geometries, searched=None, **kind):
    return Labels.of(Drawn(geometries, **kind), searched or shapely.box(-0.5, -0.5, 239.5, 159.5))


def painted(example, held=None):
    return lessons._Sheet(example).lesson(held).example


def at(labels, points):
    return labels[*np.rint(points).astype(int).T[::-1]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(teaching, "STEPS", (1, 1))
    monkeypatch.setattr(teaching, "RANGE_CROPS", 4)
    samples.tiff("a.tif", picture())
    np.savetxt("points.csv", BRIGHT, delimiter=",", header="x,y", comments="")


def test_clicks_teach_a_model_that_can_be_moved_and_whose_weights_stay(monkeypatch):
    monkeypatch.setattr(teaching, "STEPS", (40, 5))
    correct(lambda result: without_dark(result, 12))
    Path("model-0123456789ab.onnx").write_text("of an earlier fit")
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])  # As outside pytest.
        printed = run("fit", "out")
    assert "has learnt" in printed.stdout
    assert all(
        line.startswith(("Fitting", "Use it", "Compiling")) for line in printed.stderr.splitlines()
    )
    [weights] = set(Path().glob("*.onnx")) - {Path("model-0123456789ab.onnx")}
    assert str(Path.cwd()) not in Path("model.toml").read_text()
    Path("sent").mkdir()
    for file in weights, "model.toml":
        shutil.move(file, "sent")
    scenes.assert_found(
        mpp.detect(picture(1)[::-1], "sent/model.toml").table, (0, 159) + BRIGHT * (1, -1), 2
    )
    assert Path("model-0123456789ab.onnx").read_text() == "of an earlier fit"


def test_the_seed_alone_decides_the_weights_and_the_model_works_unsaved(monkeypatch):
    monkeypatch.setattr(fit, "is_clear_gain", lambda *_: True)
    threads, shares = torch.get_num_threads(), []
    fitted = mpp.fit("a.tif", "points.csv", jobs=1, progress=shares.append)
    assert fitted.model.network.sha256
    assert (
        fitted.model.network.sha256 == mpp.fit("a.tif", "points.csv", jobs=2).model.network.sha256
    )
    assert shares == sorted(shares) and 0 < shares[0] < 0.1 and shares[-1] == 1
    assert torch.get_num_threads() == threads
    assert len(mpp.detect("a.tif", fitted.model)) >= len(BRIGHT)
    fitted.save("model.toml")
    assert mpp.load_model("model.toml") == fitted.model


def test_a_network_that_has_learnt_nothing_is_not_kept(monkeypatch):
    monkeypatch.setattr(teaching, "_has_bfloat16", lambda _: False)
    fitted = mpp.fit("a.tif", "points.csv")
    assert not fitted.improved
    assert fitted.model.network == fitted.start.network
    fitted.save("model.toml")
    assert not list(Path().glob("*.onnx"))


def test_progress_may_cancel_the_teaching():
    def cancel(share):
        if share > 0.2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        mpp.fit("a.tif", "points.csv", progress=cancel)


def test_without_pytorch_the_labels_choose_the_population(monkeypatch):
    """Small discs are labelled among large ones that stand out more."""
    monkeypatch.setattr(fit, "find_spec", lambda _: None)
    small = scenes.lattice((160, 480), 80) + np.array([40, 35])
    small = small[small[:, 0] < 470]
    rows = [(*c, 60, 60, 0) for c in scenes.lattice((160, 480), 80)] + [
        (*c, 8, 8, 0) for c in small
    ]
    samples.tiff("a.tif", scenes.ellipses((200, 480), rows))
    boxes = np.hstack([small - 3.5, small + 4.5])
    np.savetxt("boxes.csv", boxes, delimiter=",", header="xmin,ymin,xmax,ymax", comments="")
    assert run("fit", "a.tif", "--truth", "boxes.csv").stderr.count("[learn]") == 1
    scenes.assert_found(mpp.detect("a.tif", "model.toml").table, small)


def test_what_nobody_marked_is_neither_true_nor_false():
    correct(lambda result: without_dark(result, 2).pin(*BRIGHT[-1]).check(0, 120, 80, 159))
    [(subject, labels)] = corrections = corrections_of("out", None, {})
    assert corrections.model() == mpp.load_model()
    assert len(labels.false) == 2 and len(labels.marks) == 5
    example = examples.Example(subject, mpp.load_model(), labels, 0)
    assert example.tally(example.start) == (6, 8, 6)  # A pin, two checked, and three of the surest.
    lesson = painted(example).labels
    assert (at(lesson, DARK[:2]) < -1).all() and at(lesson, BRIGHT[-1]) > 0
    assert (at(lesson, CENTRES) != 0).all() and (at(lesson, CENTRES) == -1).any()
    assert lesson[80, 120] == 0


def test_results_need_corrections_of_the_images_given():
    correct(lambda result: result)
    assert "no corrections" in run("fit", "out", status=1).stderr
    assert "--truth" in run("fit", "a.tif", status=1).stderr
    correct(without_dark)
    Path("a.tif").rename("moved.tif")
    [(subject, labels)] = corrections_of(["moved.tif"], "out", {})
    assert (subject.image.name, len(labels.false)) == ("moved.tif", 10)


def test_corrections_fit_a_model_without_a_network():
    run("detect", "a.tif", "-o", "out", "--preset", "blobs", "--polarity", "dark")
    without_dark(mpp.load("out/a.mpp.json"), 6).save("out/a.mpp.json")
    fitted = mpp.fit("out")
    assert fitted.start == changed(mpp.load_model(preset="blobs"), {"polarity": "dark"})
    assert fitted.before.errors == 6


@pytest.mark.parametrize(
    ("geometries", "kind"),
    [
        (DISCS, {}),
        (shapely.envelope(DISCS), {"boxes": True}),
        (shapely.points(BRIGHT), {"points": True}),
    ],
)
def test_every_kind_of_label_is_painted_as_its_object(geometries, kind):
    lesson = painted(example_of(labelled(geometries, **kind)))
    assert lesson.exact == (not kind)
    assert lesson.radii == pytest.approx([10] * 12, abs=0.5)
    assert (at(lesson.labels, BRIGHT) > 0).all() and (at(lesson.labels, DARK) == 0).all()


def test_nothing_is_learnt_beyond_a_mask_or_from_what_is_held_back():
    searched = shapely.box(-0.5, -0.5, 239.5, BRIGHT[-1, 1])
    example = example_of(labelled(DISCS & searched, searched))
    for held in (fold[0] for fold in folds.folds_of([example], teaching=True)):
        lesson, cut = painted(example, held).labels, BRIGHT[:, 1] > 120
        assert len(held.labels) == 4
        assert ((at(lesson, BRIGHT - (0, 5)) > 0) == ~(held.holds(BRIGHT) | cut)).all()
        assert ((at(lesson, DARK[:9]) == -1) == held.holds(DARK[:9])).all()
        assert (lesson[150:] == -1).all()


def test_pieces_of_a_large_image_look_as_they_do_in_it_and_share_its_labels(monkeypatch):
    monkeypatch.setattr(examples, "WHOLE_PIXELS", 1)
    image = np.tile(picture(), (1, 5)) + np.linspace(0, 900, 1200)
    discs = shapely.buffer(
        shapely.points(np.vstack([BRIGHT + np.array([240 * k, 0]) for k in range(5)])), 10
    )
    whole = example_of(labelled(discs, shapely.box(-0.5, -0.5, 1199.5, 159.5)), image)
    pieces, seen = whole.pieces(1e6), linear_input(whole.maps(whole.start).whole_scene)
    assert len(pieces) == 3 and len(whole.pieces(1e5)) == 1
    for piece in pieces:
        own = linear_input(piece.maps(piece.start).whole_scene)
        assert np.array_equal(own, seen[..., piece.box.left : piece.box.left + piece.box.width])
    assert examples.Tally.total([piece.tally(whole.start) for piece in pieces]) == (60, 120, 60)


def test_a_false_outline_silences_votes_for_itself_and_not_for_what_it_holds():
    labels = -1 - torch.tensor(np.hypot(*np.indices((64, 64)) - 32) < 20).long()[None]

    def push(radius):
        output = torch.zeros(1, 8, 64, 64)
        output[:, 4] = np.log(radius / 10)
        loss(output.requires_grad_(), labels, torch.tensor([True])).backward()
        assert not output.grad[:, [0, 2, 3, 4, 5, 6, 7]].any()
        return output.grad[:, 1].sum()

    assert push(20) > 100 * push(5) > 0
