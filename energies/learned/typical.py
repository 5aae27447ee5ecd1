"""The typical size of an image's objects, from the network's votes."""

from collections.abc import Sequence

import numpy as np

from energies.learned.proposals import proposals
from energies.learned.terms import FULL
from energies.scene import Scene

DOUBTFUL = 0.2  # A proposal of less support tells nothing.
WIDTH = 0.4  # Of a population of objects, in log radius.
COARSE = 6.0  # In an overview, smaller radii are left to the samples.
PRIOR, PRIOR_WEIGHT = 0.8, 2.0  # What is assumed of the support, and in how many objects.


def usual_votes(image: Scene | np.ndarray) -> float:
    """The number of `votes()` that the image's likely objects get, or a middling one if it has few.

    Among clear objects a weak one is something else; on a strange look all are weak.
    """
    return FULL * Scene.of(image).statistic(_usual_support)


def _usual_support(samples: Sequence[Scene]) -> float:
    found = np.concatenate([proposals(sample) for sample in samples])
    alike = np.abs(np.log(np.sqrt(found["a"] * found["b"]) / samples[0].radius)) < 2 * WIDTH
    supports = found["support"][alike & (found["support"] > DOUBTFUL / 2)]
    return float(((supports**2).sum() + PRIOR_WEIGHT * PRIOR) / (supports.sum() + PRIOR_WEIGHT))


def typical_radius(
    scenes: Sequence[Scene], overview: tuple[Scene, float] | None = None
) -> float | None:
    """The median radius of the population that has most evidence; None if there is none.

    scenes    the image, or samples of it
    overview  all of a large image, and how many times smaller it is
    """
    parts = [(scene, 1.0, sum(each.bands[0].size for each in scenes)) for scene in scenes]
    if overview:
        parts.append((*overview, overview[0].bands[0].size * overview[1] ** 2))
    radii, weights = [], []
    for scene, shrink, area in parts:
        found = proposals(scene)
        radius, sure = np.sqrt(found["a"] * found["b"]), found["support"] - DOUBTFUL
        seen = (sure > 0) & ((shrink == 1) | (radius > COARSE))
        radii.append(shrink * radius[seen])
        weights.append(sure[seen] ** 2 / area)
    logs, sureness = np.log(np.concatenate(radii)), np.concatenate(weights)
    if not len(logs):
        return None
    # The best few count as the next best: they may be a dish, or an inset, seen at two levels.
    evidence = np.minimum(sureness, np.sort(sureness)[-min(3, len(sureness))])
    sizes = np.arange(logs.min(), logs.max() + 0.1, 0.1)
    mode = sizes[np.argmax([evidence @ np.exp(-(((logs - s) / WIDTH) ** 2) / 2) for s in sizes])]
    near = sureness * (np.abs(logs - mode) < 2 * WIDTH)
    return float(np.exp(np.quantile(logs, 0.5, weights=near, method="inverted_cdf")))
