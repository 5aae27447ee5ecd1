"""The examples of a fit, and which of their labels are held back in turn."""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, zip_longest

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.model.model import Model
from mpp.result.result import Result
from mpp.study.fitting.examples import Example
from mpp.study.fitting.labels import Labels
from mpp.study.sweeping.images import Subject, Subjects

FOLDS = 3
LEAST_LABELS = 5
MAX_PIXELS = 2**24
SCORED_PIXELS = 2_200_000  # With a network. The rest only teach it.

Fold = list[Example]

log = logging.getLogger("mpp")


def with_labels(subjects: Subjects) -> Iterator[tuple[Subject, Labels]]:
    for subject in subjects:
        assert subject.truth is not None
        yield subject, Labels.of(subject.truth, Result.nothing_in(subject.image).searched_area())


def examples_of(
    labelled: Iterable[tuple[Subject, Labels]], count: int, start: Model, seed: int
) -> list[Example]:
    """One of each of the `count` images, and then the further pieces of the large ones."""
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
    if (marks := marks_in(examples)) < LEAST_LABELS:
        raise InputError(
            f"The truth has {counted(marks)} in these images, and a fit needs at least "
            f"{LEAST_LABELS}. Label or correct more, or check the coordinates."
        )
    log.info(f"Fitting to {marks} labels")
    return examples


def marks_in(examples: Iterable[Example]) -> int:
    return sum(len(example.labels.marks) for example in examples)


def folds_of(examples: list[Example], teaching: bool) -> list[Fold]:
    """Whole images are held back in turn, or halves if only one has labels.

    A network needs to see every image, so it is denied their left thirds, or their right thirds.
    """
    parts = sorted(examples, key=lambda example: -len(example.labels.marks))
    if parts[0].start.network.weights:
        sums = accumulate(part.pixels for part in parts)
        parts = parts[: max(sum(pixels <= SCORED_PIXELS for pixels in sums), 1)]
    if teaching or not marks_in(parts[1:]):
        strips = [part.strips(3 if teaching else 2, turn) for turn, part in enumerate(parts)]
        return [[each[side] for each in strips] for side in (0, -1)]
    return [parts[first::FOLDS] for first in range(min(FOLDS, len(parts)))]
