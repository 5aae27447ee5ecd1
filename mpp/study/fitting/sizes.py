"""The entries of a model that the labels give directly: sizes, and what estimates get wrong."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from mpp.io.units import PIXELS, parse_length
from mpp.maps.preparation import LEAST_DIAMETER
from mpp.model.model import Model
from mpp.model.sizes import span_ends
from mpp.study.fitting.examples import MISJUDGED, Example
from mpp.study.fitting.weights import rounded

MARGIN = 1.25  # A limit lies this factor beyond the labels ...
OUTLIERS = 0.02  # ... less this share of them, which may be slips of the hand.
MAGNIFICATION = 3  # A range leaves room for objects that look so many times larger or smaller.


def without_wrong_estimates(model: Model, examples: Sequence[Example]) -> Model:
    """Fix the diameter or polarity if it is estimated wrongly on every image, in the same way.

    The user is then after other objects than those that stand out most.
    """
    corrections = [example.corrections for example in examples if len(example.labels)]
    polarities = {each.get("polarity") for each in corrections}
    if len(polarities) == 1:
        model = replace(model, polarity=model.polarity or polarities.pop())
    if all("diameter" in each for each in corrections):
        model = replace(model, diameter=_common_diameter(examples) or model.diameter)
    return model


def with_sizes(model: Model, examples: Sequence[Example]) -> Model:
    """The spread and the aspect of the labels. A range or a side that the model gives stays."""
    diameters, aspects = np.hstack([_proportions(model, example) for example in examples])
    sizes = model.sizes
    if not len(diameters) or model.image.merge or sizes.length or sizes.width:
        return model
    if model.diameter is None or len(span_ends(model.diameter)) == 1:
        least = 1 / _upper_limit(1 / diameters, 1 / sizes.spread[0])
        sizes = replace(sizes, spread=(rounded(least), _upper_limit(diameters, sizes.spread[1])))
    boxes = any(example.labels.truth.boxes for example in examples)
    if not (boxes or isinstance(sizes.aspect, tuple) or model.shapes == ["circle"]):
        sizes = replace(sizes, aspect=_upper_limit(aspects, sizes.aspect))
    return replace(model, sizes=sizes)


def with_range(model: Model, examples: Sequence[Example]) -> Model:
    """A range in pixels within which the diameter is estimated, brought near that of the labels."""
    diameters = 2 * np.concatenate([example.labels.radii for example in examples])
    ends = [parse_length(end) for end in span_ends(model.diameter or 1)]
    if not (model.sizes.estimate and diameters.any()) or [unit for _, unit in ends] != [PIXELS] * 2:
        return model
    (low, _), (high, _) = ends
    least, most = np.quantile(diameters, [OUTLIERS, 1 - OUTLIERS])
    low = np.clip(low, diameters.min() / MAGNIFICATION, max(least / MARGIN, LEAST_DIAMETER))
    high = np.clip(high, most * MARGIN, diameters.max() * MAGNIFICATION)
    return replace(model, diameter=f"{rounded(low):g}:{rounded(high):g}")


def _common_diameter(examples: Sequence[Example]) -> float | str | None:
    """In the first image's unit if all have a scale, else in pixels; None if the images differ."""
    labelled = [example for example in examples if len(example.labels)]
    scales = [example.subject.image.scale for example in labelled]
    scaled = all(scale.metres for scale in scales)
    pixels = [scale.in_unit(scales[0].unit).size if scaled else 1.0 for scale in scales]
    diameters = np.multiply([example.corrections["diameter"] for example in labelled], pixels)
    if diameters.max() > MISJUDGED * diameters.min():
        return None
    diameter = rounded(np.median(diameters))
    return f"{diameter:g}{scales[0].unit}" if scaled else diameter


def _proportions(model: Model, example: Example) -> np.ndarray:
    """The diameters of the labels in typical diameters, and their aspects."""
    maps = example.maps(example.corrected(model))
    ellipses = example.labels.whole.ellipses(maps)
    a, b = ellipses.a, ellipses.b
    return np.array([np.sqrt(a * b) / (maps.radius or math.nan), np.maximum(a / b, b / a)])


def _upper_limit(values: np.ndarray, before: float) -> float:
    """Widened at once but narrowed only halfway: a few images do not show every size."""
    limit = MARGIN * float(np.quantile(values, 1 - OUTLIERS))
    return rounded(max(limit, math.sqrt(limit * before)))
