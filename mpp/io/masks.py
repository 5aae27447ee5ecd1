"""Where to search: an image that is not 0 there, or polygons."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.io.polygons import burn, touching
from mpp.io.raster import Box, Raster, checksum, decoding
from mpp.io.readers import existing_file, open_raster
from mpp.io.scale import Scale

POLYGON_SUFFIXES = {".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".roi", ".zip"}


@dataclass(frozen=True, eq=False)
class RasterMask:
    """A mask with the image's own pixels, or else with its own place on the map, `onto` ours."""

    raster: Raster
    onto: Scale | None = None

    @property
    def path(self) -> Path | None:
        return self.raster.files[0] if self.raster.files else None

    @property
    def checksum(self) -> str:
        return self.raster.checksum

    def read(self, box: Box) -> np.ndarray:
        with decoding(self.raster.name):
            if self.onto:
                from mpp.io.gdal import read_onto

                bands, valid = read_onto(self.raster, self.onto, box)
            else:
                bands, valid = self.raster.read(0, box)
        return valid & ((bands != 0) & ~np.isnan(bands)).any(axis=0)


@dataclass(frozen=True, eq=False)
class Regions:
    """Named polygons in the image's pixels. Each gets its own count and density."""

    names: list[str]
    polygons: np.ndarray
    path: Path | None
    checksum: str

    @cached_property
    def bounds(self) -> np.ndarray:
        import shapely

        return shapely.bounds(self.polygons)

    def read(self, box: Box) -> np.ndarray:
        near = self.polygons[touching(self.bounds, box)]
        return burn(near, np.ones(len(near), int), box) > 0

    def members(self, points: np.ndarray) -> list[np.ndarray]:
        """For each region, the indices of the (n, 2) points that it holds."""
        import shapely

        region, point = shapely.STRtree(shapely.points(points)).query(self.polygons, "intersects")
        return np.split(point, np.searchsorted(region, np.arange(1, len(self.names))))

    def name_at(self, points: np.ndarray) -> np.ndarray:
        """For each point, the name of the first region that holds it."""
        names = np.full(len(points), "", object)
        for name, held in reversed(list(zip(self.names, self.members(points), strict=True))):
            names[held] = name
        return names


Mask = RasterMask | Regions


def open_mask(source: str | Path | np.ndarray | Mask, image: Raster) -> Mask:
    """The mask in a file or an array, laid over `image`."""
    if isinstance(source, Mask):
        return source
    if isinstance(source, str | Path) and Path(source).suffix.lower() in POLYGON_SUFFIXES:
        return _regions(existing_file(source), image)
    mask = open_raster(source)
    mask.as_stored = True  # 0 is outside, whatever its colour.
    if mask.planes > 1:
        raise InputError(
            f"The mask {mask.name} has {mask.planes} planes. Give one with a single plane."
        )
    same_size = (mask.height, mask.width) == (image.height, image.width)
    ours, its = image.scale, mask.scale
    if (
        ours.crs
        and its.crs
        and not (same_size and (ours.crs, ours.transform) == (its.crs, its.transform))
    ):
        return RasterMask(mask, ours)
    if not same_size:
        raise InputError(
            f"The mask {mask.name} is {mask.height} x {mask.width} pixels and {image.name} is "
            f"{image.height} x {image.width}. Give a mask of the same size, or georeference both."
        )
    return RasterMask(mask)


def _regions(path: Path, image: Raster) -> Regions:
    import shapely

    from mpp.io.vectors import read_geometries

    frame = shapely.box(-0.5, -0.5, image.width - 0.5, image.height - 0.5)
    names, geometries = read_geometries(path, image.scale, within=frame.bounds)
    keep = np.flatnonzero(shapely.area(shapely.intersection(geometries, frame)) > 0)
    if not len(keep):
        raise InputError(
            f"No polygon of the mask {path.name} lies on {image.name}. "
            "Check that it holds areas, and that both have the right coordinate system."
        )
    return Regions([names[k] for k in keep], geometries[keep], path, checksum(path))
