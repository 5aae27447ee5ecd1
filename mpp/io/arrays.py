"""Images that are NumPy arrays, in memory or in .npy files."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.io.raster import RGB, Box, Pixels, Raster, numbered, slices, split_alpha


class ArrayRaster(Raster):
    """An array names no axes, so it is read as scikit-image would.

    A last axis of up to four holds channels: three are RGB and four RGBA. Other leading axes
    are planes. The masked entries of a masked array are not valid.
    """

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self._describe(array)

    def _describe(self, array: np.ndarray) -> None:
        if array.ndim < 2 or array.dtype.kind not in "buif":
            raise InputError(
                f"{self.name} has shape {array.shape} and type {array.dtype}. "
                "An image needs real numbers in two dimensions or more."
            )
        *stack, self.height, self.width, samples = _channels_last(array).shape
        self.stack = tuple(("Q", length) for length in stack)
        self.channels = RGB if samples >= 3 else numbered(samples)

    def _whole(self) -> np.ndarray:
        return self.array

    def read(self, plane: int, box: Box) -> Pixels:
        array = _channels_last(self._whole())
        window = array[np.unravel_index(plane, array.shape[:-3])][slices(box)]
        bands, valid = split_alpha(np.array(np.moveaxis(window, -1, 0)), array.shape[-1] == 4)
        return bands, valid & ~np.ma.getmaskarray(window).any(axis=-1)

    @cached_property
    def checksum(self) -> str:
        if self.files:
            return super().checksum
        return hashlib.sha256(np.ascontiguousarray(self.array).data).hexdigest()


class NpyRaster(ArrayRaster):
    """An array on disk, mapped anew for each window so that it never stays in memory."""

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        self._describe(self._whole())

    def _whole(self) -> np.ndarray:
        return np.lib.format.open_memmap(self.files[0], mode="r")


def _channels_last(array: np.ndarray) -> np.ndarray:
    return array if array.ndim > 2 and array.shape[-1] <= 4 else array[..., None]
