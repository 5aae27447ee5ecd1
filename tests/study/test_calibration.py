"""Calibration on scenes that were drawn from the very model that it fits."""

from dataclasses import replace

import numpy as np
import pytest
import scenes
from scipy.special import expit

from mpp import Result
from mpp.core.errors import InputError
from mpp.model.model import Confidence
from mpp.result.origin import Origin
from mpp.result.pool import Candidates, Pool
from mpp.selection.confidence import recalibrated
from mpp.shapes.objects import CIRCLE, Objects
from mpp.shapes.table import ObjectTable
from mpp.study.fitting.calibration import calibrate, matched
from mpp.study.scoring.truth import Drawn

TEMPERATURE, OFFSET = 2.0, -1.0


def circles(centres):
    return Objects(np.array([(x, y, 4, 4, 0, 0) for x, y in centres], float), (CIRCLE,))


def result_of(objects, energies):
    """The candidates of negative energy are shown."""
    shown = energies < 0
    result = Result.found(
        Origin.simulated("a", (0, 0, 150, 150)), ObjectTable(objects, -energies)[shown]
    )
    candidates = Candidates(
        ObjectTable.join([result.shapes, ObjectTable(objects, -energies)[~shown]]),
        len(result),
    )
    return recalibrated(replace(result, pool=Pool(candidates)), Confidence())


def examples(count, seed, spread):
    rng, objects = np.random.default_rng(seed), circles(scenes.lattice((150, 150), 15))
    for _ in range(count):
        energies = rng.uniform(-16, 8, len(objects))
        chances = expit((OFFSET - energies) / TEMPERATURE + spread * rng.normal())
        true = rng.random(len(objects)) < chances
        yield result_of(objects, energies), Drawn(objects[true].polygons(8))


def test_the_constants_that_made_the_truth_are_found_again():
    constants = calibrate(*zip(*examples(15, 0, spread=0), strict=True))
    assert constants.temperature == pytest.approx(TEMPERATURE, rel=0.2)
    assert constants.offset == pytest.approx(OFFSET, abs=0.5)
    assert abs(constants.drift) < 0.3


def test_the_widened_interval_covers_new_counts_and_the_bare_one_does_not():
    constants = calibrate(*zip(*examples(15, 1, spread=1.2), strict=True))
    bare = Confidence(temperature=constants.temperature, offset=constants.offset, spread=0)

    def coverage(constants):
        new = [(recalibrated(r, constants).count_interval, len(t)) for r, t in examples(60, 2, 1.2)]
        return np.mean([low <= true <= high for (low, high), true in new])

    assert coverage(bare) < 0.7 < 0.8 <= coverage(constants)


def test_a_true_object_is_claimed_once_and_by_the_shown_first():
    objects = circles([(21, 20), (50, 20), (20, 20), (80, 20)])
    result = result_of(objects, np.array([-1.0, -1.0, 1.0, 1.0]))
    truth = Drawn(circles([(20, 20), (80, 21), (120, 20)]).polygons())
    assert matched(result, truth).tolist() == [True, False, False, True]


def test_a_result_without_confidence_is_refused():
    [(result, truth)] = examples(1, 0, 0)
    with pytest.raises(InputError, match="with confidence"):
        calibrate([replace(result, pool=None)], [truth])
