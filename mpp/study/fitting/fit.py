"""`mpp.fit`: learn a model from a few labelled images."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.core.workers import Workers
from mpp.io.image import Source
from mpp.model.model import Model
from mpp.model.model_file import ModelLike, choose_model
from mpp.result.result import Result
from mpp.study.fitting.calibration import calibrate
from mpp.study.fitting.corrections import Corrections
from mpp.study.fitting.examples import Example, Tally
from mpp.study.fitting.labels import Labels
from mpp.study.fitting.report import Fit
from mpp.study.fitting.sizes import with_range
from mpp.study.fitting.training import train
from mpp.study.sweeping.images import Subjects

FOLDS = 3
LEAST_LABELS = 5
MAX_PIXELS = 2**24
SCORED_PIXELS = 2_000_000  # With a network. The rest only teach it.
TEACHING = 0.85  # Its share of the time.

log = logging.getLogger("mpp")


def fit(
    images: Source | Sequence[Source],
    truth: str | Path | None = None,
    model: ModelLike | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    evidence: Source | None = None,
    evidence_channel: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
    **reading: Any,
) -> Fit:
    """A model that has learnt from labels, with its score on those that were held back.

    images    arrays, files or folders; or a folder of corrected results, which is its own truth
    truth     labels of every object within the mask, as for `evaluate`; or corrected results
    model     where to start, or else name a `preset`; by default the model of those results
    settings  other entries of the starting model: {"diameter": 24}
    progress  is called, from any thread, with the share that is done; it may raise to cancel

    The other arguments are those of `detect`. Pass the outcome's `.model` to it, or `.save` it.
    """
    advance = _advancing(progress)
    if corrections := _corrections(images, truth, reading):
        model = corrections.model() if model is None and preset is None else model
    start = choose_model(model, preset, settings or {}, evidence=evidence is not None)
    if corrections:
        examples = _examples(corrections, len(corrections), start, seed)
    else:
        subjects = Subjects(images, reading, evidence, evidence_channel, truth)
        labelled = (
            (s, Labels.of(s.truth, Result.nothing_in(s.image).searched_area())) for s in subjects
        )
        examples = _examples(labelled, len(subjects.stems), start, seed)
    teaching = _can_teach(start)
    folds = _folds(examples, start, teaching)
    sized = with_range(start, examples)
    with Workers(jobs) as workers:
        starting = list(workers.map(lambda fold: _tally(fold, start), folds))
        advance(0.02)
        taught = folds
        if teaching:
            from mpp.study.fitting.lessons import teach_folds

            sized, taught = teach_folds(
                sized, examples, folds, workers.map, lambda share: advance(TEACHING * share)
            )
        held_out = list(workers.map(lambda fold: _held_out(fold, taught, sized), taught))
        advance(0.08 if teaching else 0.6)
        before, after = Tally.total(starting), Tally.total(held_out)
        if not (before.matched or after.matched or corrections):
            raise InputError(
                f"No object that the model finds matches one in {truth}, even after fitting. "
                "Check the labels' coordinates and --channel, or start from another --preset."
            )
        gain = is_clear_gain(starting, held_out)
        scored = [example for fold in (taught if gain else folds) for example in fold]
        learnt = train(sized, scored, workers.map) if gain else start
    chosen = _calibrated(learnt, scored, examples)
    _warn_of_wrong_estimates(chosen, scored)
    advance(1)
    names = tuple(dict.fromkeys(example.subject.stem for example in examples))
    return Fit(chosen, start, learnt != start, before, after, names, seed)


def _advancing(progress: Callable[[float], None] | None) -> Callable[[float], None]:
    """A function that adds to the share that is done, and reports it."""
    done, lock = 0.0, threading.Lock()

    def advance(share: float) -> None:
        nonlocal done
        with lock:
            done = min(done + share, 1.0)
            if progress:
                progress(done)

    return advance


def _corrections(images: Any, truth: str | Path | None, reading: Mapping[str, Any]) -> Any:
    """Those of the images, if the truth is a folder of results."""
    given = [images] if isinstance(images, Source) else list(images)
    only = Path(given[0]) if len(given) == 1 and isinstance(given[0], str | Path) else None
    folder = only if truth is None else Path(truth)
    if folder and any(folder.glob("*.mpp.json")):
        own = bool(only and only.resolve() == folder.resolve())
        if corrections := Corrections(folder, None if own else images, reading):
            return corrections
        if truth is None or (own and (folder / "summary.csv").exists()):
            raise InputError(f"{folder} holds no corrections. Make some with: mpp review {folder}")
    if truth is None:
        raise InputError("Give the images' labels with --truth, or a folder of corrected results.")
    return None


def _examples(labelled: Any, count: int, start: Model, seed: int) -> list[Example]:
    """One of each image first, and then their further pieces."""
    images, pixels = [], 0
    for subject, labels in labelled:
        whole = Example(subject, start, labels, seed)
        if start.network.weights:
            images.append(whole.pieces(MAX_PIXELS / count))
            pixels += sum(piece.pixels for piece in images[-1])
        else:
            images.append([whole])
            pixels += math.prod(whole.maps(start).view.shape)
        if pixels > MAX_PIXELS:
            raise InputError(
                f"With {subject.stem}, the images have over {MAX_PIXELS:,} pixels to search. "
                "Fit on fewer, or on crops: a few hundred objects are enough."
            )
    examples = list(filter(None, chain(*zip_longest(*images))))
    if (count := sum(len(example.labels.marks) for example in examples)) < LEAST_LABELS:
        raise InputError(
            f"The truth has {counted(count)} in these images, and a fit needs at least "
            f"{LEAST_LABELS}. Label more, or check their coordinates."
        )
    log.info(f"Fitting to {count} labelled objects")
    return examples


def _can_teach(model: Model) -> bool:
    installed = all(map(find_spec, ("torch", "onnx")))
    if model.network.weights and not installed:
        log.info(
            "Only numbers are fitted. With pip install '.[learn]' in mpp's folder, the network "
            "would learn the look of your objects too, which removes far more errors."
        )
    return installed and bool(model.network.weights)


def _folds(examples: list[Example], start: Model, teaching: bool) -> list[list[Example]]:
    """The labels that are held back in turn: whole images, or halves if only one has labels.

    A network needs to see every image, so it is denied their left thirds, or their right thirds.
    """
    parts = sorted(examples, key=lambda example: -len(example.labels.marks))
    if start.network.weights:
        sums = np.cumsum([part.pixels for part in parts])
        parts = parts[: max(np.searchsorted(sums, SCORED_PIXELS), 1)]
    if teaching or len(parts) == 1 or not len(parts[1].labels):
        strips = [part.strips(2 + teaching, turn) for turn, part in enumerate(parts)]
        return [[each[side] for each in strips] for side in (0, -1)]
    return [parts[first::FOLDS] for first in range(min(FOLDS, len(parts)))]


def _tally(fold: list[Example], model: Model) -> Tally:
    return Tally.total([example.tally(model) for example in fold])


def _held_out(fold: list[Example], folds: list[list[Example]], start: Model) -> Tally:
    """The fold under a model that has learnt its numbers from the others alone."""
    others = [example for other in folds if other is not fold for example in other]
    return _tally(fold, train(start, others))


def is_clear_gain(starting: list[Tally], held_out: list[Tally]) -> bool:
    """Fewer errors in most folds, by more than luck in all, and not won by finding nothing."""
    before, after = Tally.total(starting), Tally.total(held_out)
    wins = sum(new.errors < old.errors for old, new in zip(starting, held_out, strict=True))
    return (
        wins > len(starting) / 2
        and after.errors < before.errors - math.sqrt(before.errors)
        and after.f1 > before.f1
    )


def _calibrated(model: Model, scored: list[Example], examples: list[Example]) -> Model:
    """Clicks cannot calibrate: they are made on mistakes alone."""
    count = sum(len(example.labels.marks) for example in examples)
    model = replace(model, description=f"Fitted to {count} labelled objects")
    results, truths = zip(*(example.checked(model) for example in scored), strict=True)
    if sum(map(len, truths)) < LEAST_LABELS and any(e.labels.checked is not None for e in scored):
        return model
    return replace(model, confidence=calibrate(results, truths))


def _warn_of_wrong_estimates(model: Model, examples: list[Example]) -> None:
    for example in {example.subject: example for example in examples}.values():
        for name, value in example.corrections.items():
            if getattr(model, name) == getattr(example.start, name):
                log.warning(
                    f"{example.subject.stem}: the {name} is estimated wrongly, since the labels "
                    f"say {value}. Give --{name} when detecting in images like it."
                )
