"""The colours and the contents of objects."""

import numpy as np

from training.scenes.fields import (
    Dice,
    step,
)
from training.scenes.layouts import Layout

Scene = tuple[np.ndarray, np.ndarray]


def colours(dice: Dice, layout: Layout, vivid: float, uneven: float) -> np.ndarray:
    """A colour about white for each object, at each of its pixels."""
    table = dice.each(len(layout), dice.log(0.03, uneven)) * dice.tint(vivid)
    table = table * dice.each(
        len(layout), dice.pick({0.02: 5, 0.1: 3, 0.45: 1.5}) * min(vivid * 3, 1), 3
    )
    table[0] = table.mean(0)
    return table[layout.owner]


def contents(dice: Dice, layout: Layout, strongest: float = 0.35) -> np.ndarray:
    """Granules, nucleoli and vacuoles, about 0."""
    radius = layout.radius
    field = dice.texture(max(radius / 25, 1), radius * dice.log(0.12, 0.8)) * dice.log(
        0.01, strongest
    )
    if dice.chance(0.3):
        spots = step((dice.grain(max(radius * dice.even(0.15, 0.45), 1.2)) - dice.even(1, 1.8)) * 3)
        field = field + dice.even(-0.8, 0.9) * spots * layout.dome**2
    if dice.chance(0.3):  # Each object has its own piece.
        field = np.where(layout.owner % 2, field, field.T[::-1])
    return field
