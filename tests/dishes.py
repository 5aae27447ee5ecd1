"""Colonies on a dish with pen marks: a look with false objects to correct."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def dish(seed, side=640, colonies=60, marks=9):
    """An RGB picture, the colonies' centres (x, y), and those of the dots of a pen."""
    generator, spots = np.random.default_rng(seed), np.empty((0, 2))
    while len(spots) < colonies + marks:
        spot = generator.uniform(0, side, 2)
        if np.hypot(*(spot - side / 2)) < 0.42 * side and (np.hypot(*(spots - spot).T) > 27).all():
            spots = np.vstack([spots, spot])
    fine = 3
    picture = Image.new("RGB", (fine * side,) * 2, (24, 24, 28))
    pen = ImageDraw.Draw(picture)

    def disc(centre, radius, **look):
        pen.ellipse([*(fine * (centre + 0.5 - radius)), *(fine * (centre + 0.5 + radius))], **look)

    disc(np.full(2, side / 2), 0.48 * side, fill=(122, 48, 42), outline=(160, 140, 135), width=12)
    for centre in spots[:colonies]:
        strength = generator.choice([1, 0.75, 0.5, 0.1], p=[0.5, 0.25, 0.13, 0.12])
        colour = np.add((122, 48, 42), strength * np.array([110, 165, 140])).astype(int)
        disc(centre, generator.uniform(7, 12), fill=tuple(colour))
    for centre in spots[colonies:]:
        disc(centre, generator.uniform(7, 10), fill=(28, 30, 84))
    smooth = picture.filter(ImageFilter.GaussianBlur(fine)).reduce(fine)
    light = np.linspace(0.88, 1.08, side)[None, :, None]
    pixels = np.asarray(smooth) * light + generator.normal(0, 4, (side, side, 3))
    return pixels.clip(0, 255).astype(np.uint8), spots[:colonies], spots[colonies:]
