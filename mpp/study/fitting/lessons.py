"""Labels of any kind as lessons for the network, and the models that have learnt them."""

import atexit
import dataclasses
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import shapely
from msgspec.structs import replace

from energies.learned.network import weights_file
from energies.learned.pyramid import linear_input
from mpp.io.polygons import burn
from mpp.learning import crops
from mpp.learning.teaching import Lesson, teach
from mpp.maps.maps import Maps
from mpp.model.model import Model, Network
from mpp.study.fitting.examples import Example
from mpp.study.fitting.labels import alike, centres_of
from mpp.study.scoring.matching import intersections

UNKNOWN = -1
SOFT=1
GROUND=1
FAINT=0
ONE=0
CLUMP = 0.25  # A false outline that holds so much of true ones was wrong only in its shape.
HALO = 0.3  # Around an object, in its radii.
GUESSES = 0.5  # The weight of the model's own guesses, against the user's word.
CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32)


def teach_folds(
    start: Model,
    examples: Sequence[Example],
    folds: list[list[Example]],
    share_out: Callable,
    progress: Callable[[float], None],
) -> tuple[Model, list[list[Example]]]:
    """The model that has learnt all, and each fold under a network that has learnt the rest."""
    courses: list[list[Lesson]] = [[] for _ in folds]
    held = [{id(part.all_labels): part for part in fold} for fold in folds]
    for example in examples:
        sheet = _Sheet(example)
        for course, parts in zip(courses, held, strict=True):
            course += sheet.lessons(parts.get(id(example.all_labels)))
        progress(0)
    weights = weights_file(start.network.weights, start.network.sha256).read_bytes()
    *models, mean = _with_each(
        start, teach(weights, courses, examples[0].seed, share_out, progress)
    )
    return mean, [
        [dataclasses.replace(part, start=model) for part in fold]
        for fold, model in zip(folds, models, strict=True)
    ]


def _with_each(model: Model, files: list[bytes]) -> list[Model]:
    """Their weights last as long as this process, unless the fit is saved."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="mpp-"), ignore_errors=True)
    models = []
    for file in files:
        checksum = hashlib.sha256(file).hexdigest()
        (path := Path(folder, f"fitted-{checksum[:12]}.onnx")).write_bytes(file)
        models.append(replace(model, network=Network(weights=str(path), sha256=checksum)))
    return models


class _Sheet:
    """An example as the network is fed it, with its labels painted in working pixels."""

    def __init__(self, example: Example) -> None:
        self.example, labels = example, example.all_labels
        self.exact = not (labels.truth.boxes or labels.truth.points)
        true = _outlines(example)
        self.maps = _maps_for(example, true)
        self.image = np.ascontiguousarray(np.moveaxis(linear_input(self.maps.whole_scene), 0, -1))
        self.marks = np.append(true, labels.false)
        frame = shapely.box(-0.5, -0.5, self.maps.image.width - 0.5, self.maps.image.height - 0.5)
        cut = shapely.dwithin(true, labels.searched.boundary - frame.boundary, 0.25)
        own, _, shared = intersections(labels.false, true)
        clumps = np.bincount(own, shared, len(labels.false)) > CLUMP * shapely.area(labels.false)
        checked = labels.searched if labels.checked is None else labels.checked
        ground, self.objects = np.append(labels.false[~clumps], checked), true[~cut]
        said = np.where(self._burnt(ground) & ~self._burnt(true[cut]), 0, UNKNOWN)
        if SOFT:
            self.false = labels.false
            said = np.where(self._burnt(np.array([checked])) & ~self._burnt(true[cut]), 0, UNKNOWN)
        self.layers = [(said, self.objects, self.marks, 1.0)]
        if labels.checked is not None and labels.checked.area < 0.5 * labels.searched.area:
            guessed = labels.guessed
            doubtful = _doubtful(example, np.append(self.marks, guessed))
            free = self._burnt(np.array([labels.searched])) & ~self._burnt(doubtful)
            near = self._burnt(_grown(self.marks))
            free &= ~self._burnt(labels.false[clumps])
            self.layers = [
                (np.where(free & near, 0, said), self.objects, self.marks, 1.0),
                (
                    np.where(free & (GROUND or near | self._burnt(_grown(guessed))), 0, said),
                    np.append(guessed, self.objects),
                    np.append(guessed, self.marks),
                    GUESSES,
                ),
            ]
            if ONE:
                self.layers = [(self.layers[1][0], self.layers[1][1], self.marks, 1.0)]
        example.forget_maps()

    def lessons(self, held: Example | None) -> list[Lesson]:
        """All but the `held` part. An object goes whole with its centre."""

        def taught(points: np.ndarray) -> np.ndarray:
            return self.example.holds(points) & ~(held.holds(points) if held else np.False_)

        step, shape, lessons = self.maps.view.step, self.maps.view.shape, []
        pixels = taught((np.indices(shape)[::-1].transpose(1, 2, 0) + 0.5) * step - 0.5)
        for ground, objects, marks, weight in self.layers:
            objects = objects[np.argsort(-shapely.area(objects), kind="stable")]
            numbers = np.where(taught(centres_of(objects)), np.arange(len(objects)) + 1, UNKNOWN)
            painted = self._painted(objects, numbers)
            labels = np.where(painted, painted, np.where(pixels, ground, UNKNOWN)).astype(np.int32)
            if SOFT:
                false = self._painted(self.false, np.where(taught(centres_of(self.false)), -2 - np.arange(len(self.false)), -1))
                labels = np.where((false < 0) & (painted == 0), false, labels).astype(np.int32)
            marks = self._working(marks[taught(centres_of(marks))])
            rows = np.column_stack([centres_of(marks), np.sqrt(shapely.area(marks) / np.pi)])
            rows = rows if len(rows) else np.array([[shape[1] / 2, shape[0] / 2, 10]])
            share = weight * np.sqrt(max(taught(centres_of(self.marks)).sum(), 1))
            lessons.append(Lesson(crops.Example(self.image, labels, self.exact), rows, share))
        return lessons

    def _working(self, polygons: np.ndarray) -> np.ndarray:
        return shapely.transform(polygons, lambda xy: (xy + 0.5) / self.maps.view.step - 0.5)

    def _painted(self, polygons: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return burn(self._working(polygons), numbers, self.maps.whole)

    def _burnt(self, polygons: np.ndarray) -> np.ndarray:
        return self._painted(polygons, np.ones(len(polygons), int)) > 0


def _outlines(example: Example) -> np.ndarray:
    """A box stands for its ellipse, and a point for the object found there, or a typical disc."""
    labels = example.all_labels
    if labels.truth.boxes:
        low, high = np.split(shapely.bounds(labels.geometries)[:, None], 2, axis=-1)
        return shapely.polygons((low + high + (high - low) * CIRCLE[:, None].view(float)) / 2)
    if not labels.truth.points:
        return labels.geometries
    result, maps = example.detect(example.start), example.maps(example.start)
    matches, found = labels.matching(result.objects), result.shapes.polygons()
    radii = np.sqrt(shapely.area(found[matches >= 0]) / np.pi)
    radius = np.median(radii) if len(radii) else (maps.radius or 10) * maps.ruler.shrink
    outlines = shapely.buffer(labels.geometries, radius)
    outlines[matches[matches >= 0]] = found[matches >= 0]
    return outlines


def _maps_for(example: Example, outlines: np.ndarray) -> Maps:
    """At the working scale that objects of this size get."""
    start = example.start
    if not (len(outlines) and start.sizes.estimate):
        return example.maps(start)
    typical = max(2 * float(np.sqrt(np.median(shapely.area(outlines)) / np.pi)), 3.0)
    fresh = dataclasses.replace(example, _maps={})
    return fresh.maps(replace(start, sizes=replace(start.sizes, typical=typical)))


def _doubtful(example: Example, settled: np.ndarray) -> np.ndarray:
    """Where the starting model sees anything that may be an object, other than the `settled`."""
    pool = example.detect(example.start).pool
    assert pool
    candidates = pool.candidates.shapes[pool.marginals.probabilities >= FAINT].polygons()
    return _grown(np.delete(candidates, alike(settled, candidates)[1]))


def _grown(polygons: np.ndarray) -> np.ndarray:
    return shapely.buffer(polygons, 1 + HALO * np.sqrt(shapely.area(polygons) / np.pi), quad_segs=2)
