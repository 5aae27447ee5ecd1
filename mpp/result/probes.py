"""What `mpp measure` may add to the measures of the pixels. It costs a reading of the image."""

import re

import msgspec
import numpy as np

from mpp.io.image import Image
from mpp.io.stains import STAINS
from mpp.result.layout import Layout

AROUND = ("ring_mean", "ring_ratio", "background")


class Probes(msgspec.Struct, frozen=True, omit_defaults=True):
    """`ring` is a width in pixels: 0 for the background alone, and None for neither."""

    stains: bool = False
    ring: float | None = None

    def adds(self, column: str) -> bool:
        stain = self.stains and re.fullmatch(rf"intensity_[a-z]+_({'|'.join(STAINS)})", column)
        return bool(stain) or column.startswith(AROUND)

    def reach(self, image: Image) -> float:
        """How far from an object, in pixels, another may change its `AROUND`."""
        if self.ring is None:
            return 0
        from mpp.result.surroundings import FARTHEST

        shortest = np.linalg.norm(image.scale.matrix, axis=0).min() / image.scale.size
        return 2 * self.ring / shortest + FARTHEST + 2

    def around(
        self, image: Image, layout: Layout, rows: np.ndarray, columns: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """The columns of `AROUND` for some rows, given those of all the objects' own pixels."""
        if self.ring is None:
            return {}
        from mpp.result.surroundings import surroundings

        added = {}
        found = surroundings(image, layout, rows, self.ring)
        for suffix, ring, background in zip(suffixes(image), *found, strict=True):
            if self.ring and (own := columns.get(f"intensity_mean{suffix}")) is not None:
                added[f"ring_mean{suffix}"] = ring
                added[f"ring_ratio{suffix}"] = own[rows] / np.where(ring, ring, np.nan)
            added[f"background{suffix}"] = background
        return added


def suffixes(image: Image) -> list[str]:
    """What the names of each channel's columns end in."""
    channels = image.raster.channels
    return [""] if len(channels) == 1 else [f"_{name}" for name in channels]
