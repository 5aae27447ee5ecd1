"""The lengths of a model in pixels, and the shapes that they allow."""

import math
from typing import NamedTuple

from mpp.core.errors import InputError
from mpp.io.scale import Scale
from mpp.io.units import PIXELS, parse_length
from mpp.model.model import Model, Span
from mpp.model.plugins import SHAPES
from mpp.shapes.families import Circle, Shape

Range = tuple[float, float]
LONGEST = 700.0  # Working pixels. Under a network's wide range of sizes, tiles would grow with it.


class Ruler(NamedTuple):
    """Turns lengths into working pixels, which are `shrink` times as wide as the image's."""

    scale: Scale = Scale()
    shrink: float = 1.0

    def length(self, length: str | float) -> float:
        return self.scale.to_pixels(length) / self.shrink

    def span(self, span: Span) -> Range:
        """The least and greatest length; they are equal for a single one."""
        ends = [self.length(end) for end in span_ends(span)]
        if ends[0] > ends[-1]:
            raise InputError(f"The range {span} runs backwards. Write the smaller size first.")
        return ends[0], ends[-1]


def span_ends(span: Span) -> list[str]:
    """The one or two lengths of "24", "10:40" or "20nm:200nm". "20:200nm" shares its unit."""
    ends = [parse_length(end) for end in str(span).split(":")]
    if len(ends) > 2:
        raise InputError(f"{span!r} is not a range. Write LOW:HIGH, such as 10:40.")
    if min(size for size, _ in ends) <= 0:
        raise InputError(f"{span} is not a size. Give one above 0, or omit it for an estimate.")
    shared = ends[-1][1]
    return [f"{size!r}{shared if unit == PIXELS else unit}" for size, unit in ends]


def typical_diameter(model: Model, ruler: Ruler) -> float | None:
    """The geometric middle of the sizes that the model gives; None if it leaves them open."""
    sides = [model.sizes.length, model.sizes.width]
    spans = sides if model.diameter is None else [model.diameter]
    ends = [end for span in spans if span is not None for end in ruler.span(span)]
    return math.prod(ends) ** (1 / len(ends)) if len(ends) == 2 * len(spans) else None


def diameters(model: Model, ruler: Ruler) -> Range | None:
    """The allowed diameters: the range given, or the model's spread about a typical one."""
    if model.diameter is None:
        return None
    low, high = ruler.span(model.diameter)
    least, most = model.sizes.spread if len(span_ends(model.diameter)) == 1 else (1, 1)
    return low * least, high * most


def families(model: Model, ruler: Ruler) -> list[Shape]:
    """The shapes of the process, each with the sizes that it may take."""
    diameter = diameters(model, ruler)
    length, width = (
        None if side is None else ruler.span(side)
        for side in (model.sizes.length, model.sizes.width)
    )
    if model.network.weights and diameter and not (length or width):
        length = width = diameter[0] / 100, max(LONGEST, 1.5 * diameter[1])
    return [
        Circle(diameter=diameter or width)
        if SHAPES[name] is Circle
        else SHAPES[name](length, width, diameter, model.sizes.aspect)
        for name in model.shapes
    ]
