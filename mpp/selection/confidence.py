"""How sure a selection is: probabilities, an interval for the count, and doubt about the image."""

import logging
from dataclasses import replace

import numpy as np

from mpp.candidates.suppression import suppress
from mpp.maps.maps import Maps
from mpp.model.model import Confidence, Model
from mpp.model.problem import Problem
from mpp.result.pool import SAMPLES, Calibration, Candidates, Marginals, Pool
from mpp.result.result import Result
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

# Less likely candidates would change little, but would chain the clusters together.
LEAST_LOG_WEIGHT = -4.5
UNCALIBRATED_TEMPERATURE = 0.2  # times the objects' median |U1|
UNCALIBRATED_SPREAD = 2.0  # Calibrations on very different images gave from 1 to 4.
SPECK = 0.15  # Of an object's area.
CANDIDATES_EACH = 4  # An image that is understood has fewer candidates for each object.

log = logging.getLogger("mpp")


def is_doubtful(scores: np.ndarray, candidates: int, constants: Confidence) -> bool:
    """Whether the objects' mean score is below `doubt`. Surplus candidates count as scores of 0."""
    suspected = max(len(scores), candidates // CANDIDATES_EACH)
    return bool(constants.doubt and scores.sum() < constants.doubt * suspected)


def near_misses(problem: Problem, chosen: Objects, candidates: Objects) -> Objects:
    """The candidates that have a chance, and repeat neither a chosen object nor each other."""
    constants, energies = problem.model.confidence, problem.process.unary_energies(candidates)
    if constants.temperature and not problem.process.far:
        energies[constants.offset - energies < LEAST_LOG_WEIGHT * constants.temperature] = np.inf
    return candidates[suppress(chosen, candidates, energies)]


def with_confidence(result: Result, maps: Maps, model: Model, misses: ObjectTable) -> Result:
    """The same objects with their probabilities, from samples over them and their near `misses`."""
    calibration = calibration_for(model.confidence, result.scores, result.seed)
    if model.confidence.spread is None:
        log.warning(
            f"{result.origin.name}: the model is uncalibrated, so the probabilities and the count "
            "interval are rough. `mpp fit` calibrates it."
        )
    count = len(result.ids)
    candidates = Candidates(ObjectTable.join([result.shapes, misses]), count, calibration)
    if len(candidates):
        process = maps.scrap(model).process
        candidates = replace(candidates, far=process.far)
        objects, costs = maps.to_scene(candidates.objects, maps.whole), candidates.costs
        hopeless = calibration.offset - costs < LEAST_LOG_WEIGHT * calibration.temperature
        others = suppress(
            objects[:count], objects[count:], np.where(hopeless, np.inf, costs)[count:]
        )
        kept = np.append(np.arange(count), np.sort(others) + count)
        candidates = candidates.taken(kept).linked(*process.links(objects[kept]))
        candidates = candidates.taken(np.flatnonzero(~_are_specks(candidates)))
    return _sampled(result, candidates)


def _are_specks(candidates: Candidates) -> np.ndarray:
    """Misses of no merit within a far larger object. By sheer number they would unseat it."""
    pairs, area = np.sort(candidates.pairs[candidates.links > 0]), candidates.objects.area
    whole, part = pairs[
        (pairs[:, 0] < candidates.annealed) & (pairs[:, 1] >= candidates.annealed)
    ].T
    specks = part[(area[part] < SPECK * area[whole]) & (candidates.costs[part] > 0)]
    return np.isin(np.arange(len(candidates)), specks)


def calibration_for(constants: Confidence, scores: np.ndarray, seed: int) -> Calibration:
    """The model's constants; failing those, a temperature in proportion to the objects' scores."""
    scale = float(np.median(abs(scores))) if scores.any() else 1.0
    temperature = constants.temperature or UNCALIBRATED_TEMPERATURE * scale or 1.0
    spread = UNCALIBRATED_SPREAD if constants.spread is None else constants.spread
    return Calibration(temperature, constants.offset, constants.drift, spread, seed)


def recalibrated(result: Result, constants: Confidence) -> Result:
    """An unedited result with the probabilities that other constants give its candidates."""
    assert result.pool
    calibration = calibration_for(constants, result.scores, result.seed)
    return _sampled(result, replace(result.pool.candidates, calibration=calibration))


def _sampled(result: Result, candidates: Candidates) -> Result:
    tally = candidates.clusters.tally(np.arange(len(candidates)))
    pool = Pool(candidates, Marginals(tally.hits / SAMPLES, tally.approximate, tally.counts))
    return result.showing(pool, result.ids)
