"""GeoTIFF and GDAL's other local rasters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from mpp.core.errors import InputError
from mpp.io.georeference import map_scale
from mpp.io.raster import RGB, Box, Pixels, Raster
from mpp.io.scale import Scale

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)

# A small local file can describe a raster on a server. We read only what is on the disk.
WEB_DRIVERS = {"DAAS", "EEDAI", "HTTP", "NGW", "OGCAPI", "PLMOSAIC", "STACIT", "STACTA"}
WEB_DRIVERS |= {"WCS", "WMS", "WMTS"}
SETTINGS = {"GDAL_CACHEMAX": 64 << 20, "CPL_VSIL_CURL_ALLOWED_FILENAME": "none"}


class GdalRaster(Raster):
    """One plane, whose bands are its channels."""

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        with _open(path) as dataset:
            self.height, self.width = dataset.shape
            kinds = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
            self.alpha = [band for band, kind in kinds.items() if kind == ColorInterp.alpha]
            self.bands = [band for band in kinds if band not in self.alpha]
            self.palette = _palette(dataset) if kinds.get(1) == ColorInterp.palette else None
            self.channels = RGB if self.palette is not None else _names(dataset, self.bands)
            self._check(dataset)
            # GDAL keeps statistics in .aux.xml, which a viewer rewrites at will.
            parts = [
                Path(name) for name in dataset.files if not name.endswith((".aux.xml", ".ovr"))
            ]
            self.files = tuple(dict.fromkeys([path, *parts]))
            if not dataset.transform.is_identity:
                self.scale = map_scale(dataset.transform[:6], dataset.crs, *dataset.shape)

    def _check(self, dataset: Any) -> None:
        if not dataset.count and dataset.subdatasets:
            raise InputError(
                f"{self.name} holds several rasters. Save the one to search as a GeoTIFF, "
                "for instance with gdal_translate."
            )
        self.check_size()
        if absent := [name for name in dataset.files if not Path(name).exists()]:
            raise InputError(
                f"{self.name} refers to {absent[0]}, which is not a file on this machine. "
                "Copy it here and refer to the copy."
            )
        rows, columns = dataset.block_shapes[0]
        self.check_block(rows * columns * np.dtype(dataset.dtypes[0]).itemsize)

    def read(self, plane: int, box: Box) -> Pixels:
        with _open(self.files[0]) as dataset:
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
        if self.palette is not None and not self.as_stored:
            colours = self.palette[:, bands[0]]
            return colours[:3], valid & (colours[3] != 0)
        packing = np.array([dataset.scales, dataset.offsets])[:, np.subtract(self.bands, 1)]
        if (packing.T != (1, 0)).any():
            bands = bands * packing[0, :, None, None] + packing[1, :, None, None]
        return bands, valid


def read_onto(raster: Raster, scale: Scale, box: Box) -> Pixels:
    """A window of another image's grid, filled with the nearest pixels of `raster`."""
    assert isinstance(raster, GdalRaster) and scale.transform
    top, left, height, width = box
    a, b, c, d, e, f = scale.transform
    corner = rasterio.Affine(a, b, c + a * left + b * top, d, e, f + d * left + e * top)
    grid = {"crs": scale.crs, "transform": corner, "height": height, "width": width}
    with _open(raster.files[0]) as dataset, WarpedVRT(dataset, **grid) as warped:
        return raster.read_from(warped, (0, 0, height, width))


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """A dataset for one read: it cannot be shared by threads, and its cache goes with it."""
    with rasterio.Env(**SETTINGS) as gdal:
        drivers = [name for name in gdal.drivers() if name not in WEB_DRIVERS]
        with rasterio.io.DatasetReader(str(path), driver=drivers) as dataset:
            yield dataset


def _names(dataset: Any, bands: list[int]) -> tuple[str, ...]:
    """Each band's description, else its colour, else its number."""
    descriptions, colours = dataset.descriptions, [kind.name for kind in dataset.colorinterp]
    names = [
        descriptions[band - 1] or (colours[band - 1] if colours[band - 1] in RGB else None)
        for band in bands
    ]
    return tuple(n if n and names.count(n) == 1 else str(k) for k, n in enumerate(names, 1))


def _palette(dataset: Any) -> np.ndarray:
    """Red, green, blue and alpha for each stored value."""
    colours = np.zeros((4, np.iinfo(dataset.dtypes[0]).max + 1), np.uint8)
    for value, colour in dataset.colormap(1).items():
        colours[:, value] = colour
    return colours
