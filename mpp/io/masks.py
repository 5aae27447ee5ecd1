"""Where to search: an image that is not 0 there, or regions with names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.io.polygons import burn, touching
from mpp.io.raster import Box, Raster, decoding
from mpp.io.scale import Scale

POLYGON_SUFFIXES = {".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".kmz", ".roi", ".zip"}


@dataclass(frozen=True, eq=False)
class RasterMask:
    """A mask with the image's own pixels, or else with its own place on the map, `onto` ours."""

    raster: Raster
    onto: Scale | None = None
    plane: int = 0

    @property
    def path(self) -> Path | None:
        return self.raster.files[0] if self.raster.files else None

    @property
    def checksum(self) -> str:
        return self.raster.checksum

    def read(self, box: Box) -> np.ndarray:
        return np.logical_or.reduce(self.values(box) != 0)

    def values(self, box: Box) -> np.ndarray:
        """The stored bands, with 0 where there is no data."""
        with decoding(self.raster.name):
            if self.onto:
                from mpp.io.gdal import read_onto

                bands, valid = read_onto(self.raster, self.onto, self.plane, box)
            else:
                bands, valid = self.raster.read(self.plane, box)
        bands[~valid | np.isnan(bands)] = 0
        return bands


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
