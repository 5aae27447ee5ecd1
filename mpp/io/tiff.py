"""TIFF as microscopes write it: stacks, channels and any compression."""

import logging
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from mpp.core.errors import InputError
from mpp.io import microscopes
from mpp.io.raster import RGB, Box, Pixels, Raster, numbered, split_alpha
from mpp.io.tiff_pages import Page, pages_of

GDAL_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag", "ModelTiepointTag", "GDAL_NODATA")
ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}

# What tifffile logs about a damaged file is followed by our own one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class TiffRaster(Raster):
    """The file's axes say what is a channel and what a plane; their lengths never do.

    A layer is one channel of one plane. `layers` numbers them as (plane, channel).
    """

    palette: np.ndarray | None = None

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        with TiffFile(path) as tiff:
            self._take_size(tiff.pages.first)
            self.needs_gdal = _needs_gdal(tiff.pages.first)
            if self.needs_gdal:
                return
            alike = _like_the_largest(tiff)
            self._check_whole(tiff, alike)
            self._take_size(alike[0].keyframe)
            self._take_axes(alike)
            self._take_colours(tiff, alike[0])
            self.scale, self.data_bar = microscopes.scale(tiff), microscopes.data_bar(tiff)
            self.pages = [page for series in alike for page in pages_of(series)]
        self.files = tuple(dict.fromkeys([path, *(page.path for page in self.pages)]))

    def _take_size(self, page: Any) -> None:
        """Believe a page only if the file can hold what it claims."""
        self.height, self.width = page.imagelength, page.imagewidth
        self.channels = numbered(page.samplesperpixel)
        self.check_size()
        ends, size = np.add(page.dataoffsets, page.databytecounts), page.parent.filehandle.size
        too_few = len(ends) < math.prod(page.chunked) or (page.is_final and page.nbytes > size)
        if too_few or ends.max() > size:
            raise self._cut_short()
        if not page.is_final:
            self.check_block(math.prod(page.chunks) * page.dtype.itemsize)

    def _check_whole(self, tiff: TiffFile, alike: list[Any]) -> None:
        """tifffile takes what is left of a damaged stack for a shorter one."""
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        broken_chain = tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)
        # A very large ImageJ stack has no chain: its further planes simply follow the first.
        left_over = tiff.is_imagej and tiff.filehandle.size > 2 * alike[0].nbytes + 4096
        if alike[0].kind in ("generic", "uniform") and (broken_chain or left_over):
            raise self._cut_short()
        if others := len(tiff.series) - len(alike):
            logging.getLogger("mpp").warning(
                f"{self.name}: only its largest image is searched, not the {others} other(s)."
            )

    def _cut_short(self) -> InputError:
        return InputError(
            f"{self.name} is cut short or damaged: it holds fewer pixels than it claims. "
            "Copy or export it again."
        )

    def _take_axes(self, alike: list[Any]) -> None:
        axes, shape = "R" + alike[0].axes, (len(alike), *alike[0].shape)
        sides = tuple(shape[axes.find(axis)] for axis in "YX")
        if sides != (self.height, self.width) or (axes == "RQYX" and self.width <= 4):
            raise InputError(
                f"{self.name} has its rows stored as pages. Save it with the channels first, or "
                "with tifffile's planarconfig='contig'."
            )
        others = [k for k, axis in enumerate(axes) if axis not in "YX"]
        along = [k for k in others if axes[k] not in "CS" and k < axes.index("X")]
        across = [k for k in others if k not in along]
        self.stack = tuple((axes[k], shape[k]) for k in along)
        self.channels = numbered(min(math.prod(shape[k] for k in across), 1 << 16))
        self.check_size()
        numbers = np.arange(self.planes * len(self.channels)).reshape([shape[k] for k in others])
        self.layers = numbers.transpose(np.searchsorted(others, along + across)).reshape(
            self.planes, -1
        )

    def _take_colours(self, tiff: TiffFile, series: Any) -> None:
        key, count = series.keyframe, len(self.channels)
        samples = "S" in series.axes and count == key.samplesperpixel
        self.alpha = samples and not ALPHA.isdisjoint(key.extrasamples[-1:])
        count -= self.alpha
        # To a microscopist a lookup table is only a way to display what was measured.
        shown = None if tiff.is_imagej or tiff.is_ome else key.photometric
        self.white = 2**key.bitspersample - 1 if shown == PHOTOMETRIC.MINISWHITE else None
        if shown == PHOTOMETRIC.PALETTE and count == 1:
            self.palette = (key.colormap >> (8 if key.colormap.max() > 255 else 0)).astype(np.uint8)
            self.channels = RGB
        elif samples and key.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
            self.channels = RGB + numbered(count)[3:]
        else:
            names = microscopes.channel_names(tiff)
            self.channels = names if len(names) == count else numbered(count)

    @cached_property
    def pages(self) -> list[Page]:
        with TiffFile(self.files[0]) as tiff:
            return [page for series in _like_the_largest(tiff) for page in pages_of(series)]

    def __getstate__(self) -> dict[str, Any]:
        """Pages hold decoders, which do not travel: another process finds its own."""
        return {name: value for name, value in vars(self).items() if name != "pages"}

    def read(self, plane: int, box: Box) -> Pixels:
        pages, layers = np.divmod(self.layers[plane], self.layers.size // len(self.pages))
        windows = {page: self.pages[page].read(box) for page in set(pages)}
        bands = np.stack([windows[page][layer] for page, layer in zip(pages, layers, strict=True)])
        bands, valid = split_alpha(
            bands.view(np.uint8) if bands.dtype == bool else bands, self.alpha
        )
        if self.data_bar:
            valid[max(self.data_bar - box[0], 0) :] = False
        return (bands if self.as_stored else self._as_shown(bands)), valid

    def _as_shown(self, bands: np.ndarray) -> np.ndarray:
        if self.palette is not None:
            return self.palette[:, bands[0]]
        if self.white is not None:
            return self.white - bands if bands.dtype.kind == "u" else -1.0 * bands
        return bands


def _needs_gdal(page: Any) -> bool:
    """Maps do, and so do the colour models that tifffile does not turn into RGB."""
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    foreign = page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
    foreign |= page.photometric == PHOTOMETRIC.YCBCR and not jpeg
    return foreign or any(tag in page.tags for tag in GDAL_TAGS)


def _like_the_largest(tiff: TiffFile) -> list[Any]:
    """The file's series of images, without thumbnails and slide labels."""
    main = max(tiff.series, key=lambda series: series.keyframe.size)
    return [one for one in tiff.series if (one.shape, one.dtype) == (main.shape, main.dtype)]
