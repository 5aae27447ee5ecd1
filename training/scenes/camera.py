"""From light to 8 bits: a lens, a sensor, a caption and a file."""

import io
import string
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from training.scenes.fields import SIDE, Dice, X, Y, blur, mix, step

FONTS = sorted(
    path
    for path in Path(matplotlib.get_data_path(), "fonts", "ttf").glob("*.ttf")
    if path.stem.startswith(("DejaVu", "STIXGeneral")) and "Display" not in path.stem
)
WORDS = ("nm", "µm", "kV", "(a)", "(b)", "(c)", "(d)", "A", "B", "D", "e", "SEI", "WD", "Mag", "x")
LETTERS = string.ascii_letters + 3 * string.digits + "000....,:=()      "


def photograph(
    dice: Dice, image: np.ndarray, labels: np.ndarray, finest: float, noisiest: float
) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and the labels of what it still shows. `finest` limits the blur."""
    image = blur(image, dice.log(0.3, min(max(0.3 * finest, 0.5), 3.5)))
    if dice.chance(0.12):  # Part of the field is out of focus.
        image = mix(image, blur(image, dice.even(0.1, 0.3) * finest), step(dice.grain(120)))
    if dice.chance(0.12):
        image = image + dice.even(0.3, 1.5) * (image - blur(image, dice.log(0.8, 3)))
    span = float(np.ptp(image[::2, ::2])) + 1e-3
    seen = (
        image[labels > 0].std() + abs(image[labels > 0].mean() - np.median(image[::4, ::4]))
        if labels.any()
        else span
    )
    light = dice.grain(250)[..., None]
    image = image * np.exp(light * dice.log(0.005, 0.3)) + light * span * dice.log(0.002, 0.2)
    noise = (
        _noise(dice) * min(seen, span) * dice.log(0.006, noisiest * min(max(finest / 7, 0.35), 1.3))
    )
    if dice.chance(0.3):
        noise = noise * np.sqrt(np.abs(image - image.min()) / span + 0.05) * 1.5
    image = image + noise * dice.chance(0.96)
    tails = [dice.pick({0: 4, 0.5: 3, 20: 0.7}), dice.pick({100: 5, 99.5: 2, 95: 0.5})]
    low, high = (
        np.percentile(image[::2, ::2], tails)
        if labels.any() and (labels > 0).mean() > 0.1
        else (image.min(), image.max())
    )
    image = ((image - low) / (high - low + 1e-6)).clip(0, 1).astype("f") ** dice.log(0.7, 1.45)
    depth = dice.pick(
        {1.0: 10, 0.5: 3, 0.2: 1} | ({} if labels.any() else {dice.log(0.02, 0.1): 8})
    )
    picture = Image.fromarray((255 * (depth * image + dice.even(0, 1 - depth))).astype(np.uint8))
    for _ in range(dice.pick({0: 16, 1: 3, 3: 1})):
        labels = _caption(dice, picture, labels)
        if dice.chance(0.4):  # As in a figure that was enlarged.
            picture = picture.filter(ImageFilter.GaussianBlur(min(dice.log(0.5, 1.5), finest / 4)))
    if dice.chance(0.25 if depth > 0.1 else 0.7):
        picture.save(file := io.BytesIO(), "jpeg", quality=int(dice.even(30, 92)))
        picture = Image.open(file)
    pixels = np.array(picture)
    if dice.chance(0.06):  # Hot and dead pixels.
        pixels[*dice.rng.integers(0, SIDE, (2, int(dice.log(1, 60))))] = dice.pick({255: 3, 0: 1})
    if dice.chance(0.08):  # Outside the picture.
        angle = dice.turn() if dice.chance(0.5) else np.pi / 2 * dice.rng.integers(4)
        out = (X - SIDE / 2) * np.cos(angle) + (Y - SIDE / 2) * np.sin(angle) > dice.even(20, 95)
        median = np.median(pixels[::4, ::4], axis=(0, 1))
        pixels[out], labels = (
            median if dice.chance(0.6) else dice.pick({0: 2, 255: 1}),
            labels * ~out,
        )
    return pixels, labels


def _noise(dice: Dice) -> np.ndarray:
    channels = dice.pick({1: 3, 3: 1})
    noise = dice.rng.standard_normal((SIDE, SIDE, channels), np.float32)
    noise = blur(noise, sigma := dice.log(0.1, 1.2)).reshape(SIDE, SIDE, channels)
    if dice.chance(0.08):  # Scan lines.
        noise = noise + dice.rng.normal(0, 0.4 * noise.std(), (SIDE, 1, 1)).astype("f")
    return noise / noise.std() / (1 + sigma)


def _caption(dice: Dice, picture: Image.Image, labels: np.ndarray) -> np.ndarray:
    draw, size = ImageDraw.Draw(picture), int(dice.log(5, 50))
    font = ImageFont.truetype(FONTS[dice.rng.integers(len(FONTS))], size)
    ink, paper = ("white", "black") if dice.chance(0.55) else ("black", "white")
    ink = dice.pick({ink: 8, "red": 1, "yellow": 1})
    x, y = dice.rng.integers(-10, SIDE - 25, 2).tolist()
    number = dice.pick({"": 2, "100 ": 2, "200 ": 2, "50 ": 1, "0.8 ": 1, "3,690 ": 1, "500": 1})
    text = number + " ".join(dice.rng.choice(WORDS, dice.pick({1: 3, 4: 1})))
    if dice.chance(0.4):
        text = "".join(dice.rng.choice(list(LETTERS), int(dice.log(1, 30))))
    left, top, right, bottom = draw.textbbox((x, y), text, font)
    if dice.chance(0.35):
        box = (
            [left - 6, top - 6, right + 6, bottom + 16]
            if dice.chance(0.6)
            else [0, top - 6, SIDE, SIDE + 40]
        )
        draw.rectangle(box, paper)
        labels = labels * ~((box[0] <= X) & (box[2] >= X) & (box[1] <= Y) & (box[3] >= Y))
    draw.text(
        (x, y),
        text,
        ink,
        font,
        stroke_width=size // 20 * dice.chance(0.3),
        stroke_fill=dice.pick({ink: 2, paper: 1}),
    )
    if number:
        draw.rectangle([x, bottom + 4, x + dice.log(25, 150), bottom + 4 + dice.log(1, 7)], ink)
    return labels
