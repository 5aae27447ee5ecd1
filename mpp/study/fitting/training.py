"""Learn a model from examples: fit, detect, and fit again with the mistakes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mpp.model.model import Model
from mpp.model.sizes import span_ends
from mpp.shapes.table import ObjectTable
from mpp.study.fitting.examples import Example, Tally
from mpp.study.fitting.logistic import logistic_fit
from mpp.study.fitting.rankings import RankingPairs
from mpp.study.fitting.sizes import with_sizes, without_wrong_estimates
from mpp.study.fitting.weights import is_scalable, rounded, scaled, unary_weights, weighted

ROUNDS = 2
FREEDOM, LEAST_FREEDOM = 1.5, 0.03
REFITS = 3  # The weights decide which shapes compete, so the two are settled in turns.
COST_FACTORS = (1, 0.7, 1.4)
CROWD = 60  # Objects of one image are alike: beyond so many, each counts for less.


def train(start: Model, examples: Sequence[Example], share_out: Callable = map) -> Model:
    """The model with the best F1 on `examples`, of `start` and those of each round.

    share_out  a `map` that may run the detections side by side
    """
    if not any(len(example.labels) for example in examples):
        return start
    tried = [without_wrong_estimates(start, examples)]
    model = sized = with_sizes(tried[0], examples)
    # An image in which nothing stands out has no scale, and so no candidates.
    candidates: dict[Example, list[ObjectTable]] = {
        example: [] for example in examples if example.maps(example.corrected(sized)).radius
    }
    tallies = [_tallies(tried[0], examples, share_out)]
    freedom = _freedom(tallies[0])
    for _ in range(ROUNDS if candidates else 0):
        rankings = {}
        for example, known in candidates.items():
            result, own = example.detect(example.corrected(tried[-1])), example.corrected(model)
            known.append(example.candidates(result, own))
            rankings[example] = RankingPairs(ObjectTable.join(known), sized, example.maps(own))
        model = _refitted(sized, rankings, freedom)
        tried.append(model)
        tallies.append(_tallies(model, examples, share_out))
    return tried[np.argmax([Tally.total(each).f1 for each in tallies])]


def tune(start: Model, examples: Sequence[Example], share_out: Callable = map) -> Model:
    """`start`, whose network has been taught, with its sizes, and another cost if that is better.

    The network has taken over what other weights would do. Clicks alone cannot judge a cost.
    """
    if not any(len(example.labels) for example in examples):
        return start
    model = without_wrong_estimates(start, examples)
    if model.diameter and len(span_ends(model.diameter)) == 1:
        model = with_sizes(model, examples)
    cost = unary_weights(model).get("cost")
    checked = [example for example in examples if not example.all_labels.has_clicks]
    if not (cost and checked):
        return model
    tried = [weighted(model, {"cost": rounded(cost * factor)}) for factor in COST_FACTORS]
    errors = np.array([Tally.total(_tallies(each, checked, share_out)).errors for each in tried])
    return tried[errors.argmin()] if errors.min() < errors[0] - errors[0] ** 0.5 / 2 else model


def _tallies(model: Model, examples: Sequence[Example], share_out: Callable) -> list[Tally]:
    return list(share_out(lambda example: example.tally(example.corrected(model)), examples))


def _freedom(tallies: Sequence[Tally]) -> float:
    """The worse a model does on the median image, the further its weights may move."""
    typical = float(np.median([tally.f1 for tally in tallies if tally.true]))
    return max(FREEDOM * (1 - typical), LEAST_FREEDOM)


def _refitted(model: Model, rankings: Mapping[Example, RankingPairs], freedom: float) -> Model:
    names = unary_weights(model)
    weights = start = np.array(list(names.values()))
    votes = [(1 + len(example.labels) / CROWD) ** -0.5 / 2 for example in rankings]
    margins = [each.margins(start) for each in rankings.values()]
    for _ in range(REFITS):
        # With the rankings of the turn before, or the weights would swing to and fro.
        margins = margins[-len(rankings) :] + [each.margins(weights) for each in rankings.values()]
        shares = np.repeat(votes * 2, list(map(len, margins)))
        weights, factor = logistic_fit(np.vstack(margins), shares, start, freedom)
    fitted = weighted(model, dict(zip(names, weights.tolist(), strict=True)))
    return scaled(fitted, factor if is_scalable(model) else 1.0)
