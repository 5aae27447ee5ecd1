"""The labels in a folder of corrected results. What nobody marked is neither true nor false."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from msgspec.structs import replace
from scipy.spatial import KDTree

from mpp.core.errors import InputError
from mpp.io.image import Source
from mpp.model.model import Model
from mpp.model.model_file import changed, load_model
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX
from mpp.runs.folder import Folder
from mpp.runs.inputs import Inputs
from mpp.study.fitting.labels import Labels
from mpp.study.scoring.truth import Drawn, clipped
from mpp.study.sweeping.images import Subject

MOST_RESULTS = 50
SURE = 0.7  # An unmarked object is trusted if it scores better than this share of the removed.
ENOUGH = 10  # So many checked objects need no guesses beside them.
ALIKE = 0.35  # In log radius.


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
        subjects, verdicts = [], []
        for stem, origin in self.origins.items():
            if (image := origin.open()) is None:
                raise InputError(f"The result {stem} has no image file to learn from.")
            result = dataclasses.replace(self._folder.load(stem), source=image)
            channel = (result.run.get("evidence") or {}).get("channel")
            subjects.append(Subject(image, origin.evidence, channel, stem))
            verdicts.append(_Verdicts.of(result))
        pinned = np.concatenate([each.shown[each.pinned] for each in verdicts])
        removed = np.concatenate([each.removed for each in verdicts])
        return zip(subjects, (each.labels(pinned, removed) for each in verdicts), strict=True)


def corrections_of(
    images: Source | Sequence[Source], truth: str | Path | None, reading: Mapping[str, Any]
) -> Corrections | None:
    """Those in the folder `truth`, which may be given as the images too; None for other truth."""
    given = [images] if isinstance(images, Source) else images
    only = Path(given[0]) if len(given) == 1 and isinstance(given[0], str | Path) else None
    folder = only if truth is None else Path(truth)
    if folder and any(folder.glob(f"*{SUFFIX}")):
        own = only is not None and only.resolve() == folder.resolve()
        if corrections := Corrections(folder, None if own else images, reading):
            if own and reading:
                raise InputError(
                    f"The results in {folder} say how their images are read. Omit such options."
                )
            return corrections
        origins = filter(None, (entry.origin for entry in Folder(folder).entries().values()))
        beside = any(Path(origin.path or "").parent == folder.resolve() for origin in origins)
        if truth is None or (own and not beside):  # Else they may lie among images and labels.
            raise InputError(f"{folder} holds no corrections. Make some with: mpp review {folder}")
    if truth is None:
        raise InputError("Give the images' labels with --truth, or a folder of corrected results.")
    return None


class _Verdicts(NamedTuple):
    """What a user said of one result. `shown` and `removed` are rows of `_traits`."""

    result: Result
    shown: np.ndarray
    pinned: np.ndarray
    removed: np.ndarray
    false: np.ndarray
    checked: Any

    @classmethod
    def of(cls, result: Result) -> "_Verdicts":
        result = result.unfiltered()
        assert result.pool
        pins, forbids, regions = list[int](), set[int](), []
        for edit in result.pool.edits:
            if edit.action == "pin":
                pins += edit.candidates
            elif edit.action == "check":
                regions.append(shapely.from_wkt(edit.place))
            elif edit.action == "forbid":
                forbids.update(set(edit.candidates) & set(edit.flipped) or edit.candidates[-1:])
        rows = result.ids if result.groups is None else result.groups
        pinned = np.isin(result.layout.ids, rows[np.isin(result.ids, pins)])
        gone = result.showing(result.pool, np.setdiff1d([*forbids], result.ids).astype(int))
        gone = dataclasses.replace(gone, merging=None)
        traits = np.vstack([_traits(result), _traits(gone)])
        if len(traits):  # The light differs between images.
            traits[:, 2] = (traits[:, 2] - traits[:, 2].mean()) / (traits[:, 2].std() or 1)
        shown, removed = np.split(traits, [len(result)])
        return cls(result, shown, pinned, removed, gone.geometries(), shapely.union_all(regions))

    def labels(self, pinned: np.ndarray, removed: np.ndarray) -> Labels:
        """The pinned and checked objects, and as many of the surest others as there are clicks.

        Clicks are made on mistakes. Without some of what was right, any change would seem a gain.
        """
        searched, scores = self.result.searched_area(), self.shown[:, 1]
        outlines = clipped(self.result.geometries(), searched)
        checks = shapely.intersects_xy(self.checked, *self.result.layout.centres.T)
        true = self.pinned | checks
        likely = np.flatnonzero(~true & ~_are_suspect(self.shown, pinned, removed))
        least = np.quantile(removed[:, 1], SURE) if len(removed) else -np.inf
        count = max((scores[likely] > least).sum(), len(likely) // 2)
        sure = likely[np.argsort(-scores[likely])[:count]]
        clicks = np.append(outlines[self.pinned], self.false)
        if checks.sum() >= ENOUGH and shapely.intersects(self.checked, clicks).all():
            sure = sure[:0]
        true[sure[: len(clicks)]] = True
        truth = Drawn(outlines[true & (shapely.area(outlines) > 0)])
        checked = self.checked & searched
        return Labels(truth, searched, truth.geometries, checked, self.false, outlines[sure])


def _traits(result: Result) -> np.ndarray:
    """The log radius, the score and the brightness of each object."""
    columns = result.measured.columns
    light = np.mean([v for name, v in columns.items() if name.startswith("intensity_mean")], axis=0)
    size = np.log1p(shapely.area(result.geometries())) / 2
    return np.nan_to_num(np.column_stack([size, result.whole_layout.total(result.scores), light]))


def _are_suspect(shown: np.ndarray, pinned: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Which objects are like several that were removed, and have few pins of their size."""
    spread = np.append(shown[:, 1], removed[:, 1]).std() if len(removed) else 0
    unit = np.array([ALIKE, spread or 1, 1.5])
    against, favour = (
        KDTree(marks / unit[:n]).query_ball_point(shown[:, :n] / unit[:n], 1, return_length=True)
        for marks, n in ((removed, 3), (pinned[:, :1], 1))
    )
    suspect = against > 2 + favour
    return suspect & (len(pinned) > 2 or 4 * (~suspect).sum() > len(shown))  # Else none is left.
