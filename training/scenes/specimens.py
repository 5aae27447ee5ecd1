"""Scenes of the laboratory. Each function gives an image in any units, and its labels."""

import numpy as np

from training.scenes.fields import (
    SIDE,
    Dice,
    bell,
    blur,
    distance_within,
    mix,
    shadows,
    shifted,
    slope,
    step,
)
from training.scenes.ground import dust, ground, threads
from training.scenes.layouts import Layout, arrange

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


def profiles(dice: Dice, radius: float) -> Scene:
    """Any form, with any profile of brightness from its rim to its core."""
    layout = arrange(dice, radius)
    cover, dome = layout.cover, layout.dome
    rim = bell(layout.inward / np.maximum(layout.width * dice.log(0.08, 0.4), 0.8))
    look = dice.pick(
        {"flat": 6, "dome": 3, "rim": 2, "bubble": 1.5, "dimple": 1, "core": 0.7, "texture": 0.8}
    )
    inner = contents(dice, layout)
    if look == "flat":
        value = 1 - dice.even(0, 0.65) * rim
    elif look == "dome":
        value = 0.15 + (layout.thickness if dice.chance(0.5) else dome) ** dice.even(0.5, 2)
    elif look == "rim":
        value = rim + dice.even(-0.4, 1)
    elif look == "bubble":
        value = 1 - dice.even(0.5, 1.8) * dome ** dice.log(2, 40)
    elif look == "dimple":
        value = 1 - dice.even(0.2, 0.8) * bell(layout.depth / dice.even(0.3, 0.6)) - 0.3 * rim
    elif look == "core":
        value = 1 + dice.even(0.3, 1.5) * step((dice.even(0.3, 0.6) - layout.depth) * 8) - 0.4 * rim
    else:
        value, inner = dice.even(-0.2, 0.3) - 0.2 * rim, dice.texture(1, max(radius / 5, 1.5)) / 2
    if dice.chance(0.2):  # Lit from one side.
        value = value + dice.even(0.1, 0.5) * np.tanh(slope(blur(dome, 0.8) * radius, dice.turn()))
    paint = colours(dice, layout, dice.pick({0: 2, 0.4: 2, 1.1: 1}), 0.7)
    if dice.chance(0.07):  # Both polarities.
        paint = paint * dice.rng.choice(np.float32([-1, 1]), (len(layout), 1))[layout.owner]
    image = ground(dice, 0.1 if look == "texture" else 0.25)
    image = image * (1 - dice.pick({0: 1, 0.6: 1, 0.95: 1}) * cover)[..., None]
    if dice.chance(0.25):  # A halo, or haze from other planes.
        halo = blur(cover, radius * dice.log(0.15, 1.2)) * dice.even(-0.7, 0.6)
        image += (halo * (1 - cover))[..., None] * paint.mean((0, 1))
    image += ((value + inner) * cover)[..., None] * paint
    return image * dice.sign(), layout.labels


def lit(dice: Dice, radius: float) -> Scene:
    """Solid things under a lamp: stones, seeds, fruit, pills, colonies."""
    layout = arrange(dice, radius)
    cover, light = layout.cover, dice.turn()
    height = layout.dome ** dice.log(0.25, 1.3) * layout.width * dice.log(0.25, 1)
    relief = dice.fractal(1.2, radius * dice.log(0.2, 1.5))
    height = height + relief * np.where(
        cover > 0.5, dice.log(0.005, 0.06) * radius, dice.log(0.01, 0.7)
    ).astype("f")
    height = blur(height, 0.6)
    along, across = slope(height, light), slope(height, light + np.pi / 2)
    elevation = dice.even(0.5, 1.5)
    facing = (float(np.sin(elevation)) - float(np.cos(elevation)) * along) / np.sqrt(
        1 + along**2 + across**2
    )
    if layout.heaped:
        height = height + layout.owner * cover * np.float32(radius / len(layout))
    shade = blur(shadows(height, light, float(np.tan(elevation)), 2 * radius), dice.log(0.5, 3))
    crevices = ((blur(height, radius * 0.35) - height) / radius * dice.log(0.5, 6)).clip(0, 0.8)
    ambient = dice.even(0.15, 0.9)
    base = dice.tint(0.4) * dice.log(0.15, 1.6)
    albedo = colours(dice, layout, dice.pick({0.1: 1, 0.4: 2, 0.9: 1}), 0.5)
    albedo = (
        albedo * (base if dice.chance(0.3) else 1) * np.exp(contents(dice, layout, 0.3))[..., None]
    )
    albedo = mix(base * np.exp(ground(dice, 0.45)), albedo, cover)
    image = (
        albedo
        * ((ambient + (1 - ambient) * facing.clip(0) * (1 - shade)) * (1 - crevices))[..., None]
    )
    if dice.chance(0.4):
        gloss = bell(np.hypot(along + dice.even(0.1, 0.6), across) / dice.log(0.08, 0.5))
        image += (gloss * cover * dice.log(0.2, 1.5))[..., None]
    return image.clip(0) ** 0.6, layout.labels


def scanned(dice: Dice, radius: float) -> Scene:
    """Particles in a scanning electron microscope, where slopes and edges glow."""
    layout = arrange(
        dice,
        radius,
        packing=dice.pick({"apart": 1, "clumps": 2, "packed": 1, "heap": 4, "lattice": 0.5}),
    )
    cover = layout.cover
    height = layout.dome ** dice.log(0.3, 1) * layout.width
    rough = dice.fractal(1, radius * dice.log(0.1, 0.6)) * radius * dice.log(0.003, 0.06)
    if dice.chance(0.35):  # Satellites, which belong to their particle.
        small = arrange(dice, max(radius * dice.even(0.1, 0.25), 1), "circle", "apart")
        rough = rough + small.dome * small.width * (dice.grain(radius) > 0.3)
    height = blur(height + rough * cover * dice.each(len(layout), 0.6)[layout.owner, 0], 0.5)
    facing = slope(height, light := dice.turn())
    steep = np.hypot(facing, slope(height, light + np.pi / 2))
    value = 1 + dice.even(-0.35, 1.2) * np.tanh(steep / 2) + dice.even(0, 0.6) * np.tanh(facing)
    value = value * colours(dice, layout, 0, 0.3)[..., 0] * (1 + contents(dice, layout, 0.15))
    if layout.heaped:  # What lies deeper is darker.
        level = layout.owner * cover / np.float32(len(layout))
        value *= 1 - dice.even(0, 0.7) * (1 - level)
        value *= 1 - ((blur(level, radius * 0.25) - level) * dice.log(0.5, 6)).clip(0, 0.7)
    under = dice.even(0, 0.9) + ground(dice, 0.2)[..., 0] * 0.6
    under = under * (
        1 - dice.even(0, 0.6) * shifted(blur(cover, radius * 0.3), radius * 0.3, light)
    )
    return np.repeat((under + (value - under) * cover)[..., None], 3, 2), layout.labels


def transmitted(dice: Dice, radius: float) -> Scene:
    """Particles or cells that absorb, and that show through each other."""
    layout = arrange(dice, radius)
    layers = np.tanh(layout.thickness * dice.log(0.7, 8)) + layout.thickness * dice.even(0, 0.6)
    if not layout.heaped:
        layers = layout.dome ** dice.log(0.15, 1.2)
    if dice.chance(0.3):  # Hollow, or thin in the middle.
        layers = layers * (1 - dice.even(0.2, 0.75) * bell(layout.depth / dice.even(0.3, 0.75)))
    density = (layers * (1 + contents(dice, layout, 0.25)))[..., None] * colours(
        dice, layout, dice.pick({0: 1, 0.7: 1}), 0.5
    )
    image = np.exp(-dice.log(0.2, 2.5) * (density + ground(dice, 0.2) * 0.6))
    if dice.chance(0.5):  # The fringe of a defocus.
        width = dice.log(0.7, max(radius / 5, 1))
        image = image + dice.even(0.3, 2.5) * (blur(image, width) - blur(image, 2 * width))
    return image, layout.labels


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
    blue = np.float32([0.65, 0.72, 0.28]) * dice.tint(0.25)
    pink = (
        np.float32([0.12, 0.95, 0.3]) * dice.tint(0.5)
        if dice.chance(0.6)
        else blue * dice.tint(0.4)
    )
    dye = np.tile(blue, (len(layout), 1))
    if dice.chance(0.25):  # Some are brown.
        dye[dice.rng.random(len(dye)) < dice.even(0.1, 0.9)] = np.float32([0.45, 0.8, 1.1])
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


def spots(dice: Dice, radius: float) -> Scene:
    """Foci, stars and plaques, which have no edge: the outline is at about a third of the peak."""
    layout = arrange(
        dice,
        radius := min(radius, dice.log(2.2, 9)),
        "circle",
        dice.pick({"apart": 3, "clumps": 1}),
    )
    peaks = blur(
        layout.thickness**2 * dice.each(len(layout), dice.log(0.1, 0.6))[layout.owner, 0],
        0.4 * radius,
    )
    image = ground(dice, 0.08) * 0.5 + peaks[..., None] * dice.tint(0.6)
    return image * dice.pick({1: 3, -1: 1}), layout.labels


def blank(dice: Dice, radius: float) -> Scene:
    """No object: noise of any grain, photon counts, or only clutter."""
    kind = dice.pick({"smooth": 3, "photons": 1, "clutter": 3, "flat": 2})
    if kind == "clutter":
        image = ground(dice)
    elif kind == "photons":
        image = dice.rng.poisson(dice.log(0.002, 2), (SIDE, SIDE, 1)).astype("f")
    else:
        noise = dice.grain(1) if kind == "flat" else blur(dice.grain(1), dice.log(0.6, 10))
        image = noise[..., None] / noise.std()
        if dice.chance(0.4):  # A few grey levels.
            image = np.rint(
                image * dice.log(0.25, 2) + dice.grain(200)[..., None] * dice.log(0.05, 3)
            )
    return image * np.ones(3, np.float32), np.zeros((SIDE, SIDE), np.int16)
