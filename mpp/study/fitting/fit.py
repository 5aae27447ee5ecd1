"""`mpp.fit`: learn a model from a few labelled images."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.io.image import Source
from mpp.model.model import Model
from mpp.model.model_file import ModelLike, choose_model
from mpp.study.fitting.calibration import calibrate
from mpp.study.fitting.examples import Example, Tally
from mpp.study.fitting.report import Fit
from mpp.study.fitting.training import train
from mpp.study.sweeping.images import Subjects

FOLDS = 3
LEAST_LABELS = 5
MAX_PIXELS = 2**24

log = logging.getLogger("mpp")


def fit(
    images: Source | Sequence[Source],
    truth: str | Path,
    model: ModelLike | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    evidence: Source | None = None,
    evidence_channel: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Fit:
    """Learn the sizes, weights and confidence of a model, and cross-validate what was learnt.

    images    arrays, files or folders, in which every object is labelled
    truth     their labels, as for `evaluate`
    model     where to start, or else name a `preset`
    settings  other entries of the starting model: {"diameter": 24}

    The other arguments are those of `detect`. Pass the outcome's `.model` to it, or `.save` it.
    """
    start = choose_model(model, preset, settings or {}, evidence=evidence is not None)
    subjects = Subjects(images, reading, evidence, evidence_channel, truth)
    examples = _examples(subjects, start, seed)
    folds = _folds(examples)
    with Workers(jobs) as workers:
        starting = list(workers.map(lambda fold: _tally(fold, start), folds))
        held_out = list(workers.map(lambda fold: _held_out(fold, folds, start), folds))
        before, after = Tally.total(starting), Tally.total(held_out)
        if not (before.matched or after.matched):
            raise InputError(
                f"No object that the model finds matches one in {truth}, even after fitting. "
                "Check the labels' coordinates and --channel, or start from another --preset."
            )
        gain = is_clear_gain(starting, held_out)
        learnt = train(start, examples, workers.map) if gain else start
    chosen = _calibrated(learnt, examples)
    _warn_of_wrong_estimates(chosen, examples)
    names = tuple(example.subject.stem for example in examples)
    return Fit(chosen, start, learnt != start, before, after, names, seed)


def _examples(subjects: Subjects, start: Model, seed: int) -> list[Example]:
    examples, pixels = [], 0
    for subject in subjects:
        examples.append(Example.of(subject, start, seed))
        pixels += math.prod(examples[-1].maps(start).view.shape)
        if pixels > MAX_PIXELS:
            raise InputError(
                f"With {subject.stem}, the images have over {MAX_PIXELS:,} pixels to search. "
                "Fit on fewer, or on crops: a few hundred objects are enough."
            )
    if (count := sum(len(example.labels) for example in examples)) < LEAST_LABELS:
        raise InputError(
            f"{subjects.truth} has {count} objects in these images, and a fit needs at least "
            f"{LEAST_LABELS}. Label more, or check their coordinates."
        )
    log.info(f"Fitting to {count} labelled objects")
    return examples


def _folds(examples: list[Example]) -> list[list[Example]]:
    """Whole images are held out in turn, or halves if only one image has labels."""
    parts = sorted(examples, key=lambda example: -len(example.labels))
    if len(parts) == 1 or not len(parts[1].labels):
        return [list(side) for side in zip(*map(Example.halves, parts), strict=True)]
    return [parts[first::FOLDS] for first in range(min(FOLDS, len(parts)))]


def _tally(fold: list[Example], model: Model) -> Tally:
    return Tally.total([example.tally(model) for example in fold])


def _held_out(fold: list[Example], folds: list[list[Example]], start: Model) -> Tally:
    """The fold under a model that has learnt everything, sizes too, from the others alone."""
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


def _calibrated(model: Model, examples: list[Example]) -> Model:
    results = [example.detect(model) for example in examples]
    truths = [example.labels.truth for example in examples]
    description = f"Fitted to {sum(map(len, truths))} labelled objects"
    return replace(model, description=description, confidence=calibrate(results, truths))


def _warn_of_wrong_estimates(model: Model, examples: list[Example]) -> None:
    for example in examples:
        for name, value in example.corrections.items():
            if getattr(model, name) is None:
                log.warning(
                    f"{example.subject.stem}: the {name} is estimated as "
                    f"{getattr(example.maps(model).model, name)}, but the labels say {value}. "
                    f"Give --{name} when detecting in images like it."
                )
