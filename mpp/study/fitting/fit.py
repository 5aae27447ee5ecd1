"""`mpp.fit`: learn a model from a few labelled images."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.io.image import Source
from mpp.model.model import Confidence, Model
from mpp.model.model_file import ModelLike, choose_model
from mpp.study.fitting.calibration import calibrate
from mpp.study.fitting.corrections import corrections_of
from mpp.study.fitting.examples import Example, Tally
from mpp.study.fitting.folds import LEAST_LABELS, Fold, examples_of, folds_of, marks_in, with_labels
from mpp.study.fitting.report import Fit
from mpp.study.fitting.sizes import with_range
from mpp.study.fitting.training import train, tune
from mpp.study.sweeping.images import Subjects

LEAP = 0.2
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
    if corrections := corrections_of(images, truth, reading):
        model = corrections.model() if model is None and preset is None else model
    start = choose_model(model, preset, settings or {}, evidence=evidence is not None)
    if corrections:
        examples = examples_of(corrections, len(corrections), start, seed)
    else:
        subjects = Subjects(images, reading, evidence, evidence_channel, truth)
        examples = examples_of(with_labels(subjects), len(subjects.stems), start, seed)
    teaching = _can_teach(start)
    folds = taught = folds_of(examples, teaching)
    sized, learn = with_range(start, examples), tune if teaching else train
    with Workers(jobs) as workers:
        stage = (1 - TEACHING * teaching) / (2 * len(folds) + 1)

        def tally(fold: Fold, model: Model) -> Tally:
            tallies = list(workers.map(lambda example: example.tally(model), fold))
            advance(stage)
            return Tally.total(tallies)

        starting = [tally(fold, start) for fold in folds]
        if teaching:
            from mpp.study.fitting.lessons import teach_folds

            sized, taught = teach_folds(
                sized, examples, folds, workers.map, lambda share: advance(TEACHING * share)
            )
        held_out = [
            tally(fold, learn(sized, _all_but(fold, taught), workers.map)) for fold in taught
        ]
        before, after = Tally.total(starting), Tally.total(held_out)
        if not (before.matched or after.matched or corrections):
            raise InputError(
                f"No object that the model finds matches one in {truth}, even after fitting. "
                "Check the labels' coordinates and --channel, or start from another --preset."
            )
        gain = is_clear_gain(starting, held_out)
        scored = _all_but(None, taught if gain else folds)
        learnt = learn(sized, scored, workers.map) if gain else start
    description = f"Fitted to {marks_in(examples)} labels"
    chosen = replace(learnt, description=description, confidence=_confidence(learnt, scored))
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


def _can_teach(model: Model) -> bool:
    installed = all(map(find_spec, ("torch", "onnx")))
    if model.network.weights and not installed:
        log.info(
            "Only numbers are fitted. With pip install '.[learn]' in mpp's folder, the network "
            "would learn the look of your objects too, which removes far more errors."
        )
    return installed and bool(model.network.weights)


def _all_but(fold: Fold | None, folds: list[Fold]) -> list[Example]:
    return [example for other in folds if other is not fold for example in other]


def is_clear_gain(starting: list[Tally], held_out: list[Tally]) -> bool:
    """Fewer errors in most folds, by more than luck in all, and not won by finding nothing.

    A start that finds next to nothing makes few errors, so a leap of F1 in every fold counts too.
    """
    before, after = Tally.total(starting), Tally.total(held_out)
    pairs = list(zip(starting, held_out, strict=True))
    if after.matched >= LEAST_LABELS and all(new.f1 > old.f1 + LEAP for old, new in pairs):
        return True
    wins = [new.errors < old.errors for old, new in pairs if old.errors or new.errors]
    return (
        sum(wins) > len(wins) / 2
        and after.errors < before.errors - math.sqrt(before.errors)
        and after.f1 > before.f1
        and after.matched > 0
    )


def _confidence(model: Model, examples: list[Example]) -> Confidence:
    """From where every object is labelled. Clicks are made on mistakes, and so tell no odds."""
    results, truths = zip(*(example.checked(model) for example in examples), strict=True)
    if not any(map(len, results)) or sum(map(len, truths)) < LEAST_LABELS:
        return model.confidence
    return replace(calibrate(results, truths), doubt=model.confidence.doubt)


def _warn_of_wrong_estimates(model: Model, examples: list[Example]) -> None:
    for example in {example.subject: example for example in examples}.values():
        for name, value in example.corrections.items():
            if getattr(model, name) == getattr(example.start, name):
                log.warning(
                    f"{example.subject.stem}: the {name} is estimated wrongly, since the labels "
                    f"say {value}. Give --{name} when detecting in images like it."
                )
