"""The network's votes on an image, and on that image halved again and again."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from energies.learned.contrast import Contrast
from energies.learned.network import CHANNELS, MARGIN, vote, weights_file
from energies.scene import Scene
from mpp.core.compiling import record

LEAST_SIDE = 12
CONTRAST_PIXELS = 100_000
GAP = 2  # Pixels without data that are bridged, where more are shown as blank.

# A level's first pixel has its corner at (left, top) of the scene, and is the cell `first`.
# It judges the objects from half its `best` radius to twice that, in the scene's pixels.
LEVEL = record(first="i8", rows="i8", columns="i8", left="f8", top="f8", pixel="f8", best="f8")


class Pyramid(NamedTuple):
    """`cells` has a row of votes for each pixel of each of the `levels`, the finest first."""

    cells: np.ndarray
    levels: np.ndarray

    def level(self, k: int) -> np.ndarray:
        level = self.levels[k]
        size = level.rows * level.columns
        return self.cells[level.first : level.first + size].reshape(level.rows, -1, CHANNELS)


def raw_pyramid(scene: Scene) -> Pyramid:
    """The votes at each level that the scene's sizes need, around its window."""
    least, most = (math.log2(radius / scene.best_radius) for radius in scene.radii)
    top, left, height, width = scene.window or (0, 0, *scene.shape)
    parts, levels = list[np.ndarray](), []
    for k, image in enumerate(_halved(network_input(scene))):
        y, x = max((top >> k) - MARGIN, 0), max((left >> k) - MARGIN, 0)
        part = image[:, y : (top + height >> k) + MARGIN, x : (left + width >> k) + MARGIN]
        last = k > most - 0.5 or min(image.shape[1:]) < 2 * LEAST_SIDE
        if k > least - 1 or last:
            first = sum(each[0].size for each in parts)
            corner = (x << k) - 0.5, (y << k) - 0.5
            levels.append((first, *part.shape[1:], *corner, 2.0**k, 2**k * scene.best_radius))
            parts.append(part)
        if last:
            break
    cells = np.empty((sum(part[0].size for part in parts), CHANNELS), np.float32)
    pyramid = Pyramid(cells, np.array(levels, LEVEL))
    vote(scene.network or weights_file(None), parts, [pyramid.level(k) for k in range(len(parts))])
    return pyramid


def linear_input(scene: Scene) -> np.ndarray:
    """One or three bands, with the whole image's median at 0."""
    linear = scene.statistic(_contrast).linear(np.moveaxis(_colours(scene), 0, -1))
    if scene.valid is not None:
        from scipy.ndimage import binary_dilation

        linear[~binary_dilation(scene.valid, iterations=GAP)] = 0
    return np.moveaxis(linear, -1, 0)


def network_input(scene: Scene) -> np.ndarray:
    return scene.map(linear_input)


def _halved(linear: np.ndarray) -> Iterator[np.ndarray]:
    while True:
        yield linear
        even = np.pad(linear, [(0, 0), *((0, n % 2) for n in linear.shape[1:])], "edge")
        rows = even[:, ::2] + even[:, 1::2]
        linear = (rows[..., ::2] + rows[..., 1::2]) / 4


def _colours(scene: Scene) -> np.ndarray:
    """The bands as grey or as three colours, among which further channels are dealt out."""
    if len(scene.bands) in (1, 3):
        return scene.bands
    return np.stack([scene.bands[k::3].sum(axis=0) for k in range(3)])


def _contrast(samples: Sequence[Scene]) -> Contrast:
    step = sum(sample.bands[0].size for sample in samples) // CONTRAST_PIXELS + 1 | 1
    rows = []
    for sample in samples:
        pixels = _colours(sample).reshape(-1, sample.bands[0].size).T[::step]
        rows.append(pixels if sample.valid is None else pixels[sample.valid.ravel()[::step]])
    if not len(pixels := np.concatenate(rows)):
        return Contrast((0.0,), 1.0)
    unglaring = pixels[(np.abs(pixels - 0.5) < 0.51).all(axis=1)]  # The maps' range is 0 to 1.
    return Contrast.of(unglaring if 2 * len(unglaring) > len(pixels) else pixels)
