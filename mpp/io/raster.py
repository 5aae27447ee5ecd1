"""What every image reader provides, and the limits that they share."""

import hashlib
import logging
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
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

UNSUPPORTED = re.compile(r"unsupported|not supported|not implemented", re.IGNORECASE)


class Raster(ABC):
    """One series of a file, or an array: planes of one size, read a window at a time.

    files        what the pixels come from, the image itself first
    channels     their names, without alpha; a channel that has none is called by its number
    stack        the axes along which planes lie and their lengths, slowest first: "Z" is depth,
                 "T" time, "Q" has no name, and any other letter tells places or views apart
    spacing      the steps along "Z" and "T" that the file states
    title        what the file calls the series
    palette      red, green and blue (3, n) for each stored value, if the file has such a table
    black        the stored value of black, in a picture whose 0 is white
    orientation  how the stored rows lie, as TIFF's tag of that name says it
    turned       whether it gives them otherwise, to be upright
    checksums    those known already, by files; the series of a file share them
    """

    height: int
    width: int
    channels: tuple[str, ...]
    files: tuple[Path, ...] = ()
    stack: tuple[tuple[str, int], ...] = ()
    scale: Scale = Scale()
    spacing: Mapping[str, float] = {}
    title: str = ""
    palette: np.ndarray | None = None
    black: int | None = None
    orientation: int = 1
    turned: bool = False
    checksums: dict[tuple[Path, ...], str]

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
        if self.files not in self.checksums:
            self.checksums[self.files] = checksum(*self.files)
        return self.checksums[self.files]

    def index(self, plane: int) -> tuple[int, ...]:
        """Where a plane lies along each axis of `stack`."""
        return tuple(map(int, np.unravel_index(plane, [length for _, length in self.stack])))


def check_size(name: str, height: int, width: int, planes: int, channels: int) -> None:
    """Refuse a header that claims more than we would ever finish."""
    if min(height, width, planes, channels) < 1:
        raise InputError(f"{name} has no pixels. Check that it opens in a viewer.")
    for claim, limit, what in [
        (max(height, width), MAX_SIDE, "pixels on a side"),
        (height * width, MAX_PIXELS, "pixels"),
        (planes, MAX_PLANES, "planes"),
        (channels, MAX_CHANNELS, "channels"),
    ]:
        if claim > limit:
            raise InputError(
                f"{name} claims {claim:,} {what}, and the limit is {limit:,}. "
                "If it is not damaged, cut it into parts."
            )


def check_block(path: Path, size: int) -> None:
    """Refuse a file whose smallest readable piece, of `size` bytes, would fill the memory."""
    if size > MAX_BLOCK_BYTES:
        raise InputError(
            f"{path.name} must be decoded {size:,} bytes at a time, and the limit is "
            f"{MAX_BLOCK_BYTES:,}. If it is not damaged, save it as a tiled TIFF."
        )


def cut_short(path: Path) -> InputError:
    return InputError(
        f"{path.name} is cut short or damaged: it holds fewer pixels than it claims. "
        "Copy or export it again."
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


def named(names: Sequence[str | None], count: int) -> tuple[str, ...]:
    """Names for `count` channels. One that is missing or shared is a number."""
    if len(names) != count:
        return numbered(count)
    uses = Counter([*names, *numbered(count)])
    return tuple(name if name and uses[name] == 1 else str(n) for n, name in enumerate(names, 1))


def in_colour(names: Sequence[str]) -> tuple[str, ...]:
    """The names of the bands of channels that each hold red, green and blue."""
    return RGB if len(names) == 1 else tuple(f"{name}_{hue}" for name in names for hue in RGB)


def split_alpha(bands: np.ndarray, has_alpha: bool) -> Pixels:
    """Take a last band of alpha off. Only 0 hides a pixel."""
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
        unread = isinstance(error, NotImplementedError) or UNSUPPORTED.search(cause)
        if unread and kind == "an image":
            raise InputError(
                f"{name} is of a kind that mpp does not read ({cause or 'not implemented'}). "
                "Export it as an uncompressed TIFF."
            ) from error
        raise InputError(
            f"{name} cannot be read as {kind} ({cause or type(error).__name__}). "
            "Check that it is complete and opens in the program that wrote it."
        ) from error


@lru_cache(maxsize=4096)
def warn_once(path: Path, message: str) -> None:
    """A run opens each file several times."""
    logging.getLogger("mpp").warning(f"{path.name}: {message}")
