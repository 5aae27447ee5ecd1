"""What every image reader provides, and the limits that they share."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.io.scale import Scale

Box = tuple[int, int, int, int]
"""A window of an image: top, left, height, width."""

Pixels = tuple[np.ndarray, np.ndarray]
"""Bands (channels, height, width), and which pixels are valid (height, width)."""

RGB = ("red", "green", "blue")

MAX_SIDE = 1_000_000
MAX_PIXELS = 40_000_000_000
MAX_PLANES = 100_000
MAX_CHANNELS = 1024
MAX_BLOCK_BYTES = 1 << 30


class Raster(ABC):
    """The pixels of a file or an array, read a window at a time.

    files     what the pixels come from, the image itself first
    channels  their names, without alpha; a channel that has none is called by its number
    stack     the axes along which planes lie and their lengths, slowest first
    as_stored whether to leave a TIFF's palette, or its "0 is white", unapplied
    """

    height: int
    width: int
    channels: tuple[str, ...]
    files: tuple[Path, ...] = ()
    stack: tuple[tuple[str, int], ...] = ()
    scale: Scale = Scale()
    as_stored: bool = False

    @abstractmethod
    def read(self, plane: int, box: Box) -> Pixels:
        """New arrays with a window of a plane, counted from 0."""

    @property
    def name(self) -> str:
        return self.files[0].name if self.files else "array"

    @property
    def planes(self) -> int:
        return math.prod(length for _, length in self.stack)

    @cached_property
    def checksum(self) -> str:
        return checksum(*self.files)

    def check_size(self) -> None:
        """Refuse a header that claims more than we would ever finish."""
        sides = self.height, self.width
        if min(*sides, self.planes, len(self.channels)) < 1:
            raise InputError(f"{self.name} has no pixels. Check that it opens in a viewer.")
        for claim, limit, what in [
            (max(sides), MAX_SIDE, "pixels on a side"),
            (math.prod(sides), MAX_PIXELS, "pixels"),
            (self.planes, MAX_PLANES, "planes"),
            (len(self.channels), MAX_CHANNELS, "channels"),
        ]:
            if claim > limit:
                raise InputError(
                    f"{self.name} claims {claim:,} {what}, and the limit is {limit:,}. "
                    "If it is not damaged, cut it into parts."
                )

    def check_block(self, size: int) -> None:
        """Refuse a file whose smallest readable piece, of `size` bytes, would fill the memory."""
        if size > MAX_BLOCK_BYTES:
            raise InputError(
                f"{self.name} must be decoded {size:,} bytes at a time, and the limit is "
                f"{MAX_BLOCK_BYTES:,}. If it is not damaged, save it as a tiled TIFF."
            )


def checksum(*files: Path) -> str:
    """The SHA-256 of the files, one after the other."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def numbered(count: int) -> tuple[str, ...]:
    """Names for channels that have none."""
    return tuple(str(number + 1) for number in range(count))


def split_alpha(bands: np.ndarray, has_alpha: bool) -> Pixels:
    """Take a last band of alpha off. Only 0 hides a pixel: the band may really be infrared."""
    if has_alpha:
        return bands[:-1], bands[-1] != 0
    return bands, np.ones(bands.shape[1:], bool)


def slices(box: Sequence[int]) -> tuple[slice, slice]:
    top, left, height, width = box
    return slice(top, top + height), slice(left, left + width)


def blocks(height: int, width: int, rows: int, columns: int) -> Iterator[Box]:
    """Windows of at most `rows` by `columns` that cover an image, in reading order."""
    for top in range(0, height, rows):
        for left in range(0, width, columns):
            yield top, left, min(rows, height - top), min(columns, width - left)


@contextmanager
def decoding(name: str | Path, kind: str = "an image") -> Iterator[None]:
    """Report a decoder's failure as the file's fault: on damaged input they raise anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error.__cause__ or error).split())[:200].rstrip(".")
        raise InputError(
            f"{name} cannot be read as {kind} ({cause or type(error).__name__}). "
            "Check that it is complete and opens in the program that wrote it."
        ) from error
