"""Scenes of particles, grains and spots. Each gives an image in any units, and its labels."""

import numpy as np

from training.scenes.fields import (
    SIDE,
    Dice,
    X,
    Y,
    bell,
    blur,
    mix,
    shadows,
    shifted,
    slope,
    step,
)
from training.scenes.ground import ground
from training.scenes.layouts import arrange
from training.scenes.paints import Scene, colours, contents


def profiles(dice: Dice, radius: float) -> Scene:
    """Any form, with any profile of brightness from its rim to its core."""
    layout = arrange(dice, radius)
    cover, dome = layout.cover, layout.dome
    rim = bell(layout.inward / np.maximum(layout.width * dice.log(0.08, 0.4), 0.8))
    look = dice.pick(
        {"flat": 6, "dome": 3, "rim": 2, "bubble": 1.5, "dimple": 1, "core": 0.7, "texture": 0.8}
    )
    inner = contents(dice, layout)
    if dice.chance(0.1):  # Engraved or patterned, well within the outline.
        pattern = dice.texture(1.2, radius * dice.log(0.2, 0.7)).clip(-2, 2) * dice.even(0.15, 0.4)
        inner = pattern * step((dice.even(0.7, 1.1) - layout.depth) * 5)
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
    if look != "texture" and dice.chance(0.15):  # As clean as a drawing.
        image, inner = 0 * image, 0 * inner
    image = image * (1 - dice.pick({0: 1, 0.6: 1, 0.95: 1}) * cover)[..., None]
    if dice.chance(0.25):  # A halo, or haze from other planes.
        halo = blur(cover, radius * dice.log(0.15, 1.2)) * dice.even(-0.7, 0.6)
        image += (halo * (1 - cover))[..., None] * paint.mean((0, 1))
    image += ((value + inner) * cover)[..., None] * paint
    return image * dice.sign(), layout.labels


def plain(dice: Dice, radius: float) -> Scene:
    """Even figures on an even ground, as in a mask, a drawing or a test chart."""
    form = dice.pick({"circle": 2, "ellipse": 2, "box": 4, "facets": 1, "rod": 3, "lumpy": 0.5})
    hiding = form == "circle" and dice.chance(0.5)
    packing = "few" if hiding else dice.pick({"scattered": 5, "clumps": 1})
    layout = arrange(dice, radius, form, packing, aspect=dice.log(2, 6) * (form == "rod"))
    tones = dice.each(len(layout), dice.pick({0.25: 1, 0.0: 0.3 if hiding else 2}))[layout.owner]
    rim = dice.even(-0.3, 0.7) * layout.depth.clip(0, 1) ** dice.log(2, 8) * hiding
    image = ((1 + rim) * layout.cover)[..., None] * tones * dice.tint(dice.pick({0: 3, 0.8: 1}))
    return image * dice.pick({1: 2, -1: 1}), layout.labels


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


def rubble(dice: Dice, radius: float) -> Scene:
    """Stones, nuts or grains of many sizes and of the ground's own colours, half sunk in grit."""
    form = dice.pick({"lumpy": 3, "ellipse": 3, "facets": 1})
    packing = dice.pick({"clumps": 2, "packed": 2, "heap": 3})
    layout = arrange(dice, radius, form, packing, spread=dice.even(0.15, 0.9))
    cover, light = layout.cover, dice.turn()
    grit = dice.fractal(1, dice.log(1.5, 6))
    height = layout.dome ** dice.log(0.3, 1) * layout.width * dice.log(0.2, 0.8)
    height += cover * dice.fractal(2, 2 * radius) * layout.width * dice.log(0.01, 0.08)
    height += layout.heaped * layout.owner * cover * np.float32(0.7 * radius / len(layout))
    height = blur(height + (1 - cover) * grit * dice.log(0.1, 0.8), 0.6)
    shade = blur(shadows(height, light, dice.log(0.7, 4), radius), dice.log(0.7, 2.5))
    crevices = np.tanh((blur(height, dice.log(1.5, 4)) - height).clip(0) * dice.log(0.1, 1))
    tones = dice.each(len(layout), dice.log(0.08, 0.4)) * dice.each(
        len(layout), dice.log(0.01, 0.12), 3
    )
    stones = (tones * dice.tint(0.12))[layout.owner] * np.exp(contents(dice, layout, 0.15))[
        ..., None
    ]
    soil = np.exp(grit * dice.log(0.04, 0.3) + dice.fractal(6, 80) * dice.log(0.02, 0.2))
    albedo = mix(soil[..., None] * dice.tint(0.15) * dice.log(0.5, 1.2), stones, cover)
    lighting = 1 - dice.even(0.05, 0.4) * np.tanh(slope(height, light))
    lighting *= (1 - dice.even(0.1, 0.7) * shade) * (1 - dice.even(0.2, 0.8) * crevices)
    return albedo * lighting[..., None] * dice.tint(0.25), layout.labels


def scanned(dice: Dice, radius: float) -> Scene:
    """Particles in a scanning electron microscope, where slopes and edges glow."""
    layout = arrange(
        dice,
        radius,
        packing=dice.pick({"apart": 1, "clumps": 2, "packed": 1, "heap": 4, "few": 1}),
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
    if dice.chance(0.25):  # Light that falls off.
        far = np.hypot(X - SIDE / 2, Y - SIDE / 2)[..., None] / dice.log(45, 200)
        image = image + bell(far) * float(image.std()) * dice.log(2, 60)
    return image * np.ones(3, np.float32), np.zeros((SIDE, SIDE), np.int16)
