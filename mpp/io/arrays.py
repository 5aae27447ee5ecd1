"""Images that are arrays: in memory, in .npy files, or whatever else is indexed like one."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.io.alpha import is_alpha
from mpp.io.raster import (
    RGB,
    Box,
    Pixels,
    Raster,
    check_size,
    in_colour,
    named,
    slices,
    split_alpha,
)

AXES = "TZCSYXPQ"


def read(path: Path) -> list[Raster]:
    return [NpyRaster(path)]


class IndexedRaster(Raster):
    """An array with a letter for each axis. "C" holds channels, and "S" colours and then alpha."""

    alpha = False

    @abstractmethod
    def whole(self) -> Any:
        """The array, of which only the windows that are indexed need be read."""

    def take_axes(self, axes: str, shape: Sequence[int], names: Sequence[str | None] = ()) -> None:
        self.axes, sizes = axes, dict(zip(axes, shape, strict=True))
        self.height, self.width = sizes["Y"], sizes["X"]
        self.stack = tuple((a, n) for a, n in zip(axes, shape, strict=True) if a not in "CSYX")
        self.alpha = sizes.get("S") == 4
        check_size(self.name, self.height, self.width, self.planes, sizes.get("C", 1))
        self.channels = named(names, sizes.get("C", 1))
        if "S" in sizes:
            self.channels = in_colour(self.channels)

    def read(self, plane: int, box: Box) -> Pixels:
        window = self.window(plane, box)
        bands, valid = split_alpha(np.array(window), self.alpha)
        return bands, valid & ~np.ma.getmaskarray(window).any(axis=0)

    def window(self, plane: int, box: Box) -> np.ndarray:
        """(bands, height, width), with alpha."""
        place = iter(self.index(plane))
        parts = dict(zip("CSYX", (slice(None), slice(None), *slices(box)), strict=True))
        window = self.whole()[tuple(parts[a] if a in parts else next(place) for a in self.axes)]
        left = [axis for axis in self.axes if axis in parts]
        return window.transpose([left.index(a) for a in parts if a in left]).reshape(-1, *box[2:])


class ArrayRaster(IndexedRaster):
    """Without `axes`, an array is read as scikit-image would: a last axis of up to four holds
    channels, and other leading axes are planes. Masked entries are not valid.
    """

    def __init__(self, array: np.ndarray, axes: str | None = None) -> None:
        self.array = array
        self._describe(array, axes)

    def _describe(self, array: np.ndarray, axes: str | None) -> None:
        if array.ndim < 2 or array.dtype.kind not in "buif":
            raise InputError(
                f"{self.name} has shape {array.shape} and type {array.dtype}. "
                "An image needs real numbers in two dimensions or more."
            )
        last = "YXC" if array.ndim > 2 and array.shape[-1] <= 4 else "YX"
        letters = last.rjust(array.ndim, "Q") if axes is None else _checked(axes, array.shape)
        self.take_axes(letters, array.shape)
        if letters.endswith("YXC") and array.shape[-1] == len(RGB):
            self.channels = RGB
        elif axes is None and len(self.channels) == 4 and self._ends_in_alpha():
            self.channels, self.alpha = RGB, True

    def _ends_in_alpha(self) -> bool:
        if not is_alpha(lambda box: self.window(0, box)[3], self.height, self.width):
            return False
        step = math.isqrt(self.height * self.width) // 256 + 1
        sample = self.whole()[(0,) * len(self.stack)][::step, ::step]
        hidden = sample[sample[..., 3] == 0]
        if 2 * hidden.size > sample.size and np.ptp(hidden, axis=0).any():
            raise InputError(
                f"The fourth channel of {self.name} may be data, or transparency that hides most "
                "of it. Say which with axes='YXC' or axes='YXS', or save it as an OME-TIFF."
            )
        return True

    def whole(self) -> np.ndarray:
        return self.array

    @cached_property
    def checksum(self) -> str:
        if self.files:
            return super().checksum
        return hashlib.sha256(np.ascontiguousarray(self.array).data).hexdigest()


class NpyRaster(ArrayRaster):
    """An array on disk, mapped anew for each window so that it never stays in memory."""

    def __init__(self, path: Path, axes: str | None = None) -> None:
        self.files = (path,)
        self._describe(self.whole(), axes)

    def whole(self) -> np.ndarray:
        return np.lib.format.open_memmap(self.files[0], mode="r")


def _checked(axes: str, shape: tuple[int, ...]) -> str:
    letters = str(axes).upper()
    sizes = dict(zip(letters, shape, strict=False))
    if not (
        len(letters) == len(sizes) == len(shape)
        and {"Y", "X"} <= set(letters) <= set(AXES)
        and sizes.get("S", 3) in ((3,) if "C" in sizes else (3, 4))
    ):
        raise InputError(
            f"axes={axes!r} does not describe an array of shape {shape}. Give a letter for each "
            "axis: Y, X, and any of C (channels), S (RGB or RGBA), Z, T and P (stage positions)."
        )
    return letters
