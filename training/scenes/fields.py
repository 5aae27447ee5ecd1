"""Random numbers, colours and textures, over a square of `SIDE` pixels."""

from typing import TypeVar

import cv2
import numpy as np

SIDE = 192
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
T = TypeVar("T")


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    image = image.astype(np.float32, copy=False)
    if sigma > 5:
        small = cv2.resize(image, (SIDE // 4, SIDE // 4), interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), (SIDE, SIDE))
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > 0.2 else image


def shifted(image: np.ndarray, distance: float, towards: float) -> np.ndarray:
    move = np.array([[1, 0, distance * np.cos(towards)], [0, 1, distance * np.sin(towards)]])
    return cv2.warpAffine(image, move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)


def slope(height: np.ndarray, towards: float) -> np.ndarray:
    down, across = np.gradient(height)
    return across * float(np.cos(towards)) + down * float(np.sin(towards))


def distance_within(mask: np.ndarray) -> np.ndarray:
    return np.minimum(cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5), SIDE)


def bell(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(x * x, 30))


def step(x: np.ndarray) -> np.ndarray:
    return (x + 0.5).clip(0, 1)


def mix(under: np.ndarray, over: np.ndarray | float, share: np.ndarray) -> np.ndarray:
    return under + (over - under) * share[..., None]


def shadows(height: np.ndarray, towards: float, rise: float, reach: float) -> np.ndarray:
    """1 where a light from `towards`, climbing by `rise` per pixel, is hidden."""
    horizon = np.full_like(height, -1e3)
    for far in np.geomspace(1, max(reach, 2), 9).tolist():
        horizon = np.maximum(horizon, shifted(height, -far, towards) - far * rise)
    return (horizon - height).clip(0, 1)


class Dice:
    """A source of everything random in a scene."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def even(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def log(self, low: float, high: float) -> float:
        return float(np.exp(self.even(np.log(low), np.log(high))))

    def sign(self) -> float:
        return 1.0 if self.chance(0.5) else -1.0

    def turn(self) -> float:
        return self.even(0, 2 * np.pi)

    def pick(self, weights: dict[T, float]) -> T:
        shares = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(shares, self.rng.random() * shares[-1]))]

    def tint(self, vivid: float) -> np.ndarray:
        return (1 + vivid * self.rng.uniform(-1, 1, 3)).astype(np.float32)

    def each(self, count: int, spread: float, channels: int = 1) -> np.ndarray:
        """Factors about 1, a row for each of `count` objects."""
        return np.exp(self.rng.normal(0, spread, (count, channels)).clip(-1.3, 1.1), dtype="f")

    def grain(self, size: float, stretch: float = 1, angle: float | None = None) -> np.ndarray:
        """Smooth noise of unit variance, with features about `size` pixels wide."""
        if size <= 1 and stretch == 1:
            return self.rng.standard_normal((SIDE, SIDE), np.float32)
        cells, angle = int(1.5 * SIDE / max(size, 1)) + 4, self.turn() if angle is None else angle
        cos, sin = np.cos(angle), np.sin(angle)
        linear = np.array([[cos / stretch, sin / stretch], [-sin, cos]]) / max(size, 1)
        matrix = np.column_stack([linear, cells / 2 - linear @ [SIDE / 2, SIDE / 2]])
        noise = self.rng.standard_normal((cells, cells), np.float32)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return 1.15 * cv2.warpAffine(noise, matrix, (SIDE, SIDE), flags=flags)

    def warped(self, field: np.ndarray, size: float, amount: float) -> np.ndarray:
        x, y = X + amount * self.grain(size), Y + amount * self.grain(size)
        return cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def fractal(self, finest: float, coarsest: float, stretch: float = 1) -> np.ndarray:
        power, angle = self.even(-0.2, 0.9), self.turn()
        sizes = np.geomspace(finest, max(coarsest, finest), 3 + (coarsest > 10 * finest)).tolist()
        total = sum(size**power * self.grain(size, stretch, angle) for size in sizes)
        return total / float(np.sqrt(sum(size ** (2 * power) for size in sizes)))

    def fibres(self, finest: float, coarsest: float) -> np.ndarray:
        straight = self.fractal(finest, coarsest, self.log(3, 15))
        return self.warped(straight, size := self.log(15, 70), size * self.even(0.03, 0.25))

    def texture(self, finest: float, coarsest: float) -> np.ndarray:
        """Clouds, fibres, ridges, patches, relief or specks, of about unit variance."""
        kind = self.pick({"clouds": 5, "fibres": 2, "ridges": 1, "patches": 0.7, "relief": 1.3})
        field = (self.fibres if kind == "fibres" else self.fractal)(finest, coarsest)
        if kind == "ridges":
            return self.sign() * (np.abs(field) - 0.8) / 0.6
        if kind == "patches":
            return np.tanh(3 * field + self.even(-2, 2))
        if kind == "relief":
            field = slope(blur(field, 0.6), self.turn())
            return field / (field.std() + 1e-6)
        return field
