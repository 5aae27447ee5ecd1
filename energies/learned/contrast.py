"""The range of values in which the network sees an image, in training and in use alike."""

from typing import NamedTuple

import numpy as np

TAILS = (0.002, 0.998)


class Contrast(NamedTuple):
    centre: tuple[float, ...]
    spread: float

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Contrast":
        """The median of each channel of these rows of pixels, and the span of nearly all."""
        centre = np.median(pixels, axis=0)
        offsets = pixels - centre
        low, high = np.quantile(offsets, TAILS)
        return cls(tuple(centre.tolist()), float(high - low or np.ptp(offsets) or 1))

    def linear(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels with the median at 0 and the span at 3."""
        return ((pixels - np.array(self.centre, np.float32)) * (3 / self.spread)).astype(np.float32)
