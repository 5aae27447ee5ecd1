"""What is not an object: grounds, fibres, grids, vessels' edges, pen marks and dust."""

import cv2
import numpy as np

from training.scenes.fields import SIDE, Dice, X, Y, bell, blur, step


def ground(dice: Dice, roughest: float = 0.3) -> np.ndarray:
    """Colours about 0, for objects of contrast 1."""
    image = np.zeros((SIDE, SIDE, 3), np.float32)
    for _ in range(dice.pick({0: 1, 1: 3, 2: 3})):
        field = dice.texture(dice.log(1, 4), dice.log(3, 120)) * dice.log(0.008, roughest)
        image += field[..., None] * dice.tint(0.5)
    for _ in range(dice.pick({0: 5, 1: 3, 2: 1.5})):
        layer = blur(dice.pick(CLUTTER)(dice), dice.log(0.4, 3))
        image += layer[..., None] * (dice.tint(0.4) * dice.sign() * dice.log(0.1, 1.2))
    return image


def threads(dice: Dice) -> np.ndarray:
    lines = bell(dice.grain(dice.log(35, 120), dice.log(1, 4)) / dice.log(0.02, 0.15))
    return lines * step(dice.grain(70) + dice.even(-0.5, 1))


def scratches(dice: Dice) -> np.ndarray:
    layer = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(int(dice.log(1, 10))):
        middle, angle = dice.rng.uniform(0, SIDE, 2), dice.turn()
        half = 300 * np.array([np.cos(angle), np.sin(angle)])
        ends = np.array([middle - half, middle + half], int).tolist()
        cv2.line(layer, *ends, dice.even(0.3, 1), int(dice.log(1, 9)))
    return dice.warped(layer, 60, dice.log(0.3, 12))


def grid(dice: Dice) -> np.ndarray:
    angle, width = dice.turn() * dice.chance(0.5), dice.log(0.5, 2)
    woven = dice.chance(0.4)
    pitch = dice.log(2.5, 5) if woven else dice.log(75, 200)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    across, down = (
        bell(((axis + dice.even(0, pitch)) % pitch - pitch / 2) / width)
        for axis in (X * cos + Y * sin, Y * cos - X * sin)
    )
    return np.maximum(across, down * dice.chance(0.7)) * (0.3 if woven else 1)


def vessel(dice: Dice) -> np.ndarray:
    """The rim of a dish, a well or a support film."""
    radius, towards = dice.log(50, 500), dice.turn()
    far = max(radius + dice.even(-110, 80), 0)
    x, y = SIDE / 2 + far * float(np.cos(towards)), SIDE / 2 + far * float(np.sin(towards))
    out = np.hypot(X - x, Y - y) if dice.chance(0.7) else np.maximum(abs(X - x), abs(Y - y))
    layer = step(out - radius) * dice.even(-2, 2)
    for _ in range(dice.pick({0: 1, 1: 1, 3: 1})):
        layer += bell((out - radius - dice.even(-10, 10)) / dice.log(1, 5)) * dice.even(-1, 1)
    return layer


def patches(dice: Dice) -> np.ndarray:
    return step((dice.grain(dice.log(70, 200)) + 0.2 * dice.fractal(5, 30)) * dice.log(2, 30))


def dust(dice: Dice) -> np.ndarray:
    layer, count = np.zeros((SIDE, SIDE), np.float32), int(dice.log(2, 500))
    layer[*dice.rng.integers(0, SIDE, (2, count))] = dice.rng.random(count) * 2
    return layer


def pen(dice: Dice) -> np.ndarray:
    layer = np.zeros((SIDE, SIDE), np.uint8)
    text = "".join(dice.rng.choice(list("1234567AEFHKLMNTWXZ-/+"), 4))
    at = dice.rng.integers(-40, SIDE, 2).tolist()
    cv2.putText(layer, text, at, int(dice.rng.integers(8)), dice.log(1, 4), 1, int(dice.log(2, 6)))
    return dice.warped(layer.astype(np.float32), 25, 2)


CLUTTER = {threads: 2, scratches: 2, grid: 1, vessel: 2, patches: 1.5, dust: 2.5, pen: 0.7}
