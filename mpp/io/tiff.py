"""TIFF as microscopes write it: stacks, channels and any compression, read by windows."""

import logging
import math
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from energies.errors import InputError
from mpp.io import microscopes
from mpp.io.raster import RGB, Box, Pixels, Raster, numbered, slices, split_alpha

GDAL_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag", "ModelTiepointTag", "GDAL_NODATA")
COLOUR_MODELS_OF_GDAL = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)

# What tifffile logs about a damaged file is followed by our own one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Page(NamedTuple):
    """Where the strips or tiles of one page lie. `key` is the page whose layout it shares."""

    path: Path
    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    key: Any
    decode: Callable[..., Any]

    def read(self, box: Box) -> np.ndarray:
        """A window as (samples, depth, height, width)."""
        window = self._mapped(box) if self.key.is_final else self._decoded(box)
        _, depth, height, width, _ = window.shape
        return np.moveaxis(window, -1, 1).reshape(-1, depth, height, width)

    def _mapped(self, box: Box) -> np.ndarray:
        stored = np.dtype(self.key.parent.byteorder + self.key.dtype.char)
        whole = np.memmap(self.path, stored, "r", self.offsets[0], self.key.shaped)
        return np.array(whole[:, :, *slices(box)], self.key.dtype)

    def _decoded(self, box: Box) -> np.ndarray:
        top, left, height, width = box
        apart, depth, _, _, together = self.key.shaped
        window = np.zeros((apart, depth, height, width, together), self.key.dtype)
        with self.path.open("rb") as file:
            for index in self._pieces(box):
                file.seek(self.offsets[index])
                piece, (sample, z, y, x, _), _ = self.decode(file.read(self.sizes[index]), index)
                rows, columns = max(top - y, 0), max(left - x, 0)
                piece = piece[: depth - z, rows : top + height - y, columns : left + width - x]
                place = (y + rows - top, x + columns - left, *piece.shape[1:3])
                window[sample, z : z + len(piece), *slices(place)] = piece
        return window

    def _pieces(self, box: Box) -> list[int]:
        """The strips or tiles that a window touches, less those left empty."""
        top, left, height, width = box
        rows, columns = _piece_shape(self.key)
        down, across = -(-self.key.imagelength // rows), -(-self.key.imagewidth // columns)
        return [
            index
            for layer in range(len(self.offsets) // (down * across))
            for row in range(top // rows, (top + height - 1) // rows + 1)
            for column in range(left // columns, (left + width - 1) // columns + 1)
            if self.sizes[index := (layer * down + row) * across + column]
        ]


class TiffRaster(Raster):
    """The file's axes say what is a channel and what a plane; their lengths never do."""

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        with tifffile.TiffFile(path) as tiff:
            first = tiff.pages.first
            self.height, self.width = first.imagelength, first.imagewidth
            self.channels = numbered(1)
            self.check_size()
            self._check_page(first)
            self.needs_gdal = _needs_gdal(first)
            if not self.needs_gdal:
                self._describe(tiff)

    def _describe(self, tiff: tifffile.TiffFile) -> None:
        alike = _like_the_largest(tiff)
        if others := len(tiff.series) - len(alike):
            logging.getLogger("mpp").warning(
                f"{self.name}: {others} smaller or different image(s) in the file are not searched."
            )
        series, key = alike[0], alike[0].keyframe
        self.height, self.width = key.imagelength, key.imagewidth
        axes = [("R", len(alike)), *zip(series.axes, series.shape, strict=True)]
        # Pages are numbered along every axis but the image's own and the samples of a pixel.
        self.axes = [(axis, length) for axis, length in axes if axis not in "YXS"]
        self.stack = tuple((axis, length) for axis, length in self.axes if axis != "C")
        self.depth = key.imagedepth
        self.alpha = key.extrasamples[-1:] in [(EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)]
        # To ImageJ a palette is a way to display intensities, which are what it measures.
        coloured = key.photometric == PHOTOMETRIC.PALETTE and not (tiff.is_imagej or tiff.is_ome)
        self.palette = _palette(key.colormap) if coloured else None
        self.white = 2**key.bitspersample - 1 if key.photometric == PHOTOMETRIC.MINISWHITE else None
        self.channels = self._channel_names(tiff, key)
        self.scale = microscopes.scale(tiff)
        self.data_bar = microscopes.data_bar(tiff)
        self.check_size()
        self._check_page(key)
        self.pages = _pages(alike)
        self.files = tuple(dict.fromkeys([*self.files, *(page.path for page in self.pages)]))

    def _channel_names(self, tiff: tifffile.TiffFile, key: Any) -> tuple[str, ...]:
        samples = 3 if self.palette is not None else key.samplesperpixel - self.alpha
        count = samples * dict(self.axes).get("C", 1)
        if len(names := microscopes.channel_names(tiff)) == count:
            return names
        grey = key.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
        return (
            numbered(count) if grey or count < 3 or count > samples else RGB + numbered(count)[3:]
        )

    def _check_page(self, page: Any) -> None:
        """Refuse a page that claims more pixels than the file holds."""
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=float)
        size = page.parent.filehandle.size
        too_few = len(ends) < math.prod(page.chunked) or (page.is_final and page.nbytes > size)
        if too_few or ends.max() > size:
            raise InputError(
                f"{self.name} is cut short or damaged: it holds less than the {self.height:,} x "
                f"{self.width:,} pixels that it claims. Copy or export it again."
            )
        if not page.is_final:
            self.check_block(math.prod(page.chunks) * page.dtype.itemsize)

    @cached_property
    def pages(self) -> list[Page]:
        with tifffile.TiffFile(self.files[0]) as tiff:
            return _pages(_like_the_largest(tiff))

    def __getstate__(self) -> dict[str, Any]:
        """Pages hold decoders, which do not travel: another process finds its own."""
        return {name: value for name, value in vars(self).items() if name != "pages"}

    def read(self, plane: int, box: Box) -> Pixels:
        layers = [
            split_alpha(
                self.pages[number // self.depth].read(box)[:, number % self.depth], self.alpha
            )
            for number in self._layers(plane)
        ]
        bands = np.concatenate([bands for bands, _ in layers])
        valid = np.logical_or.reduce([valid for _, valid in layers])
        if self.data_bar:
            valid[max(self.data_bar - box[0], 0) :] = False
        bands = bands.view(np.uint8) if bands.dtype == bool else bands
        if self.palette is not None:
            bands = self.palette[:, bands[0]]
        elif self.white is not None:
            bands = self.white - bands if bands.dtype.kind == "u" else -1.0 * bands
        return bands, valid

    def _layers(self, plane: int) -> np.ndarray:
        """The numbers of the pages that hold the channels of a plane."""
        names, lengths = zip(*self.axes, strict=True)
        numbers = np.arange(math.prod(lengths)).reshape(lengths)
        if "C" in names:
            numbers = np.moveaxis(numbers, names.index("C"), -1)
        return numbers.reshape(self.planes, -1)[plane]


def _needs_gdal(page: Any) -> bool:
    raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in (6, 7)
    foreign = raw_ycbcr or page.photometric in COLOUR_MODELS_OF_GDAL
    return foreign or any(tag in page.tags for tag in GDAL_TAGS)


def _like_the_largest(tiff: tifffile.TiffFile) -> list[Any]:
    """The file's series of images, without thumbnails and slide labels."""
    main = max(tiff.series, key=lambda series: series.keyframe.size)
    return [one for one in tiff.series if (one.shape, one.dtype) == (main.shape, main.dtype)]


def _pages(alike: list[Any]) -> list[Page]:
    pages = []
    for series in alike:
        key = series.keyframe
        decode = partial(key.decode, jpegtables=key.jpegtables, jpegheader=key.jpegheader)
        if series.is_truncated:  # Past 4 GB, ImageJ describes the first page only.
            path, step = Path(key.parent.filehandle.path), key.nbytes
            starts = range(series.dataoffset, series.dataoffset + series.nbytes, step)
            pages += [Page(path, (start,), (step,), key, decode) for start in starts]
            continue
        for page in series:
            if page is None:
                raise ValueError("some of its planes are missing")
            path = Path(page.parent.filehandle.path)
            pages.append(Page(path, page.dataoffsets, page.databytecounts, key, decode))
    return pages


def _piece_shape(page: Any) -> tuple[int, int]:
    return (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    )


def _palette(colours: np.ndarray) -> np.ndarray:
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
