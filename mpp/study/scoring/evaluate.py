"""Precision, recall and F1 of results against the truth."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.result.result import Result
from mpp.result.result_file import find_results, load, stem_of
from mpp.study.scoring.matching import Comparison, compare
from mpp.study.scoring.truth import read_truth
from mpp.study.scoring.truth_files import missing_truth, truth_files

IOUS = (0.5, 0.6, 0.7, 0.8, 0.9)

Results = Result | str | Path | Iterable[Result | str | Path]

log = logging.getLogger("mpp")


@dataclass(frozen=True)
class Score:
    """Figures over all the objects of some images. A ratio with nothing to count is 0.

    mean_f1      the mean of F1 at each of `IOUS`; None against points
    count_error  the median over images of |predicted − true| / max(true, 1)
    area_iou     of all true objects together with all predicted ones; None against points
    """

    iou: float
    images: int
    true: int
    predicted: int
    matched: int
    precision: float
    recall: float
    f1: float
    mean_f1: float | None
    count_error: float
    area_iou: float | None


@dataclass(frozen=True)
class Evaluation(Score):
    """The pooled score, with that of each image."""

    per_image: dict[str, Score]


def evaluate(
    results: Results, truth: str | Path, iou: float = 0.5, boxes: bool = False
) -> Evaluation:
    """Score results, result files or folders of them, within the area that each searched.

    truth  a label image, vector file or table, or a folder with one for each image
    iou    the least intersection over union at which two objects match
    boxes  compare upright bounding boxes instead of outlines
    """
    if not 0 < iou <= 1:
        raise InputError(f"iou={iou} is no overlap ratio. Choose one above 0 and up to 1.")
    named = _named(results)
    files = dict(zip(named, truth_files(truth, [r.origin for r in named.values()]), strict=True))
    if missing := [name for name, file in files.items() if file is None]:
        reason = missing_truth(truth, named[missing[0]].origin)
        if len(missing) == len(named):
            raise InputError(reason)
        log.warning(f"{len(missing)} of {len(named)} results are left out. {reason}")
    if excluded := sum(r.excluded_count for r in named.values()):
        log.warning(f"What mpp measure excludes counts as not found: {counted(excluded)}.")
    images = {(files[name], r.origin.folder, r.origin.name) for name, r in named.items()}
    users = Counter(file for file, *_ in images)
    compared = {
        name: compare(named[name], read_truth(file, named[name], shared=users[file] > 1), boxes)
        for name, file in files.items()
        if file
    }
    pooled = pool(list(compared.values()), iou)
    if pooled.predicted and not pooled.true:
        log.warning(f"No object of {truth} lies in the searched area. Check its coordinates.")
    return Evaluation(**vars(pooled), per_image={n: pool([c], iou) for n, c in compared.items()})


def pool(comparisons: Sequence[Comparison], iou: float = 0.5) -> Score:
    """One score for several images."""
    true, found = sum(c.true for c in comparisons), sum(c.found for c in comparisons)
    matched = {least: sum(len(c.pairs(least)[0]) for c in comparisons) for least in {iou, *IOUS}}
    f1 = {least: _ratio(2 * count, true + found) for least, count in matched.items()}
    shared, covered = sum(c.shared for c in comparisons), sum(c.covered for c in comparisons)
    points = any(c.points for c in comparisons)
    return Score(
        iou=iou,
        images=len(comparisons),
        true=true,
        predicted=found,
        matched=matched[iou],
        precision=_ratio(matched[iou], found),
        recall=_ratio(matched[iou], true),
        f1=f1[iou],
        mean_f1=None if points else sum(f1[least] for least in IOUS) / len(IOUS),
        count_error=float(np.median([abs(c.found - c.true) / max(c.true, 1) for c in comparisons])),
        area_iou=None if points else _ratio(shared, covered),
    )


def _named(results: Results) -> dict[str, Result]:
    """Each result under the stem of its file or image, numbered if that is taken."""
    named: dict[str, Result] = {}
    seen: Counter[str] = Counter()
    for given in [results] if isinstance(results, Result | str | Path) else results:
        if isinstance(given, Result):
            found = [(Path(given.origin.name).stem, given)]
        else:
            found = [(stem_of(path), load(path)) for path in find_results([given])]
        for stem, result in found:
            seen[stem] += 1
            named[stem if seen[stem] == 1 else f"{stem} ({seen[stem]})"] = result
    if not named:
        raise InputError("There is no result to evaluate. Give at least one.")
    return named


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
