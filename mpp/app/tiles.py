"""An image as square tiles, at full size and halved again and again."""

import io
import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.maps.windows import Box
from mpp.plot.picture import as_bytes, contrast, shown_bands

SIDE = 512
READ_LEVELS = 2  # Tiles up to this level are read from the file, and coarser ones made of finer.
MOST_LEVELS = 6
KEPT_TILES = 64
SAMPLE_REACH = 768


class Tiles:
    """Level k has a pixel for each square of 2^k. The channel "" is what was searched."""

    def __init__(self, image: Image) -> None:
        self._image = image
        needed = math.ceil(math.log2(max(image.height, image.width) / SIDE))
        self.levels = min(max(needed, 0), MOST_LEVELS)
        self._coarse = lru_cache(KEPT_TILES)(self._from_finer)

    def description(self, channel: str, x: float, y: float, centres: np.ndarray) -> dict[str, Any]:
        """What a page needs to ask for tiles, with a contrast that suits the part about (x, y)."""
        image, shape = self._showing(channel), (self._image.height, self._image.width)
        reach = max(shape) if max(shape) < 3 * SAMPLE_REACH else SAMPLE_REACH
        box = Box(int(y), int(x), 1, 1).grown(reach, shape)
        bands, valid = image.read(box)
        bands, centres = shown_bands(bands, image), centres - (box.left, box.top)
        inside = ((centres >= 0) & (centres < (box.width, box.height))).all(axis=1)
        low, high = contrast(bands, valid, centres[inside])
        channels = self._image.raster.channels
        return {
            "side": SIDE,
            "levels": self.levels,
            "channels": channels if len(channels) > 1 else (),
            "limits": (low, high),
            "span": [
                float(f(bands, where=valid, initial=at))
                for f, at in ((np.min, low), (np.max, high))
            ],
        }

    def file(
        self, channel: str, level: int, column: int, row: int, limits: tuple[float, float]
    ) -> tuple[bytes, str]:
        """A tile and its media type. Single pixels are shown without loss."""
        if not (0 <= level <= self.levels and self._has(level, column, row)):
            raise InputError("The image has no such tile.")
        bands = self._means(channel, level, column, row)
        valid = ~np.isnan(bands[0])
        pixels = as_bytes(np.nan_to_num(bands), valid, limits)
        picture = PIL.Image.fromarray(pixels[..., 0] if len(bands) == 1 and valid.all() else pixels)
        form = "jpeg" if level else "png"
        picture.save(file := io.BytesIO(), form, quality=90, compress_level=1)
        return file.getvalue(), f"image/{form}"

    def _showing(self, channel: str) -> Image:
        if channel and channel not in self._image.raster.channels:
            raise InputError(f"{self._image.name} has no channel {channel}.")
        return replace(self._image, channel=channel) if channel else self._image

    def _has(self, level: int, column: int, row: int) -> bool:
        side = SIDE << level
        return 0 <= column * side < self._image.width and 0 <= row * side < self._image.height

    def _means(self, channel: str, level: int, column: int, row: int) -> np.ndarray:
        """The bands of a tile, as far as the image goes, with NaN where it was not searched."""
        if level > READ_LEVELS:
            return self._coarse(channel, level, column, row)
        image, side = self._showing(channel), SIDE << level
        top, left = row * side, column * side
        box = top, left, min(side, image.height - top), min(side, image.width - left)
        bands, valid = image.read(box)
        bands = shown_bands(bands.astype(np.float32), image)
        bands[:, ~valid] = np.nan
        return _shrunk(bands, 1 << level)

    def _from_finer(self, channel: str, level: int, column: int, row: int) -> np.ndarray:
        columns = [k for k in (2 * column, 2 * column + 1) if self._has(level - 1, k, 0)]
        rows = [k for k in (2 * row, 2 * row + 1) if self._has(level - 1, 0, k)]
        finer = [[self._means(channel, level - 1, j, i) for j in columns] for i in rows]
        return _shrunk(np.block(finer), 2)


def _shrunk(bands: np.ndarray, factor: int) -> np.ndarray:
    """The means of the valid pixels in squares."""

    def means(values: np.ndarray) -> np.ndarray:
        return np.array([PIL.Image.fromarray(band).reduce(factor) for band in values])

    if not (missing := np.isnan(bands[:1])).any():
        return means(bands)
    share = means((~missing).astype(np.float32))
    return means(np.nan_to_num(bands)) / np.where(share, share, np.nan)
