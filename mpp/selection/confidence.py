"""A probability for each object and an interval for the count, from samples over a pool."""

import logging
from dataclasses import replace

import numpy as np

from mpp.candidates.proposals import distinct
from mpp.maps.maps import Maps
from mpp.maps.problem import probe
from mpp.model.model import Confidence, Model
from mpp.result.pool import COPIES, Candidates, Odds, Pool, Weighing
from mpp.result.result import Result
from mpp.selection.tiles import SCORE, Found

# Less likely candidates would change little, but would chain the clusters together.
LEAST_LOG_WEIGHT = -4.5
UNCALIBRATED_TEMPERATURE = 0.2  # times the objects' median |U1|
UNCALIBRATED_SPREAD = 2.0  # Calibrations on very different images gave from 1 to 4.

log = logging.getLogger("mpp")


def with_confidence(result: Result, maps: Maps, model: Model, misses: Found) -> Result:
    """The same objects with their probabilities. The near `misses` are in working pixels."""
    energies = -np.append(result.scores, misses.columns[SCORE])
    weighing = weighing_for(model.confidence, result.scores, result.seed)
    if model.confidence.spread is None:
        log.warning(
            f"{result.origin.name}: the model is uncalibrated, so the probabilities and the count "
            "interval are rough. `mpp fit` calibrates it."
        )
    found = Found(result.objects, result.columns)
    everything = Found.join(
        [found, Found(maps.to_image(misses.objects, maps.whole), misses.columns)]
    )
    candidates = Candidates(
        everything.objects, energies, everything.columns, len(result.ids), weighing=weighing
    )
    if len(candidates):
        candidates = _pooled(candidates, maps, model, weighing)
    return _sampled(result, candidates)


def weighing_for(constants: Confidence, scores: np.ndarray, seed: int) -> Weighing:
    """The model's constants; failing those, a temperature in proportion to the objects' scores."""
    scale = float(np.median(abs(scores))) if scores.any() else 1.0
    temperature = constants.temperature or UNCALIBRATED_TEMPERATURE * scale or 1.0
    spread = UNCALIBRATED_SPREAD if constants.spread is None else constants.spread
    return Weighing(temperature, constants.offset, constants.drift, spread, seed)


def reweighed(result: Result, constants: Confidence) -> Result:
    """An unedited result with the probabilities that other constants give its candidates."""
    assert result.pool
    weighing = weighing_for(constants, result.scores, result.seed)
    return _sampled(result, replace(result.pool.candidates, weighing=weighing))


def _sampled(result: Result, candidates: Candidates) -> Result:
    tally = candidates.clusters.tally(np.arange(len(candidates)))
    pool = Pool(candidates, Odds(tally.hits / COPIES, tally.approximate, tally.counts))
    return replace(result, pool=pool, columns=pool.columns(result.ids))


def _pooled(candidates: Candidates, maps: Maps, model: Model, weighing: Weighing) -> Candidates:
    """One candidate for each hypothesis that has a chance, with the links between them."""
    process, count = probe(model, maps), candidates.annealed
    candidates = replace(candidates, far=process.far)
    objects, costs = maps.to_scene(candidates.objects, maps.whole), candidates.costs
    hopeless = weighing.offset - costs < LEAST_LOG_WEIGHT * weighing.temperature
    misses = distinct(objects[:count], objects[count:], np.where(hopeless, np.inf, costs)[count:])
    kept = np.append(np.arange(count), np.sort(misses) + count)
    return candidates.taken(kept).linked(*process.links(objects[kept]))
