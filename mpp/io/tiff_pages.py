"""Windows of TIFF pages, from only the strips or tiles that they touch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mpp.io.raster import Box, slices


@dataclass(frozen=True, eq=False)
class Page:
    """Where the strips or tiles of a page lie. `key` is tifffile's page with the same layout."""

    path: Path
    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    key: Any
    decode: Callable[..., Any]

    def read(self, box: Box) -> np.ndarray:
        """A window as (layers, height, width): its samples and depths, in the file's order."""
        window = self._mapped(box) if self.key.is_final else self._decoded(box)
        return np.moveaxis(window, -1, 2).reshape(-1, *box[2:])

    def _mapped(self, box: Box) -> np.ndarray:
        stored = np.dtype(self.key.parent.byteorder + self.key.dtype.char)
        whole = np.memmap(self.path, stored, "r", self.offsets[0], self.key.shaped)
        return np.array(whole[:, :, *slices(box)], self.key.dtype)

    def _decoded(self, box: Box) -> np.ndarray:
        top, left, height, width = box
        apart, depth, _, _, together = self.key.shaped
        window = np.zeros((apart, depth, height, width, together), self.key.dtype)
        for index in self._pieces(box):
            piece, (sample, z, y, x, _), _ = _piece(self, index)
            rows, columns = max(top - y, 0), max(left - x, 0)
            piece = piece[: depth - z, rows : top + height - y, columns : left + width - x]
            place = (y + rows - top, x + columns - left, *piece.shape[1:3])
            window[sample, z : z + len(piece), *slices(place)] = piece
        return window

    def _pieces(self, box: Box) -> list[int]:
        """The strips or tiles that a window touches, less those left empty."""
        top, left, height, width = box
        key = self.key
        rows, columns = key.tilelength or key.rowsperstrip, key.tilewidth or key.imagewidth
        down, across = -(-key.imagelength // rows), -(-key.imagewidth // columns)
        return [
            index
            for layer in range(len(self.offsets) // (down * across))
            for row in range(top // rows, (top + height - 1) // rows + 1)
            for column in range(left // columns, (left + width - 1) // columns + 1)
            if self.sizes[index := (layer * down + row) * across + column]
        ]


@lru_cache(maxsize=4)
def _piece(page: Page, index: int) -> Any:
    """The last few are kept, for files in which one strip is the whole image."""
    with page.path.open("rb") as file:
        file.seek(page.offsets[index])
        return page.decode(file.read(page.sizes[index]), index)


def pages_of(series: Any) -> Iterator[Page]:
    """The pages of a series of an open file, in a form that outlives it and suits threads."""
    key = series.keyframe
    decode = partial(key.decode, jpegtables=key.jpegtables, jpegheader=key.jpegheader)
    if series.is_truncated:  # Past 4 GB, ImageJ describes the first page only.
        path = Path(key.parent.filehandle.path)
        for start in range(series.dataoffset, series.dataoffset + series.nbytes, key.nbytes):
            yield Page(path, (start,), (key.nbytes,), key, decode)
        return
    for page in series:
        if page is None:
            raise ValueError("some of its planes are missing")
        path = Path(page.parent.filehandle.path)
        yield Page(path, page.dataoffsets, page.databytecounts, key, decode)
