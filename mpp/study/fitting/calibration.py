"""Fit the constants that turn a model's energies into probabilities and a count interval."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.optimize import minimize

from mpp.core.errors import InputError
from mpp.model.model import Confidence
from mpp.result.pool import SAMPLES, Marginals, Pool
from mpp.result.result import Result
from mpp.selection.confidence import calibration_for, recalibrated
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Drawn, Truth

EVALUATIONS = 30
TAILS = 3  # degrees of freedom of the law of count errors: one wild image must not set the width


def calibrate(results: Sequence[Result], truths: Sequence[Truth]) -> Confidence:
    """The constants for a model, from its unedited results with confidence and their truths."""
    if not any(len(_pool(result).candidates) for result in results):
        raise InputError("The model finds nothing in these images, so it cannot be calibrated.")
    weights = _fit_weights(results, np.concatenate(list(map(matched, results, truths))))
    marginals = [_marginals(recalibrated(result, weights)) for result in results]
    shapes_per_row = [len(result.ids) / len(result) if len(result) else 1 for result in results]
    drift, spread = _fit_widening(marginals, np.multiply(list(map(len, truths)), shapes_per_row))
    constants = weights.temperature, weights.offset, drift, spread
    temperature, offset, drift, spread = (float(f"{value:.3g}") for value in constants)
    return Confidence(temperature=temperature, offset=offset, drift=drift, spread=spread)


def matched(result: Result, truth: Truth) -> np.ndarray:
    """Which candidates stand for a true object. The shown ones have the first claim."""
    pool = _pool(result)
    ids = np.arange(1, len(pool.candidates) + 1)
    claimed, shown = compare(result, truth).pairs()
    rows = result.ids if result.groups is None else result.groups
    left = Drawn(np.delete(truth.geometries, claimed), truth.boxes, truth.points)
    others = replace(result.showing(pool, np.setdiff1d(ids, result.ids)), merging=None)
    right = result.ids[np.isin(rows, result.layout.ids[shown])]
    return np.isin(ids, np.append(right, others.ids[compare(others, left).pairs()[1]]))


def _fit_weights(results: Sequence[Result], true: np.ndarray) -> Confidence:
    """The temperature and offset with the least log loss over all candidates."""
    scores = np.concatenate([result.scores for result in results])
    unit = calibration_for(Confidence(), scores, 0).temperature

    def constants(point: np.ndarray) -> Confidence:
        return Confidence(temperature=unit * math.exp(point[0]), offset=unit * float(point[1]))

    def loss(point: np.ndarray) -> float:
        marginals = [_marginals(recalibrated(result, constants(point))) for result in results]
        chances = np.concatenate([each.probabilities for each in marginals])
        return -np.log(np.where(true, chances, 1 - chances).clip(1 / SAMPLES)).mean()

    options = {"maxfev": EVALUATIONS, "initial_simplex": [(0, 0), (-0.7, 0), (0, -1)]}
    bounds = [(-2, 1.5), (-5, 5)]  # Examples without a mistake would ask for certainty.
    return constants(minimize(loss, (0, 0), method="Nelder-Mead", bounds=bounds, options=options).x)


def _fit_widening(marginals: Sequence[Marginals], true: np.ndarray) -> tuple[float, float]:
    """The likeliest drift and spread of `Marginals.interval`, with a prior about 0 and 1."""
    errors = true - [each.counts.mean() for each in marginals]
    variances = np.array([each.counts.var() for each in marginals])

    def loss(point: np.ndarray) -> float:
        drift, log_spread = point
        squares = variances + (math.exp(log_spread) * variances) ** 2 + 1 / 12  # Counts are whole.
        misfits = (TAILS + 1) * np.log1p((errors - drift * variances) ** 2 / (TAILS * squares))
        return (np.log(squares) + misfits).sum() + drift**2 / 4 + log_spread**2

    drift, log_spread = minimize(loss, (0, 0)).x
    return drift, math.exp(log_spread) * stats.t.ppf(0.95, TAILS) / stats.norm.ppf(0.95)


def _pool(result: Result) -> Pool:
    if not (result.pool and result.pool.marginals) or result.pool.edits:
        raise InputError("Calibration needs unedited results that were detected with confidence.")
    return result.pool


def _marginals(result: Result) -> Marginals:
    marginals = _pool(result).marginals
    assert marginals
    return marginals
