"""Scenes from the air and from orbit: craters, crowns, tanks and vehicles."""

import cv2
import numba
import numpy as np

from training.scenes.fields import SIDE, Dice, X, Y, bell, blur, mix, shadows, shifted, slope, step
from training.scenes.ground import ground, patches, scratches
from training.scenes.layouts import arrange
from training.scenes.paints import Scene, colours


def craters(dice: Dice, radius: float) -> Scene:
    """Fresh and worn bowls of all sizes, small within large, under any sun."""
    count, least = int(dice.log(300, 5000)), dice.even(0.7, 0.95)
    radii = least * dice.rng.random(count) ** (-1 / dice.even(1.8, 2.3))
    typical = int(min(dice.log(0.02, 0.25) * SIDE**2 / (np.pi * radius**2), 150)) + 1
    radii = -np.sort(-np.append(radii, radius * dice.each(typical, 0.4)).clip(0, 90))
    fresh = dice.rng.beta(dice.even(1, 2), dice.even(1, 2.5), len(radii))
    rows = np.column_stack([dice.rng.uniform(-8, SIDE + 8, (len(radii), 2)), radii, fresh])
    rough = dice.log(0.005, 0.035)
    height = sum(
        dice.grain(size) * size * rough * dice.log(0.6, 1.5) for size in (1, 2, 4, 9, 20, 60)
    )
    x, y = (axis + dice.grain(14) * dice.even(0.1, 0.7) for axis in (X, Y))
    labels, rays = _dig(height, rows, x, y, dice.chance(0.15))
    if dice.chance(0.2):  # Boulders, which are lit the other way round.
        stones = arrange(dice, dice.log(1, 2.5), "lumpy", "apart")
        height += stones.dome * stones.width * dice.even(0.3, 1) * (dice.grain(60) > 0.3)
    light, elevation = dice.turn(), dice.log(0.05, 1)
    along, across = slope(height, light), slope(height, light + np.pi / 2)
    sin, cos = float(np.sin(elevation)), float(np.cos(elevation))
    facing = ((sin - cos * along) / np.sqrt(1 + along**2 + across**2)).clip(0)
    facing *= 1 - (6 * shadows(height, light, sin / cos, 50)).clip(0, 1)
    albedo = 1 + dice.log(0.003, 0.04) * dice.fractal(2, 60) + dice.even(0, 0.15) * rays
    value = albedo * (facing / (1 + dice.even(0, 1) * facing) + 0.05 * sin)
    if dice.chance(0.6):  # Stretched for the eye.
        value = value.clip(*np.quantile(value, [dice.log(0.002, 0.1), 1 - dice.log(0.002, 0.08)]))
    return value[..., None] / value.mean() * dice.tint(dice.pick({0: 4, 0.1: 1})), labels


@numba.njit(cache=True, fastmath=True)
def _dig(
    height: np.ndarray, rows: np.ndarray, xs: np.ndarray, ys: np.ndarray, crisp: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the bright ejecta of craters, which are dug into `height`.

    A `crisp` crater ends at its crest. A rounded rim is part of the crater, as people draw it.
    """
    labels, rays = np.zeros((SIDE, SIDE), np.int16), np.zeros((SIDE, SIDE), np.float32)
    outline = 1.0 if crisp else 1.14
    for k, (x, y, radius, fresh) in enumerate(rows):
        deep, steep = 0.07 + 0.33 * fresh**1.5, 1.5 + 1.5 * fresh  # Wear leaves a cone.
        for i in range(max(int(y - 2.2 * radius), 0), min(int(y + 2.2 * radius) + 1, SIDE)):
            for j in range(max(int(x - 2.2 * radius), 0), min(int(x + 2.2 * radius) + 1, SIDE)):
                r = np.hypot(xs[i, j] - x, ys[i, j] - y) / radius
                bowl = max(1 - r**steep, 0) ** 2
                rim = (0.04 + 0.16 * fresh) * np.exp(-(((r - 0.95) / (0.45 - 0.2 * fresh)) ** 2))
                profile = (r * r - 0.8 if r < 1 else 0.22 / r**3 - 0.02) if crisp else rim - bowl
                height[i, j] += deep * radius * profile
                rays[i, j] += fresh**4 * max(1 - r / 2.2, 0) * 3
                if r < outline and radius * outline > 2.4:
                    labels[i, j] = k + 1
    return labels, rays


def land(dice: Dice) -> np.ndarray:
    """Soil, grass and roads."""
    soil = np.float32([1, 0.9, 0.72]) * dice.tint(0.12) * dice.log(0.3, 1.3)
    grass = np.float32([0.55, 0.7, 0.35]) * dice.tint(0.2) * dice.log(0.4, 1.2)
    image = mix(soil, grass, step(dice.fractal(3, 80) * dice.log(0.3, 3) + dice.even(-1.5, 1.5)))
    if dice.chance(0.3):
        image = mix(image, dice.even(0.3, 1.2), blur(scratches(dice), 1))
    return image * np.exp(
        ground(dice, 0.25) * 0.7 + dice.grain(1.5)[..., None] * dice.log(0.02, 0.2)
    )


def crowns(dice: Dice, radius: float) -> Scene:
    """Broad crowns, conifers and palms, with their shadows."""
    kind = dice.pick({"broad": 3, "conifer": 2, "palm": 2})
    packing = dice.pick(
        {"apart": 2, "clumps": 3, "packed": 2, "lattice": 4 if kind == "palm" else 1}
    )
    layout = arrange(
        dice, radius, "lumpy" if kind != "palm" else "circle", packing, 1.01, dice.even(1, 1.25)
    )
    u, v = layout.local
    leaves = dice.fractal(1.1, radius * dice.even(0.2, 0.5))
    cover = layout.cover * step(layout.inward / (radius * 0.12) + leaves * 0.5)
    height = (layout.dome if kind == "broad" else layout.inward / layout.width) * layout.width
    height = height * dice.even(0.6, 2.2) + leaves * radius * dice.log(0.02, 0.12)
    if kind != "broad":
        turn = np.arctan2(v, u) + layout.owner + 0.1 * dice.grain(radius / 2)
        fronds = np.cos(int(dice.even(7, 16)) * turn) * layout.depth.clip(0, 1)
        strength = 1 if kind == "palm" else 0.3
        height = height * (1 - 0.5 * strength) + fronds * radius * 0.15 * strength
        cover = cover * step((fronds * strength + 2.2 * (1.15 - layout.depth) - 0.3) * 2)
        leaves = leaves * 0.6 + fronds * 1.5 * strength
    height = blur((height + radius * dice.even(0.1, 1)) * cover, 0.6)
    light, rise = dice.turn(), dice.log(0.7, 3)
    shade = blur(shadows(height, light, rise, 4 * radius), 0.7)
    green = np.float32([0.5, 0.7, 0.35]) * dice.log(0.4, 1.5) * colours(dice, layout, 0.25, 0.25)
    green = (
        green
        * (
            np.exp(leaves * dice.log(0.05, 0.3)) * (1 - 0.45 * np.tanh(slope(height, light) / rise))
        )[..., None]
    )
    crevices = ((blur(height, radius * 0.4) - height) / radius * dice.log(0.5, 4)).clip(0, 0.7)
    image = mix(land(dice), green, cover) * (1 - crevices)[..., None]
    return mix(
        image, image * np.float32([0.2, 0.24, 0.33]), shade * dice.even(0.4, 1)
    ) ** 0.7, layout.labels


def built(dice: Dice, radius: float) -> Scene:
    """Tanks, huts, boats and parked vehicles."""
    form = dice.pick({"circle": 2, "box": 3})
    layout = arrange(
        dice,
        radius,
        form,
        dice.pick({"apart": 1, "lattice": 2}),
        1,
        dice.even(1.6, 3) * (form == "box"),
    )
    (u, v), cover, light = layout.local, layout.cover, dice.turn()
    paint = colours(dice, layout, 0.35, 1.2 if form == "box" else 0.4) * dice.log(0.7, 1.8)
    if form == "circle":
        value = 1 + dice.even(0, 0.25) * np.tanh(slope(blur(layout.inward, 0.7), light))
        value += dice.even(-0.4, 0.4) * bell(layout.inward / dice.log(0.8, 2))
        sunk = (dice.rng.random(len(layout)) < dice.even(-0.5, 1))[layout.owner]
        value *= 1 - 0.7 * sunk * (1 - shifted(cover, -radius * dice.even(0.1, 0.5), light)) * (
            layout.inward > 1
        )
    elif dice.chance(0.75):
        glass = (
            bell((u - 0.35) / 0.15)
            + bell((u + 0.6) / 0.11)
            + 0.6 * bell((abs(v) - 0.8) / 0.15) * (abs(u + 0.1) < 0.5)
        )
        paint, value = mix(paint, 0.2, (glass * (abs(v) < 0.88)).clip(0, 1)), 1 - 0.25 * v**4
    else:
        value = 1 + dice.even(0.05, 0.35) * np.sign(v)
    paint = paint * (value * np.exp(dice.texture(1, radius) * dice.log(0.01, 0.12)))[..., None]
    paved = dice.log(0.3, 1.1) * np.exp(ground(dice, 0.15) * 0.6)
    image = mix(paved, land(dice), patches(dice) * dice.even(0, 1))
    if dice.chance(0.5):  # Bays and bunds.
        lines = cv2.Laplacian(step((layout.outward - radius * dice.even(0.2, 0.6)) / 2), cv2.CV_32F)
        image = (
            image + (np.abs(lines) * dice.even(-0.2, 0.4) * (dice.grain(2 * radius) > 0))[..., None]
        )
    shade = shadows(cover * radius * dice.log(0.2, 1.2), light, 1, 1.3 * radius)
    image = image * (1 - blur(shade, 0.6) * dice.even(0.3, 0.8))[..., None]
    return mix(image, paint, cover).clip(0) ** 0.7, layout.labels
