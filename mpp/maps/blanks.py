"""Whether a picture holds nothing but noise, so that no model need look for objects in it.

Noise of any grain, under any smooth light, is Gaussian in its details at every scale. Objects are
not: few give outliers, and many give a law that is lopsided or too narrow.
"""

import math
from collections.abc import Iterator

import numpy as np

LEAST_SIDE = 16
DEGREE = 4
WHITE, SWELL = -0.45, 0.4  # Of the log deviation, which white noise lowers by 0.69 an octave.
LEAST_GRAINS, LEAST_OCTAVES = 3000, 3
EXTREME = 1.5  # How many standard deviations a detail may be beyond the greatest to be expected.
SKEW, KURTOSIS = 0.04, 0.15  # What uneven noise may add to the errors of sampling.
SAMPLING = 5  # Standard errors. It is many, since neighbouring details are not independent.
JPEG_BLOCK, JPEG_LEVELS, BLOCKY = 8, 5.0, 1.3
FEW_PHOTONS, CHANCE = 6, 1e-3


def is_blank(bands: np.ndarray) -> bool:
    """Whether every band of a window, whose pixels are all valid, is only noise."""
    large = min(bands.shape[1:]) >= 3 * LEAST_SIDE
    return large and all(map(_is_noise, bands))


def _is_noise(band: np.ndarray) -> bool:
    values = np.subtract(band, band.min(), dtype=np.float32)
    if not (span := float(values.max())):
        return True
    whole = band.dtype.kind in "iu"
    if whole and span < FEW_PHOTONS and _are_dark_counts(values):
        return True
    rest = _without_light(values)
    if np.abs(rest).max() < 1e-4 * span:
        return True
    deviations = []
    # JPEG rounds noise to flat blocks.
    blocky = (
        whole and span < 256 and values.mean() > 0.5 and _is_blocky(values) and _is_blocky(values.T)
    )
    if blocky and np.abs(list(_halved(rest))[:3][-1]).max() < JPEG_LEVELS:
        return True
    for level in _halved(rest):
        details = _details(level)
        deviations.append(float(details.std()) + 1e-9 * span)
        if not _is_gaussian((details - details.mean()) / deviations[-1]):
            return False
    rises = np.diff(np.log(deviations))
    if rises.max() < WHITE:
        return True
    # Smoothed noise has one grain, and it takes many grains to tell it from a crowd.
    grains = band.size / 4 ** np.flatnonzero(rises >= WHITE)[-1]
    enough = grains > LEAST_GRAINS and len(rises) >= LEAST_OCTAVES
    return enough and np.diff(rises).max(initial=0) < SWELL


def _without_light(values: np.ndarray) -> np.ndarray:
    """The values less the polynomial that fits them best."""
    down, across = (
        np.linalg.qr(np.vander(np.linspace(-1, 1, n), DEGREE + 1))[0].astype(np.float32)
        for n in values.shape
    )
    return values - np.einsum(
        "ik,kj->ij", down, np.einsum("ik,ij->kj", down, values) @ across @ across.T
    )


def _halved(values: np.ndarray) -> Iterator[np.ndarray]:
    while min(values.shape) >= LEAST_SIDE:
        yield values
        rows = values[:-1:2] + values[1::2]
        values = (rows[:, :-1:2] + rows[:, 1::2]) / 4


def _details(values: np.ndarray) -> np.ndarray:
    """Each pixel of the smoothed values, less the mean of its four neighbours."""
    for _ in range(2):
        values = (values[:-2] + 2 * values[1:-1] + values[2:]).T
    around = values[:-2, 1:-1] + values[2:, 1:-1] + values[1:-1, :-2] + values[1:-1, 2:]
    return (values[1:-1, 1:-1] - around / 4).ravel("K")


def _is_gaussian(scores: np.ndarray) -> bool:
    squares, count = scores * scores, len(scores)
    return bool(
        math.sqrt(squares.max()) < math.sqrt(2 * math.log(count)) + EXTREME
        and abs(np.mean(squares * scores)) < SKEW + SAMPLING * math.sqrt(6 / count)
        and abs(np.mean(squares * squares) - 3) < KURTOSIS + SAMPLING * math.sqrt(24 / count)
    )


def _are_dark_counts(counts: np.ndarray) -> bool:
    """Whether no block of any size holds more than a Poisson law would give it."""
    from scipy.special import pdtrc

    mean = float(counts.mean())
    return all(
        pdtrc(round(float(level.max()) * 4**k) - 1, mean * 4**k) * level.size > CHANCE
        for k, level in enumerate(_halved(counts))
    )


def _is_blocky(values: np.ndarray) -> bool:
    steps = np.abs(np.diff(values[::4])).mean(axis=0)
    blocks = steps[: len(steps) // JPEG_BLOCK * JPEG_BLOCK].reshape(-1, JPEG_BLOCK)
    phases = np.median(blocks, axis=0)
    return bool(phases.max() > BLOCKY * np.median(phases))
