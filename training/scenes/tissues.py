"""Scenes of cells and tissues."""

import numpy as np

from training.scenes.fields import (
    SIDE,
    Dice,
    bell,
    blur,
    distance_within,
    mix,
    slope,
    step,
)
from training.scenes.ground import dust, ground, threads
from training.scenes.layouts import Layout, arrange
from training.scenes.paints import Scene, colours, contents

BROWN = np.float32([0.45, 0.8, 1.1])


def unstained(dice: Dice, radius: float) -> Scene:
    """Cells that only delay light: phase contrast, interference contrast and defocus."""
    form = dice.pick({"circle": 1, "ellipse": 3, "lumpy": 3, "rod": 3, "star": 2})
    packing = dice.pick({"apart": 2, "clumps": 4, "packed": 3})
    layout = arrange(
        dice, radius, form, packing, 1.25 if packing == "packed" and dice.chance(0.4) else 1
    )
    delay = (
        layout.dome ** dice.log(0.4, 2)
        * dice.each(len(layout), dice.log(0.05, 0.5))[layout.owner, 0]
    )
    delay = delay * (1 + contents(dice, layout, 0.25)) + ground(dice, 0.08)[..., 0] * 0.5
    width = float(np.median(layout.rows[:, 3]))
    optics = dice.pick({"phase": 4, "interference": 2, "defocus": 4})
    if optics == "phase":
        value = blur(delay, width * dice.log(0.25, 1.3)) * dice.even(0.7, 1.4) - delay
        value += dice.even(0, 1.2) * dice.chance(0.4) * (delay - 0.7).clip(0)
    elif optics == "interference":
        value = slope(blur(delay, 0.7), dice.turn()) * width - dice.even(0, 0.4) * delay
    else:
        sigma = max(width * dice.log(0.05, 0.25), 0.6)
        value = dice.sign() * (blur(delay, sigma) - blur(delay, 1.7 * sigma)) * 5
        value -= dice.even(0, 1) * bell(layout.inward / (1.5 * sigma)) * layout.cover
        value -= dice.even(0, 0.4) * delay
    return value[..., None] * dice.tint(0.15), layout.labels


def walls(dice: Dice, radius: float) -> Scene:
    """A frame filled with cells, grains, fibres or bubbles, which show by their walls."""
    form = dice.pick({"circle": 2, "ellipse": 3, "lumpy": 2, "box": 0.5})
    layout = arrange(
        dice,
        radius,
        form,
        dice.pick({"packed": 5, "lattice": 1}),
        dice.pick({1.15: 1, 1.4: 2, 2.2: 3}),
    )
    thick = radius * dice.log(0.03, 0.3)
    inward = layout.inward * (layout.labels > 0) - thick * (1 + 0.25 * dice.grain(2 * radius))
    lumen = step(inward + 0.3) if thick > 1 else (layout.labels > 0) * np.float32(1)
    if thick > 1 and dice.chance(0.7):  # Rounded corners.
        sigma = min(radius * dice.even(0.08, 0.25), 1.5 * thick)
        lumen = np.minimum(step((blur(lumen, sigma) - 0.6) * 2.5 * sigma), lumen)
    wall = (
        1 - lumen if thick > 1 else np.maximum(bell(layout.inward / dice.even(0.7, 1.6)), 1 - lumen)
    )
    wall = wall * (1 + dice.log(0.03, 0.4) * dice.fractal(2, 2 * radius)).clip(0.1)
    tones = (
        dice.each(len(layout), dice.log(0.02, 0.3))
        * dice.each(len(layout), dice.pick({0.005: 3, 0.2: 1}), 3)
        - 1
    )
    inside = tones[layout.owner] + contents(dice, layout, 0.22)[..., None] * dice.tint(0.3)
    if dice.chance(0.25):  # A nucleus in each.
        inside = inside + step((dice.even(0.3, 0.55) - layout.depth) * 6)[..., None] * dice.tint(
            1
        ) * dice.even(-0.6, 0.6)
    if dice.chance(0.3):
        inside = (
            inside
            + (bell(inward.clip(0) / (radius * dice.even(0.2, 0.6))) * dice.even(0, 0.6))[..., None]
        )
    strength = dice.log(0.15, 0.5) if tones.std() > 0.15 and dice.chance(0.6) else 1
    image = inside * lumen[..., None] + wall[..., None] * dice.tint(0.6) * strength
    return (image + ground(dice, 0.12) * 0.5) * dice.sign(), layout.owner * (lumen > 0.5)


def sheathed(dice: Dice, radius: float) -> Scene:
    """Irregular cores, each in a thick wall of its own: vessels, tubules, nerve fibres."""
    share = dice.even(0.5, 0.8)
    layout = arrange(
        dice,
        radius / share,
        dice.pick({"lumpy": 4, "ellipse": 1}),
        dice.pick({"packed": 4, "clumps": 1}),
        dice.even(1.01, 1.2),
    )
    edge = layout.inward - layout.width * (1 - share) * dice.each(len(layout), 0.2)[layout.owner, 0]
    core = step(np.minimum(edge, (share * 1.15 - layout.depth) * layout.width)) * layout.cover
    core = step((blur(core, radius * 0.12) - 0.5) * max(radius * 0.3, 1)) * (layout.inward > 1)
    sheath = (1 - dice.even(0.1, 0.8) * bell(layout.inward / dice.log(0.8, 2.5))) * colours(
        dice, layout, 0, 0.3
    )[..., 0]
    sheath *= 1 + dice.log(0.03, 0.25) * dice.fractal(1.5, radius)
    between = dice.even(0, 0.7) + dice.texture(1.5, radius) * dice.log(0.05, 0.3)
    value = between + (sheath - between) * layout.cover
    value += (dice.even(-0.1, 0.45) + contents(dice, layout, 0.2) - value) * core
    return value[..., None] * dice.tint(0.3) * dice.pick({1: 2, -1: 1}), layout.owner * (core > 0.5)


def stained(dice: Dice, radius: float) -> Scene:
    """Nuclei among fibres or in their cells, in absorbing or in fluorescent stains."""
    layout = arrange(
        dice,
        radius,
        dice.pick({"ellipse": 3, "lumpy": 3}),
        dice.pick({"apart": 4, "clumps": 3, "packed": 0.5}),
    )
    cover = layout.cover
    rim = bell(layout.inward / max(radius * dice.even(0.1, 0.25), 0.8))
    hollow = (dice.even(0, 0.65) * dice.each(len(layout), 0.5)[layout.owner, 0]).clip(0, 0.85)
    nuclei = (1 - hollow * (1 - rim) + contents(dice, layout, 0.3)).clip(0.05) * cover
    nuclei = nuclei * dice.each(len(layout), dice.log(0.1, 0.45))[layout.owner, 0]
    if dice.chance(0.6):
        fibres = (dice.fibres if dice.chance(0.7) else dice.fractal)(1.2, radius * dice.log(0.5, 3))
        tissue = (1 + fibres * dice.even(0.1, 0.45) + 0.25 * dice.grain(6 * radius)).clip(0)
        gaps = dice.warped(dice.grain(radius * dice.log(0.8, 5), dice.log(1, 5)), 20, 4)
        tissue *= np.maximum(step((dice.even(0.3, 2.5) - gaps) * dice.log(1.5, 6)), cover)
    else:
        tissue = _cytoplasm(dice, layout)
    if dice.chance(0.5):  # Granular, and as dark as a pale nucleus.
        tissue = tissue * (1 + dice.log(0.08, 0.35) * dice.fractal(1.2, max(radius / 2, 2))).clip(0)
        nuclei = nuclei * dice.even(0.5, 1)
    blue = np.float32([0.65, 0.72, 0.28]) * dice.tint(0.25)
    pink = (
        np.float32([0.12, 0.95, 0.3]) * dice.tint(0.5)
        if dice.chance(0.6)
        else blue * dice.tint(0.4)
    )
    dye = np.tile(blue, (len(layout), 1))
    if dice.chance(0.3):  # Some are brown.
        brown = dice.rng.random(len(dye)) < dice.even(0.1, 0.9)
        dye[brown] = BROWN * dice.log(1, 2.5)
    elif dice.chance(0.3):  # The cells are brown, and their nuclei pale.
        marked = step(dice.grain(12 * radius) * 4 + dice.even(-1, 5))
        pink = mix(0.4 * blue, BROWN * dice.tint(0.15) * dice.log(1, 2.5), marked)
        tissue = tissue * (1 - dice.even(0.5, 1) * blur(cover, dice.log(0.5, 0.2 * radius + 0.6)))
        nuclei = nuclei * dice.even(0.4, 1)
    tissue = tissue * (1 - dice.even(0, 0.6) * cover) + dust(dice) * dice.log(0.03, 0.6)
    tissue = tissue + threads(dice) * dice.even(0, 0.7) * dice.chance(0.3)
    density = nuclei[..., None] * dye[layout.owner] + tissue[..., None] * pink * dice.log(0.15, 0.8)
    if dice.chance(0.22):
        return density[..., dice.rng.permutation(3)], layout.labels
    return np.exp(-density * dice.log(0.4, 2)), layout.labels


def _cytoplasm(dice: Dice, layout: Layout) -> np.ndarray:
    """A sheet about each nucleus: ragged, folded, and thicker where two overlap."""
    total, reach = np.zeros((SIDE, SIDE), np.float32), layout.radius * dice.log(0.6, 4)
    for part in range(3):
        seeds = (layout.labels > 0) & (layout.labels % 3 == part)
        far = distance_within(~seeds) + reach * 0.3 * dice.fractal(reach / 3, 1.5 * reach)
        total += step((reach - far) / dice.log(1, 4)) * dice.even(0.4, 0.8) * seeds.any()
    return np.minimum(total, 1.3) * (1 + dice.log(0.05, 0.3) * dice.texture(1.5, reach))
