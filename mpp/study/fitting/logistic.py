"""A logistic fit of weights that stays near the ones it starts from."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

LABEL_NOISE = 0.05  # The share of pairs that no weights could rank: wrong labels, unseen objects.
LEAST_KEPT = 0.1  # of a weight. A term may guard against something that the examples do not show.
CANCELLING = 12  # Summands mostly cancel: a close contest turns on this much less than their sizes.
USUAL_LOG_ODDS = 2.5  # of such a contest, before any is seen


def logistic_fit(
    margins: np.ndarray, shares: np.ndarray, start: np.ndarray, freedom: float
) -> tuple[np.ndarray, float]:
    """The weights w, and the factor s that turns an energy into a log-odds. They minimise

        −Σ share · log(ε + (1 − ε) / (1 + exp(−s m · (1, w)))) + Σ ((w − start) / σ)² / 2

    m  a row of `margins`: by how much each term of the wrong answer exceeds the right one's
    ε  `LABEL_NOISE`
    σ  `freedom` times the change of each weight that would decide a close contest
    """
    if not len(margins):
        return start, 1.0
    rest, terms = margins[:, 0], margins[:, 1:]
    sizes = np.sqrt(np.mean(terms**2, axis=0))
    usual = sizes @ abs(start) / CANCELLING or 1.0
    leeway = freedom * usual / np.where(sizes > 0, sizes, np.inf)
    # A term that is nearly always 0 here would else be free to take any weight.
    leeway = np.where(start == 0, leeway, np.minimum(leeway, 2 * freedom * abs(start)))

    def solution(point: np.ndarray) -> tuple[np.ndarray, float]:
        return start + leeway * point[1:], float(np.exp(point[0]) * USUAL_LOG_ODDS / usual)

    def loss(point: np.ndarray, lost: float) -> tuple[float, np.ndarray]:
        weights, factor = solution(point)
        odds = factor * (rest + terms @ weights)
        won = expit(odds)
        likelihood = lost + (1 - lost) * won + 1e-300
        slopes = -shares * (1 - lost) * won * (1 - won) / likelihood
        gradient = np.append(slopes @ odds, factor * leeway * (slopes @ terms))
        return point @ point / 2 - shares @ np.log(likelihood), point + gradient

    # A weight keeps its sign, and so its meaning.
    limits = (LEAST_KEPT - 1) * start / np.where(leeway > 0, leeway, np.inf)
    lows, highs = np.where(start > 0, limits, -np.inf), np.where(start < 0, limits, np.inf)
    bounds = [(-3, 3), *zip(lows, highs, strict=True)]
    # With ε, mistakes that the start is sure of look lost and pull no weight. Without, they do.
    origin = np.zeros(len(bounds))
    plain = minimize(loss, origin, (0.0,), jac=True, bounds=bounds).x
    fits = [
        minimize(loss, point, (LABEL_NOISE,), jac=True, bounds=bounds) for point in (origin, plain)
    ]
    return solution(min(fits, key=lambda fit: fit.fun).x)
