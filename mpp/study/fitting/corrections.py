"""The labels in a folder of corrected results. What nobody marked is neither true nor false."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from msgspec.structs import replace

from mpp.core.errors import InputError
from mpp.io.image import Source
from mpp.model.model import Model
from mpp.model.model_file import changed, load_model
from mpp.result.result import Result
from mpp.runs.folder import Folder
from mpp.runs.inputs import Inputs
from mpp.study.fitting.labels import Labels
from mpp.study.scoring.truth import Drawn, clipped
from mpp.study.sweeping.images import Subject

MOST_RESULTS = 50


class Corrections:
    """The edited results of a folder, the most edited first. With `images`, only theirs."""

    def __init__(
        self, path: Path, images: Source | Sequence[Source] | None, reading: Mapping[str, Any]
    ) -> None:
        self._folder = Folder(path)
        entries = sorted(self._folder.entries().values(), key=lambda entry: -entry.edits)
        origins = {entry.stem: entry.origin for entry in entries if entry.edits and entry.origin}
        if images is not None and origins:
            inputs = Inputs(images, reading)
            for error in inputs.failures.values():
                raise error
            given = (subject.origin for subject in inputs.subjects(inputs.planes))
            same = {(origin.checksum, origin.plane): origin for origin in given}
            origins = {
                stem: other if reading else replace(origin, path=other.path or origin.path)
                for stem, origin in origins.items()
                if (other := same.get((origin.checksum, origin.plane)))
            }
        self.origins = dict(list(origins.items())[:MOST_RESULTS])

    def __len__(self) -> int:
        return len(self.origins)

    def model(self) -> Model:
        """That of the results, with their estimates open again."""
        result = self._folder.load(next(iter(self.origins)))
        model = load_model(result.model)
        names = {"diameter": "sizes.typical"} if model.sizes.typical else {}
        return changed(model, {names.get(k, k): "auto" for k in result.run.get("estimated", ())})

    def __iter__(self) -> Iterator[tuple[Subject, Labels]]:
        for stem, origin in self.origins.items():
            if (image := origin.open()) is None:
                raise InputError(f"The result {stem} has no image file to learn from.")
            result = self._folder.load(stem)
            channel = (result.run.get("evidence") or {}).get("channel")
            yield Subject(image, origin.evidence, channel, stem), _labels(result)


def sure(scores: np.ndarray, false_scores: np.ndarray) -> np.ndarray:
    """Which objects score better than most, and than any that was removed."""
    return scores >= max([np.median(scores) if len(scores) else 0, *(false_scores + 1e-6)])


def _labels(result: Result) -> Labels:
    """The pinned and checked objects, and as many of the surest others as there are clicks.

    Clicks are made on mistakes alone. Without some of what was right, any change would seem a gain.
    """
    assert result.pool
    pinned, removed, regions = set[int](), set[int](), []
    for edit in result.pool.edits:
        place = shapely.from_wkt(edit.place)
        if edit.action in ("pin", "check"):
            pinned.update(edit.candidates)
        if edit.action in ("forbid", "check") and place.area:
            regions.append(place)
        elif edit.action == "forbid":
            removed.update(set(edit.candidates) & set(edit.flipped))
    searched, layout = result.searched_area(), result.layout
    outlines, checked = clipped(result.geometries(), searched), shapely.union_all(regions)
    rows = result.ids if result.groups is None else result.groups
    true = np.isin(layout.ids, rows[np.isin(result.ids, list(pinned))])
    false = result.pool.candidates.shapes[np.setdiff1d(list(removed), result.ids).astype(int) - 1]
    checks = shapely.intersects_xy(checked, *layout.centres.T)
    clicks, scores = (true & ~checks).sum() + len(false), layout.total(result.scores)
    others = np.flatnonzero(sure(scores, false.scores) & ~true & ~checks)
    true[others[np.argsort(-scores[others])[:clicks]]] = True
    truth = Drawn(outlines[(true | checks) & (shapely.area(outlines) > 0)])
    return Labels(truth, searched, truth.geometries, checked & searched, false.polygons())
