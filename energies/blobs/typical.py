"""What an image's surest suggestions tell of its objects, before any is found."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from energies.blobs.edge_terms import SIGNIFICANT
from energies.blobs.snapping import LUCK, POOR_FIT, suggestions
from energies.scene import Scene

USUAL_FIT, FIT_RANGE = 0.74, 0.15


def clarity(image: Scene | np.ndarray) -> float:
    """A number from −1, if even the image's best outlines are poor, to 1 if they are perfect.

    Among clear objects, a poor outline is something else; among hidden ones, it is one more.
    """
    fit = Scene.of(image).statistic(_typical_fit)
    return min(max((fit - USUAL_FIT) / FIT_RANGE, -1.0), 1.0)


def typical_inside(samples: Sequence[Scene], maps: Sequence[np.ndarray]) -> float:
    """The mean of a map of each sample, well inside the sure objects; 0 if there is none."""
    sure = [_sure(sample) for sample in samples]
    values = [
        map_coordinates(values, (each["y"], each["x"] + 0.7 * each["b"]), order=0, mode="nearest")
        for values, each in zip(maps, sure, strict=True)
    ]
    weights = _weights(np.concatenate(sure))
    return float(np.average(np.concatenate(values), weights=weights)) if len(weights) else 0.0


def median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _typical_fit(samples: Sequence[Scene]) -> float:
    """With luck left in: where objects are small, false outlines fit well too."""
    sure = np.concatenate([_sure(sample) for sample in samples])
    if not len(sure):
        return USUAL_FIT
    return median(sure["fit"], _weights(sure)) + LUCK / samples[0].radius


def _sure(scene: Scene) -> np.ndarray:
    """The suggestions of about the typical size that noise could not have made."""
    ellipses = scene.map(suggestions)
    size = np.sqrt(ellipses["a"] * ellipses["b"]) / scene.radius
    return ellipses[(size > 0.5) & (size < 2) & (ellipses["significance"] > SIGNIFICANT)]


def _weights(ellipses: np.ndarray) -> np.ndarray:
    return (ellipses["fit"] - POOR_FIT) ** 3
