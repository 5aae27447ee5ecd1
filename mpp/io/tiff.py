"""TIFF as microscopes write it: stacks, channels and any compression."""

import logging
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.io import microscopes
from mpp.io.alpha import is_alpha
from mpp.io.raster import (
    RGB,
    Box,
    Pixels,
    Raster,
    check_block,
    check_size,
    cut_short,
    named,
    numbered,
    split_alpha,
    warn_once,
)
from mpp.io.sidecars import has_georeference_beside
from mpp.io.tiff_pages import Page, pages_of
from mpp.io.tiff_series import Series, open_tiff, series_of

GDAL_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag", "ModelTiepointTag", "GDAL_NODATA")
SPREAD_KINDS = ("ome", "mmstack")
ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}

# What tifffile logs about a damaged file is followed by our own one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path) -> list[Raster]:
    with open_tiff(path) as tiff:
        first = tiff.pages.first
        _check_page(path, first)
        if not _needs_gdal(first) and not has_georeference_beside(path):
            _check_whole(path, tiff)
            rasters = [TiffRaster(path, k, series) for k, series in enumerate(series_of(tiff))]
            _warn_of_stray_pages(path, tiff)
            return [*rasters]
        _check_chain(path, tiff)
        orientation, scale = _orientation(first), microscopes.scale(first, None)
    from mpp.io import gdal

    placed = gdal.read(path)
    for raster in placed:
        if not raster.scale.transform:
            raster.orientation, raster.scale = orientation, scale
    return placed


def parts(path: Path) -> set[Path]:
    """The files of the data set that `path` belongs to."""
    with open_tiff(path) as tiff:
        spread = [s for s in tiff.series if s.kind in SPREAD_KINDS] if tiff.is_ome else []
        return {
            Path(p.parent.filehandle.path) for series in spread for p in series if p is not None
        }


class TiffRaster(Raster):
    """The file's axes say what is a channel and what a plane; their lengths never do.

    A layer is one channel of one plane. `layers` numbers them as (plane, channel).
    """

    def __init__(self, path: Path, number: int, series: Series) -> None:
        key = series.alike[0].keyframe
        _check_page(path, key)
        self.files, self.number, self.title = (path,), number, series.alike[0].name
        self.height, self.width, self.orientation = (
            key.imagelength,
            key.imagewidth,
            _orientation(key),
        )
        self.scale, self.data_bar = series.scale, microscopes.data_bar(key)
        self.spacing = microscopes.spacing(key, series.pixels)
        self.calibration = microscopes.calibration(key)
        self._take_axes(series.alike)
        self.pages = _pages(series)
        self._take_colours(series)
        self.files = tuple(dict.fromkeys([path, *(page.path for page in self.pages)]))

    def _take_axes(self, alike: list[Any]) -> None:
        axes, shape = "Q" + alike[0].axes.replace("I", "Q"), (len(alike), *alike[0].shape)
        sides = tuple(shape[axes.find(axis)] for axis in "YX")
        if sides != (self.height, self.width) or (axes == "QQYX" and self.width <= 4):
            raise InputError(
                f"{self.name} has its rows stored as pages. Save it with the channels first, or "
                "with tifffile's planarconfig='contig'."
            )
        others = [k for k, axis in enumerate(axes) if axis not in "YX"]
        along = [k for k in others if axes[k] not in "CS" and k < axes.index("X")]
        across = [k for k in others if k not in along]
        self.stack = tuple((axes[k], shape[k]) for k in along)
        channels = math.prod(shape[k] for k in across)
        check_size(self.name, self.height, self.width, self.planes, channels)
        self.channels = numbered(channels)
        numbers = np.arange(self.planes * len(self.channels)).reshape([shape[k] for k in others])
        self.layers = numbers.transpose(np.searchsorted(others, along + across)).reshape(
            self.planes, -1
        )

    def _take_colours(self, series: Series) -> None:
        first, count = series.alike[0], len(self.channels)
        key = first.keyframe
        samples = "S" in first.axes and count == key.samplesperpixel
        self.alpha = (
            samples
            and not ALPHA.isdisjoint(key.extrasamples[-1:])
            and is_alpha(lambda box: self._stored(0, box)[-1], self.height, self.width)
        )
        count -= self.alpha
        shown = None if microscopes.holds_measurements(key) else key.photometric
        if shown == PHOTOMETRIC.MINISWHITE:
            self.black = 2**key.bitspersample - 1
        if shown == PHOTOMETRIC.PALETTE and count == 1:
            self.palette = (key.colormap >> (8 if key.colormap.max() > 255 else 0)).astype(np.uint8)
        if samples and key.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
            self.channels = RGB + numbered(count)[3:]
        else:
            self.channels = named(microscopes.channel_names(first, series.pixels), count)

    @cached_property
    def pages(self) -> list[Page]:
        with open_tiff(self.files[0]) as tiff:
            return _pages(series_of(tiff)[self.number])

    def __getstate__(self) -> dict[str, Any]:
        """Pages hold decoders, which do not travel: another process finds its own."""
        return {name: value for name, value in vars(self).items() if name != "pages"}

    def read(self, plane: int, box: Box) -> Pixels:
        bands, valid = split_alpha(self._stored(plane, box), self.alpha)
        if self.data_bar:
            valid[max(self.data_bar - box[0], 0) :] = False
        if self.calibration:
            offset, factor = self.calibration
            bands = offset + factor * bands.astype(np.float32)
        return bands, valid

    def _stored(self, plane: int, box: Box) -> np.ndarray:
        pages, layers = np.divmod(self.layers[plane], self.layers.size // len(self.pages))
        windows = {page: self.pages[page].read(box) for page in set(pages)}
        bands = np.stack([windows[page][layer] for page, layer in zip(pages, layers, strict=True)])
        return bands.view(np.uint8) if bands.dtype == bool else bands


def _pages(series: Series) -> list[Page]:
    return [page for one in series.alike for page in pages_of(one)]


def _orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _check_page(path: Path, page: Any) -> None:
    """Believe a page only if the file can hold what it claims."""
    check_size(path.name, page.imagelength, page.imagewidth, 1, page.samplesperpixel)
    ends, size = np.add(page.dataoffsets, page.databytecounts), page.parent.filehandle.size
    too_few = len(ends) < math.prod(page.chunked) or (page.is_final and page.nbytes > size)
    if too_few or ends.max() > size:
        raise cut_short(path)
    if not page.is_final:
        check_block(path, math.prod(page.chunks) * page.dtype.itemsize)


def _check_whole(path: Path, tiff: TiffFile) -> None:
    """tifffile takes what is left of a damaged stack for a shorter one."""
    first = tiff.series[0]
    if first.kind in ("generic", "uniform", "shaped"):
        _check_chain(path, tiff)
        # A very large ImageJ stack has no chain: its further planes simply follow the first.
        if tiff.is_imagej and tiff.filehandle.size > 2 * first.nbytes + 4096:
            raise cut_short(path)


def _check_chain(path: Path, tiff: TiffFile) -> None:
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise cut_short(path)


def _warn_of_stray_pages(path: Path, tiff: TiffFile) -> None:
    """Pages that were added to a file without a word in its metadata."""
    if tiff.series[0].kind in ("imagej", "ome"):
        stray = len(tiff.pages) - sum(len(series) for series in tiff.series)
        if stray > 0:
            warn_once(path, f"not searched, as its metadata omit them: {counted(stray, 'page')}.")


def _needs_gdal(page: Any) -> bool:
    """Maps do, and so do the colour models that tifffile does not turn into RGB."""
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    foreign = page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
    foreign |= page.photometric == PHOTOMETRIC.YCBCR and not jpeg
    return foreign or any(tag in page.tags for tag in GDAL_TAGS)
