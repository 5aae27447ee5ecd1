"""How far the pixels of one level agree with an ellipse."""

import math
from typing import Any, NamedTuple

import numpy as np

from energies.learned.network import DX, DY, EVEN, ODD, SIZE, TRUST, UNIT
from mpp.core.compiling import called, index, inlined

POINTS = 32
_TURNS, _REACHES = np.arange(POINTS) * 2.399963, np.sqrt((np.arange(POINTS) + 0.5) / POINTS)
ALONG, ACROSS = _REACHES * np.cos(_TURNS), _REACHES * np.sin(_TURNS)  # Evenly over the unit disc.
# The squared errors that make a vote count for about a third: of the centre in the ellipse's own
# radii, of the log radius, and of the log aspect.
PLACE, SCALE, FORM = 0.32, 0.2, 1.5


class Ellipse(NamedTuple):
    """In a level's pixels, as the network names one: `even` and `odd` give aspect and angle."""

    x: float
    y: float
    size: float
    even: float
    odd: float


@inlined
def in_level(level: Any, x: float, y: float, a: float, b: float, cos: float, sin: float) -> Ellipse:
    stretch, zoom = math.log(a / b), 1 / level.pixel
    return Ellipse(
        (x - level.left) * zoom - 0.5,
        (y - level.top) * zoom - 0.5,
        math.log(a * b * (zoom / UNIT) ** 2) / 2,
        stretch * (cos * cos - sin * sin),
        stretch * 2 * cos * sin,
    )


@inlined
def best_level(levels: np.ndarray, a: float, b: float) -> float:
    """The fractional index of the level that sees these half-axes best. Thin things need detail."""
    size = math.sqrt(math.sqrt(a * b) * min(a, b))
    return min(max(math.log2(size / levels[0].best), 0.0), len(levels) - 1.0)


@called
def frame(ellipse: Ellipse) -> tuple[float, float, float]:
    """The entries xx, xy, yy of the symmetric matrix that maps the unit disc onto the ellipse."""
    half = math.sqrt(ellipse.even**2 + ellipse.odd**2) / 2 + 1e-9
    radius, grown = UNIT * math.exp(ellipse.size), math.exp(half)
    cosh, sinh = radius * (grown + 1 / grown) / 2, radius * (grown - 1 / grown) / (4 * half)
    return cosh + sinh * ellipse.even, sinh * ellipse.odd, cosh - sinh * ellipse.even


@inlined
def vote_of(cells: np.ndarray, level: Any, row: int, column: int) -> tuple[float, Ellipse]:
    """A pixel's trust, and the ellipse that it votes for."""
    cell = index(level.first + row * level.columns + column)
    return np.float64(cells[cell, TRUST]), Ellipse(
        column + UNIT * cells[cell, DX],
        row + UNIT * cells[cell, DY],
        np.float64(cells[cell, SIZE]),
        np.float64(cells[cell, EVEN]),
        np.float64(cells[cell, ODD]),
    )


@inlined
def offset(x: float, y: float, ellipse: Ellipse, axes: tuple[float, float, float]) -> float:
    """The squared distance of a point from the centre, which is 1 on the outline."""
    (xx, xy, yy), dx, dy = axes, x - ellipse.x, y - ellipse.y
    return ((yy * dx - xy * dy) ** 2 + (xx * dy - xy * dx) ** 2) * (1 / (xx * yy - xy * xy) ** 2)


@called
def poll(cells: np.ndarray, level: Any, ellipse: Ellipse, form: float) -> tuple[float, Ellipse]:
    """The share of the ellipse that votes for it, from 0 to 1, and the mean of those votes.

    form  how much a vote's aspect and angle matter: 1, or 0 for a circle
    """
    xx, xy, yy = axes = frame(ellipse)
    total, seen = 1e-9, 1e-9
    x = y = size = even = odd = 0.0
    for k in range(POINTS):
        column = ellipse.x + 0.5 + xx * ALONG[k] + xy * ACROSS[k]
        row = ellipse.y + 0.5 + xy * ALONG[k] + yy * ACROSS[k]
        if (column >= 0) & (column < level.columns) & (row >= 0) & (row < level.rows):
            trust, vote = vote_of(cells, level, int(row), int(column))
            wrong = (
                offset(vote.x, vote.y, ellipse, axes) * (1 / PLACE)
                + (vote.size - ellipse.size) ** 2 * (1 / SCALE)
                + ((vote.even - ellipse.even) ** 2 + (vote.odd - ellipse.odd) ** 2) * (form / FORM)
            )
            weight = trust * max(1 - wrong / 4, 0.0) ** 4
            total, seen = total + weight, seen + 1
            x, y, size = x + weight * vote.x, y + weight * vote.y, size + weight * vote.size
            even, odd = even + weight * vote.even, odd + weight * vote.odd
    mean = Ellipse(x / total, y / total, size / total, even / total, odd / total)
    return total / max(seen, POINTS / 2), mean
