"""Batches of synthetic and real crops, recoloured at random."""

from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np
from torch import Tensor

from energies.learned.contrast import Contrast
from mpp.learning.crops import Crop, batch
from training.scenes import Family, scene
from training.scenes.fields import SIDE, Dice
from training.sets import Sets

CROP, BATCH = 176, 10
KEPT = (
    4000  # Scenes are used a few times over, since drawing one costs as much as learning from it.
)


def batches(
    seed: list[int], families: dict[Family, float], sets: Sets, real: int, device: str
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Batches without end, each with `real` crops of `sets`."""
    cv2.setNumThreads(1)
    dice = Dice(int(np.random.SeedSequence(seed).generate_state(1)[0]))
    scenes: list[tuple[np.ndarray, np.ndarray, Contrast]] = []
    for step in count():
        for _ in range(300 if step == 0 else 1 + step % 2):
            picture, labels = scene(int(dice.rng.integers(2**62)), families)
            scenes.append((picture, labels, Contrast.of(picture[::3, ::3].reshape(-1, 3))))
        del scenes[:-KEPT]
        crops = [degraded(dice, sets.crop(dice, CROP)) for _ in range(real)]
        for k in dice.rng.integers(len(scenes), size=BATCH - real):
            picture, labels, contrast = scenes[k]
            window = tuple(
                slice(at, at + CROP) for at in dice.rng.integers(SIDE - CROP + 1, size=2)
            )
            crop = contrast.linear(picture[window]), labels[window], True
            crops.append(textured(dice, crop, sets) if dice.chance(0.25) else crop)
        yield batch(dice.rng, [recoloured(dice, crop) for crop in crops], device)


def degraded(dice: Dice, crop: Crop) -> Crop:
    """A real crop through a worse camera, and at times as a negative or in other colours."""
    image, labels, exact = crop
    if dice.chance(0.15):
        image = cv2.GaussianBlur(image, (0, 0), dice.log(0.5, 1.5))
    if dice.chance(0.4):
        bend = dice.even(-0.25, 0.25)
        image = image + bend * np.tanh(np.abs(image) / 2) * np.abs(image)
    if dice.chance(0.25):
        noise = dice.rng.standard_normal((CROP, CROP, 1), np.float32)
        image = image + noise * (dice.log(0.03, 0.4) * float(image[::4, ::4].std()))
    if dice.chance(0.15):
        image = image[..., dice.rng.permutation(3)]
    return image * (-1 if dice.chance(0.12) else 1), labels, exact


def textured(dice: Dice, crop: Crop, sets: Sets) -> Crop:
    """A synthetic crop with the grain of a real ground on its objects, on the rest, or on both."""
    image, labels, exact = crop
    grain, objects, _ = sets.crop(dice, CROP)
    if (objects > 0).mean() > 0.1:
        return crop
    grain = grain - cv2.blur(grain, (2 * int(dice.log(3, 30)) + 1,) * 2)
    grain = grain * (cv2.dilate(np.uint8(objects > 0), np.ones((7, 7))) == 0)[..., None]
    inside, outside = dice.pick({(1, 0): 1, (0, 1): 2, (1, 1): 1})
    strength = dice.log(0.1, 0.6) * image[::4, ::4].std() / (grain[::4, ::4].std() + 1e-3)
    grain = (grain * np.float32(strength)).clip(-1, 1) * np.where(labels, inside, outside)[
        ..., None
    ]
    return (image + grain).astype(np.float32), labels, exact


def recoloured(dice: Dice, crop: Crop) -> Crop:
    """Grey or tinted, and with the gain that the rest of a larger image might have set."""
    image, labels, exact = crop
    colours = np.eye(3) * dice.tint(0.2)
    if dice.chance(0.4):
        colours = np.full((3, 3), 1 / 3)
    elif dice.chance(0.1):
        colours = np.full((3, 3), 1 / 3) * dice.rng.permutation([1, dice.even(0, 1), 0])[:, None]
    gain = dice.log(*dice.pick({(0.6, 1.5): 16, (0.1, 0.6): 2, (1.5, 20): 1.5}))
    offset = dice.rng.normal(0, dice.pick({0.03: 3, 0.5: 1})) * dice.tint(0.2) * colours.sum(1)
    matrix = np.column_stack([colours * gain, offset])
    return cv2.transform(np.ascontiguousarray(image), matrix), labels, exact
