"""Labelled photographs, and random crops of them."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from energies.learned.contrast import Contrast
from mpp.learning.crops import Crop, Example
from training.scenes import RADII
from training.scenes.fields import Dice

VALIDATION = ("axons-sem", "blood-smear", "dsb-brightfield", "pebbles", "powder-sem", "tnbc")
BOXED = ("apples", "blood-smear", "coins", "counting-chamber", "pills")
LARGEST_ZOOM = 2.5


def read_example(image: Path) -> Example:
    pixels = np.asarray(Image.open(image).convert("RGB"))
    if (pixels == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    contrast = Contrast.of(pixels[::2, ::2].reshape(-1, pixels.shape[2]))
    labels = np.asarray(Image.open(image.with_suffix(".labels.png")), np.int32)
    return Example(contrast.linear(pixels), labels, image.parent.name not in BOXED)


class Sets:
    def __init__(self, folder: Path, leave_out: tuple[str, ...]) -> None:
        self.sets = {
            hints.parent.name: [
                read_example(hints.parent / row["image"])
                for row in csv.DictReader(hints.read_text().splitlines())
            ]
            for hints in sorted(folder.glob("*/hints.csv"))
            if hints.parent.name not in leave_out
        }
        # Looks matter more than numbers, so a large set gets little more than a small one.
        self.shares = {
            name: len(examples) ** 0.33 * (0.8 if name in BOXED else 1)
            for name, examples in self.sets.items()
        }

    def crop(self, dice: Dice, side: int) -> Crop:
        examples = self.sets[dice.pick(self.shares)]
        example = examples[dice.rng.integers(len(examples))]
        size = np.array(example.labels.shape[::-1])
        typical = float(np.median(example.radii)) if len(example.radii) else 10
        zoom = dice.log(*dice.pick(RADII)) / typical
        if dice.chance(0.2):  # The pyramid's finest levels see every image, whatever its objects.
            zoom = dice.log(0.7, 1.4)
        while zoom > LARGEST_ZOOM:
            zoom /= 2
        zoom = max(zoom, 0.6 * side / size.max())
        room = example.room(side, zoom)
        centre = size / 2 + dice.rng.uniform(-1, 1, 2) * room
        if len(example.radii) and dice.chance(0.4):
            centre = (
                dice.rng.choice(example.centres) + dice.rng.normal(0, side / 5 / zoom, 2)
            ).clip(size / 2 - room, size / 2 + room)
        return example.crop(dice.rng, side, zoom, centre)
