"""Whether a band is transparency. Writers call any fourth band so, even infrared or a stain."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from mpp.io.raster import Box

SIDE, REACH = 512, 4  # Windows, and how many of them are tried on each side of the centre.
STEPS = sorted(product(range(-REACH, REACH + 1), repeat=2), key=lambda step: math.hypot(*step))
ENOUGH = 100_000


def is_alpha(read_band: Callable[[Box], np.ndarray], height: int, width: int) -> bool:
    """Whether most of what the band does not hide is wholly opaque, from the centre outwards."""
    shown = opaque = 0
    for down, across in STEPS:
        top, left = (height - SIDE) // 2 + down * SIDE, (width - SIDE) // 2 + across * SIDE
        bottom, right = min(top + SIDE, height), min(left + SIDE, width)
        top, left = max(top, 0), max(left, 0)
        if top < bottom and left < right and shown < ENOUGH:
            band = read_band((top, left, bottom - top, right - left))
            full = (255, 65535) if band.dtype.kind in "iu" else (1, 255)
            shown += int(np.count_nonzero(band))
            opaque += int(np.isin(band, full).sum())
    return 2 * opaque >= shown
