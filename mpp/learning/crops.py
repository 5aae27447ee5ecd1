"""Random crops of labelled images, as the network is fed them."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from mpp.core.compiling import compiled
from mpp.learning.network import with_local_contrast

Crop = tuple[np.ndarray, np.ndarray, bool]  # Linear values, labels, and whether those are exact.


@dataclass
class Example:
    """An image in the values of `Contrast.linear`, and labels as `loss` takes them."""

    image: np.ndarray
    labels: np.ndarray
    exact: bool = True
    halves: list[np.ndarray] = field(init=False)
    centres: np.ndarray = field(init=False)
    radii: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.halves = [self.image]
        while min(self.halves[-1].shape[:2]) >= 16:
            finer = self.halves[-1]
            rows, columns = finer.shape[0] // 2, finer.shape[1] // 2
            blocks = finer[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, -1)
            self.halves.append(blocks.mean((1, 3)))
        y, x = np.nonzero(self.labels > 0)
        number = np.unique(self.labels[y, x], return_inverse=True)[1]
        areas = np.bincount(number)
        self.centres = np.column_stack([np.bincount(number, each) / areas for each in (x, y)])
        self.radii = np.sqrt(areas / np.pi)

    def room(self, side: int, zoom: float) -> np.ndarray:
        """How far in x and y a crop's centre may lie from the image's, and still mostly show it."""
        return np.maximum(np.array(self.labels.shape[::-1]) / 2 - 0.45 * side / zoom, 0) + 4 / zoom

    def crop(self, rng: np.random.Generator, side: int, zoom: float, centre: np.ndarray) -> Crop:
        """A square about `centre`: turned and stretched, or at times with the pixels unblended."""
        level = int(np.clip(np.rint(-np.log2(zoom)), 0, len(self.halves) - 1))
        if zoom < 1.4 and rng.random() < 0.4:
            linear = np.eye(2) * 2**level
            corner = (np.rint(centre / 2**level) - side // 2 + 0.5) * 2**level - 0.5
        else:
            angle = rng.uniform(0, 2 * np.pi) * (rng.random() < 0.6)
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            linear = turn * np.exp(rng.normal(0, 0.07) * np.array([1, -1])) / zoom
            corner = centre - linear @ np.full(2, side / 2)
        image, labels = np.zeros((side, side, 3), np.float32), np.zeros((side, side), np.int32)
        _warp(self.halves[level], self.labels, 2**level, linear, corner, image, labels)
        return image, labels, self.exact


@compiled
def _warp(
    image: np.ndarray,
    labels: np.ndarray,
    step: int,
    linear: np.ndarray,
    at: np.ndarray,
    values: np.ndarray,
    numbers: np.ndarray,
) -> None:
    side = len(values)
    rows, columns, channels = image.shape
    for i in range(side):
        for j in range(side):
            x = at[0] + linear[0, 0] * j + linear[0, 1] * i + 0.5
            y = at[1] + linear[1, 0] * j + linear[1, 1] * i + 0.5
            if not (0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]):
                continue
            nudge = 1e-3 * ((i + j) % 2)  # A point between two labels takes each in turn.
            numbers[i, j] = labels[int(y - nudge), int(x - nudge)]
            u, v = min(max(x / step - 0.5, 0), columns - 1), min(max(y / step - 0.5, 0), rows - 1)
            left, top = int(u), int(v)
            right, bottom, u, v = min(left + 1, columns - 1), min(top + 1, rows - 1), u % 1, v % 1
            for c in range(3):
                k = c % channels
                above = image[top, left, k] * (1 - u) + image[top, right, k] * u
                below = image[bottom, left, k] * (1 - u) + image[bottom, right, k] * u
                values[i, j, c] = above * (1 - v) + below * v


def batch(
    rng: np.random.Generator, crops: list[Crop], device: str = "cpu"
) -> tuple[Tensor, Tensor, Tensor]:
    """The network's input, the labels and their exactness, each crop mirrored at random."""
    images, truths = [], []
    for image, labels, _ in crops:
        mirror = np.s_[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
        axes = (0, int(rng.integers(2)))
        images.append(image[mirror].swapaxes(*axes))
        truths.append(labels[mirror].swapaxes(*axes))
    linear = torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2)
    compressed = torch.log(linear.abs() + (linear * linear + 1).sqrt()).copysign(linear)  # asinh
    return (
        with_local_contrast(compressed).contiguous(memory_format=torch.channels_last),
        torch.from_numpy(np.stack(truths)).to(device, torch.int64).contiguous(),
        torch.tensor([exact for *_, exact in crops], device=device),
    )
