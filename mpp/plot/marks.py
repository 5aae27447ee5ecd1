"""What every picture of objects needs, whoever draws it: colours, rings and a scale bar."""

import math
from typing import Any

import numpy as np
import shapely

from mpp.core.words import unit_label
from mpp.io.scale import Scale
from mpp.io.units import METRES
from mpp.shapes.objects import Objects

Shapes = Objects | np.ndarray
"""The array holds shapely polygons."""

# Okabe and Ito's palette stays distinct under every common colour blindness.
ORANGE, SKY, GREEN, YELLOW = "#E69F00", "#56B4E9", "#009E73", "#F0E442"
BLUE, VERMILION, PURPLE, GREY = "#0072B2", "#D55E00", "#CC79A7", "#555555"
PALETTE = (ORANGE, SKY, GREEN, PURPLE, BLUE, VERMILION, YELLOW)

_VERTICES = 1_000_000
_PREFIXES = dict(zip(range(-4, 2), ("p", "n", "µ", "m", "", "k"), strict=True))


def rings(shapes: Shapes) -> tuple[Any, np.ndarray]:
    """The (m, 2) vertices of each ring, and the index of the shape that it belongs to."""
    if isinstance(shapes, Objects):
        points = int(np.clip(_VERTICES // max(len(shapes), 1), 8, 48))
        return shapes.outlines(points), np.arange(len(shapes))
    parts, owners = shapely.get_parts(shapes, return_index=True)
    lines, part = shapely.get_rings(parts, return_index=True)
    ends = np.cumsum(shapely.get_num_coordinates(lines))
    return np.split(shapely.get_coordinates(lines), ends)[:-1], owners[part]


def bar_length(scale: Scale, pixels: float) -> tuple[float, str]:
    """A round length of at most `pixels` along x: in pixels, and in words."""
    per_pixel = float(np.linalg.norm(scale.matrix[:, 0])) * METRES.get(scale.unit, 1)
    digits = math.floor(math.log10(pixels * per_pixel))
    length = max(
        n * 10.0**digits for n in (1, 2, 5) if n * 10.0**digits < 1.001 * pixels * per_pixel
    )
    if scale.unit not in METRES:
        return length / per_pixel, f"{length:,g} {unit_label(scale.unit)}"
    thousands = min(max(digits // 3, min(_PREFIXES)), max(_PREFIXES))
    return length / per_pixel, f"{length / 1000.0**thousands:,g} {_PREFIXES[thousands]}m"
