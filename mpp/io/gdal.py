"""GeoTIFF and GDAL's other local rasters."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from mpp.core.errors import InputError
from mpp.io.alpha import is_alpha
from mpp.io.georeference import map_scale
from mpp.io.raster import RGB, Box, Pixels, Raster, check_block, check_size, named
from mpp.io.scale import Scale

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)

# A small local file can describe a raster on a server. We read only what is on the disk.
WEB_DRIVERS = {"DAAS", "EEDAI", "HTTP", "NGW", "OGCAPI", "PLMOSAIC", "STACIT", "STACTA"}
WEB_DRIVERS |= {"WCS", "WMS", "WMTS"}
SETTINGS = {"GDAL_CACHEMAX": 64 << 20, "CPL_VSIL_CURL_ALLOWED_FILENAME": "none"}


def read(path: Path) -> list[Raster]:
    """A raster, or one for each run of like pages of a TIFF."""
    try:
        with _open(path) as dataset:
            names = dataset.subdatasets if dataset.driver == "GTiff" else []
    except rasterio.errors.RasterioIOError as error:
        if "not recognized" not in str(error):
            raise
        raise InputError(
            f"{path.name} cannot be read: it is in no format that mpp knows. Save it as TIFF."
        ) from error
    rasters = [GdalRaster(path, name.removesuffix(str(path))) for name in names or [""]]
    for raster in rasters:  # Writers often place the first page only.
        same_size = (raster.height, raster.width) == (rasters[0].height, rasters[0].width)
        if same_size and not raster.scale.transform:
            raster.scale = rasters[0].scale
    series: list[Raster] = []
    for _, run in groupby(rasters, lambda r: (r.height, r.width, r.channels, r.alpha, r.scale)):
        first, *others = run
        first.pages += [other.pages[0] for other in others]
        first.stack = (("Q", len(first.pages)),)
        series.append(first)
    return series


def parts(path: Path) -> set[Path]:
    """The rasters that a VRT joins, and not one of which it is a crop."""
    with _open(path) as mosaic:
        found = set()
        for name in filter(Path.is_file, map(Path, mosaic.files)):
            with suppress(rasterio.errors.RasterioIOError), _open(name) as part:
                if part.height <= mosaic.height and part.width <= mosaic.width:
                    found.add(name)
    return found


class GdalRaster(Raster):
    """Bands are channels. `pages` has what GDAL wants before the path to open each plane."""

    clear: Sequence[int] = ()  # The values that a palette makes transparent.

    def __init__(self, path: Path, page: str = "") -> None:
        self.files, self.pages = (path,), [page]
        with _open(path, page) as dataset:
            self.height, self.width = dataset.shape
            self._check(dataset)
            kinds = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
            self.tagged = [band for band, kind in kinds.items() if kind == ColorInterp.alpha]
            self.alpha = [band for band in self.tagged if _holds_alpha(dataset, band)]
            self.bands = [band for band in kinds if band not in self.alpha]
            self.channels = _names(dataset, self.bands)
            if kinds[1] == ColorInterp.palette and len(self.bands) == 1:
                self.palette, self.clear = _palette(dataset)
            # GDAL keeps statistics in .aux.xml, which a viewer rewrites at will.
            files = [
                Path(name) for name in dataset.files if not name.endswith((".aux.xml", ".ovr"))
            ]
            self.files = tuple(dict.fromkeys([path, *files]))
            if not dataset.transform.is_identity:
                self.scale = map_scale(dataset.transform[:6], dataset.crs, *dataset.shape)

    def _check(self, dataset: Any) -> None:
        if not dataset.count and dataset.subdatasets:
            raise InputError(
                f"{self.name} holds several rasters. Save the one to search as a GeoTIFF, "
                "for instance with gdal_translate."
            )
        check_size(self.name, self.height, self.width, 1, dataset.count)
        if absent := [name for name in dataset.files if not Path(name).exists()]:
            raise InputError(
                f"{self.name} refers to {absent[0]}, which is not a file on this machine. "
                "Copy it here and refer to the copy."
            )
        rows, columns = dataset.block_shapes[0]
        check_block(self.files[0], rows * columns * np.dtype(dataset.dtypes[0]).itemsize)

    def read(self, plane: int, box: Box) -> Pixels:
        with _open(self.files[0], self.pages[plane]) as dataset:
            return self.read_from(dataset, box)

    def read_from(self, dataset: Any, box: Box) -> Pixels:
        top, left, height, width = box
        window = Window(left, top, width, height)
        bands = dataset.read(self.bands, window=window)
        valid = np.ones((height, width), bool)
        if {MaskFlags.all_valid, MaskFlags.alpha}.isdisjoint(dataset.mask_flag_enums[0]):
            valid &= dataset.read_masks(self.bands, window=window).any(axis=0)
        if self.alpha:
            valid &= dataset.read(self.alpha[0], window=window) != 0
        elif self.tagged:  # A band of data: only a collar that is 0 in all bands is hidden.
            valid &= bands.any(axis=0)
        if self.clear:
            valid &= ~np.isin(bands[0], self.clear)
        packing = np.array([dataset.scales, dataset.offsets])[:, np.subtract(self.bands, 1)]
        if (packing.T != (1, 0)).any():
            bands = bands * packing[0, :, None, None] + packing[1, :, None, None]
        return bands, valid


def read_onto(raster: Raster, scale: Scale, plane: int, box: Box) -> Pixels:
    """A window of another image's grid, filled with the nearest pixels of `raster`."""
    assert isinstance(raster, GdalRaster) and scale.transform
    top, left, height, width = box
    a, b, c, d, e, f = scale.transform
    corner = rasterio.Affine(a, b, c + a * left + b * top, d, e, f + d * left + e * top)
    # One that names no system is in the other's. If neither does, any system will do for both.
    crs = scale.crs or raster.scale.crs or "EPSG:3857"
    grid = {"crs": crs, "transform": corner, "height": height, "width": width}
    grid["src_crs"] = raster.scale.crs or crs
    with (
        _open(raster.files[0], raster.pages[plane]) as dataset,
        WarpedVRT(dataset, **grid) as warped,
    ):
        return raster.read_from(warped, (0, 0, height, width))


@contextmanager
def _open(path: Path, page: str = "") -> Iterator[Any]:
    """A dataset for one read: it cannot be shared by threads, and its cache goes with it."""
    with rasterio.Env(**SETTINGS) as gdal:
        drivers = [name for name in gdal.drivers() if name not in WEB_DRIVERS]
        with rasterio.io.DatasetReader(page + str(path), driver=drivers) as dataset:
            yield dataset


def _names(dataset: Any, bands: Sequence[int]) -> tuple[str, ...]:
    """Each band's description, else its colour, else its number."""
    descriptions, colours = dataset.descriptions, [kind.name for kind in dataset.colorinterp]
    names = [
        descriptions[band - 1] or (colours[band - 1] if colours[band - 1] in RGB else None)
        for band in bands
    ]
    return named(names, len(bands))


def _holds_alpha(dataset: Any, band: int) -> bool:
    def read_band(box: Box) -> np.ndarray:
        return dataset.read(band, window=Window(box[1], box[0], box[3], box[2]))

    return is_alpha(read_band, *dataset.shape)


def _palette(dataset: Any) -> tuple[np.ndarray, list[int]]:
    """Red, green and blue for each stored value, and the values that are transparent."""
    colours = np.array(list(dataset.colormap(1).values()), np.uint8).T
    return colours[:3], np.flatnonzero(colours[3] == 0).tolist()
