"""Compare samples with an exact finite law."""

import numpy as np
from scipy import stats


def pvalue(states, law):
    """Chi-square of state numbers against `law`; 0 if an impossible state occurs."""
    law = np.asarray(law)
    observed = np.bincount(states, minlength=len(law))
    if observed[law == 0].any():
        return 0.0
    expected = len(states) * law / law.sum()
    common = expected >= 5
    rare = ~common & (law > 0)
    cells = [(observed[i], expected[i]) for i in np.flatnonzero(common)]
    if rare.any():
        cells.append((observed[rare].sum(), expected[rare].sum()))
    return stats.chisquare(*zip(*cells, strict=True)).pvalue if len(cells) > 1 else 1.0


def total_variation(states, law):
    return np.abs(np.bincount(states, minlength=len(law)) / len(states) - law).sum() / 2


def subsets(count):
    """Every subset as a row of flags. Row k is the subset with bit mask k."""
    return np.arange(2**count)[:, None] >> np.arange(count) & 1


def binary_law(log_weights, pairs, log_links):
    """By brute force, the probability of each of `subsets`."""
    present = subsets(len(log_weights))
    first, second = np.reshape(pairs, (-1, 2)).T
    logs = present @ log_weights + (present[:, first] & present[:, second]) @ log_links
    law = np.exp(logs - logs.max())
    return law / law.sum()
