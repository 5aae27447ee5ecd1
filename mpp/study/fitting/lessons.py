"""Labels of any kind as lessons for the network, and the models that have learnt them."""

import atexit
import dataclasses
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from msgspec.structs import replace

from energies.learned.network import weights_file
from energies.learned.pyramid import linear_input
from mpp.io.polygons import burn
from mpp.learning import crops
from mpp.learning.teaching import Lesson, teach
from mpp.maps.maps import Maps
from mpp.model.model import Model
from mpp.study.fitting.examples import Example
from mpp.study.fitting.labels import alike, centres_of

UNKNOWN = -1
LIKELY = 0.2  # Among clicks, a candidate of less probability is taken for ground.
HALO = 0.3  # Around a likelier one, in its radii.
CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32)


def teach_folds(
    start: Model,
    examples: Sequence[Example],
    folds: list[list[Example]],
    share_out: Callable,
    progress: Callable[[float], None],
) -> tuple[Model, list[list[Example]]]:
    """The model that has learnt all, and each fold under a network that has learnt the rest."""
    held = [{id(part.all_labels): part for part in fold} for fold in (*folds, [])]
    *courses, whole = lessons = [list[Lesson]() for _ in held]
    for example in examples:
        sheet = _Sheet(example)
        for course, parts in zip(lessons, held, strict=True):
            part = parts.get(id(example.all_labels))
            course.append(sheet.lesson(part) if part else sheet.whole)
        progress(0)
    weights = weights_file(start.network.weights, start.network.sha256).read_bytes()
    files = teach(weights, courses, whole, examples[0].seed, share_out, progress)
    *models, mean = _with_each(start, files)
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
        network = replace(model.network, weights=str(path), sha256=checksum)
        models.append(replace(model, network=network))
    return models


class _Sheet:
    """An example as the network is fed it, with its labels in working pixels.

    Among clicks, the guessed objects and the ground on which the model sees nothing keep the
    network from drifting. They weigh less, since the crops are taken about the clicks.
    """

    def __init__(self, example: Example) -> None:
        self.example, labels = example, example.all_labels
        self.exact = not (labels.truth.boxes or labels.truth.points)
        true = _outlines(example)
        maps = _maps_for(example, true)
        self.view, self.marks = maps.view, np.append(true, labels.false)
        self.image = np.ascontiguousarray(np.moveaxis(linear_input(maps.whole_scene), 0, -1))
        ground = self._burnt(labels.searched if labels.checked is None else labels.checked)
        if labels.has_clicks:
            true = np.append(true, np.delete(labels.guessed, alike(labels.guessed, true)[0]))
            doubtful = _doubtful(example, np.append(true, labels.false))
            ground |= self._burnt(labels.searched) & ~self._burnt(doubtful)
        frame = shapely.box(-0.5, -0.5, maps.image.width - 0.5, maps.image.height - 0.5)
        masked = shapely.dwithin(true, labels.searched.boundary - frame.boundary, 0.25)
        self.ground, self.objects = ground & ~self._burnt(true[masked]), true[~masked]
        self.false = labels.false[~labels.are_checked(centres_of(labels.false))]
        example.forget_maps()

    @cached_property
    def whole(self) -> Lesson:
        return self.lesson(None)

    def lesson(self, held: Example | None) -> Lesson:
        """All but the `held` part. An object goes whole with its centre."""

        def taught(points: np.ndarray) -> np.ndarray:
            return self.example.holds(points) & ~(held.holds(points) if held else np.False_)

        pixels = (np.indices(self.view.shape)[::-1].transpose(1, 2, 0) + 0.5) * self.view.step - 0.5
        labels = np.where(self.ground & taught(pixels), 0, UNKNOWN).astype(np.int32)
        for polygons, sign in (self.false, -1), (self.objects, 1):
            polygons = polygons[np.argsort(-shapely.area(polygons), kind="stable")]
            numbers = sign * (np.arange(len(polygons)) + 2)
            painted = self._painted(
                polygons, np.where(taught(centres_of(polygons)), numbers, UNKNOWN)
            )
            labels[painted != 0] = painted[painted != 0]
        marks = self._working(self.marks[taught(centres_of(self.marks))])
        rows = np.column_stack([centres_of(marks), np.sqrt(shapely.area(marks) / np.pi)])
        best = self.example.start.network.radius
        if not len(rows) and len(bare := np.argwhere(labels == 0)):  # Bare ground teaches too.
            rows = np.array([[*bare[len(bare) // 2, ::-1], best]])
        return Lesson(crops.Example(self.image, labels, self.exact), rows, best)

    def _working(self, polygons: np.ndarray) -> np.ndarray:
        return shapely.transform(polygons, lambda xy: (xy + 0.5) / self.view.step - 0.5)

    def _painted(self, polygons: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return burn(self._working(polygons), numbers, self.view.whole)

    def _burnt(self, area: Any) -> np.ndarray:
        polygons = shapely.get_parts(area)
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
    assert pool and pool.marginals
    likely = pool.candidates.shapes[pool.marginals.probabilities >= LIKELY].polygons()
    likely = np.delete(likely, alike(settled, likely)[1])
    return shapely.buffer(likely, 1 + HALO * np.sqrt(shapely.area(likely) / np.pi), quad_segs=2)
