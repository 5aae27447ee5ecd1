"""How large pixels are and where they lie."""

import math
from typing import Any

import msgspec
import numpy as np

from mpp.core.errors import InputError
from mpp.io.units import METRES, PIXELS, parse_length, unit_named

EDGE = 0.5
"""Our first pixel is centred on (0, 0). GDAL, ImageJ and QuPath put its corner there."""

MAP_UNITS = "map"
"""The unit of a file that has a transform and does not say what it measures in."""


class Scale(msgspec.Struct, frozen=True):
    """The size of a pixel, and the place of the image on a map if it has one.

    pixel      2 x 2, by rows: turns a step in pixels into a step in `unit`, without rotating it
    source     where the size was found
    transform  GDAL's affine map (a, b, c, d, e, f) from pixel edges to map coordinates
    crs        the map's coordinate system, as WKT
    varies     whether the size changes over the image; `pixel` then holds at its centre
    """

    pixel: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0)
    unit: str = PIXELS
    source: str = ""
    transform: tuple[float, ...] | None = None
    crs: str | None = None
    varies: bool = False

    @classmethod
    def of(cls, width: float, height: float, unit: str, source: str) -> "Scale":
        """The scale of upright pixels, `width` by `height`."""
        return cls((float(width), 0.0, 0.0, float(height)), unit, source)

    @classmethod
    def stated(cls, x: tuple[Any, ...], y: tuple[Any, ...], source: str) -> "Scale | None":
        """The scale of pixels whose sides a file gives as (size, unit), if these are lengths."""
        unit, other = unit_named(str(x[1])), unit_named(str(y[1]))
        if unit not in METRES or other not in METRES:
            return None
        width, height = float(x[0] or 0), float(y[0] or 0) * METRES[other] / METRES[unit]
        if not (0 < width < math.inf and 0 < height < math.inf):
            return None
        return cls.of(width, height, unit, source)

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.pixel, (2, 2))

    @property
    def size(self) -> float:
        """The side of a square with the area of a pixel, in `unit`."""
        return math.sqrt(abs(np.linalg.det(self.matrix)))

    @property
    def metres(self) -> float | None:
        """`size` in metres, if the unit is known."""
        return self.size * METRES[self.unit] if self.unit in METRES else None

    def in_unit(self, unit: str | None) -> "Scale":
        """The same scale, measuring in `unit` where it can."""
        if unit not in METRES or self.unit not in METRES:
            return self
        pixel = self.matrix * METRES[self.unit] / METRES[unit]
        return msgspec.structs.replace(self, pixel=tuple(pixel.ravel().tolist()), unit=unit)

    def with_pixel_size(self, pixel_size: str) -> "Scale":
        """The size that the user gave, "0.65um" or "2m,1m", at the same place on the map."""
        sides = [parse_length(side) for side in str(pixel_size).split(",")]
        if len(sides) > 2 or any(size <= 0 or unit == PIXELS for size, unit in sides):
            raise InputError(
                f"{pixel_size!r} is not a pixel size. Give a positive length with a decimal "
                "point and a unit, such as 0.65um, or a width and a height, such as 2m,1m."
            )
        (width, unit), (height, other) = sides[0], sides[-1]
        given = Scale.of(width, height * METRES[other] / METRES[unit], unit, "--pixel-size")
        return msgspec.structs.replace(given, transform=self.transform, crs=self.crs)

    def to_pixels(self, length: str | float) -> float:
        """A length such as "8um" in pixels. A bare number is in pixels already."""
        size, unit = parse_length(length)
        if unit == PIXELS:
            return size
        if self.metres is None:
            raise InputError(
                f"{length} cannot be turned into pixels: the image does not state its pixel "
                "size. Add --pixel-size, such as 0.65um, or give a bare number of pixels."
            )
        return size * METRES[unit] / self.metres

    def matrices(self, points: np.ndarray) -> np.ndarray:
        """`matrix` as it is at each of the (n, 2) points."""
        if not self.varies:
            return np.broadcast_to(self.matrix, (len(points), 2, 2))
        from mpp.io.ground import ground_matrices

        return ground_matrices(self.to_map, str(self.crs), points) / METRES[self.unit]

    def to_map(self, points: np.ndarray) -> np.ndarray:
        """Map coordinates of (n, 2) points in our pixels."""
        affine = np.reshape(self.transform or (1, 0, 0, 0, 1, 0), (2, 3))
        return (points + EDGE) @ affine[:, :2].T + affine[:, 2]

    def from_map(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_map`."""
        affine = np.reshape(self.transform or (1, 0, 0, 0, 1, 0), (2, 3))
        return (points - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T - EDGE

    def describe(self) -> str:
        """Which scale is in use and where it came from, for a message."""
        if self.unit == PIXELS:
            return "no pixel size in the file, so sizes are in pixels"
        sides = dict.fromkeys(f"{side:.4g}" for side in np.linalg.norm(self.matrix, axis=0))
        unit = "map units" if self.unit == MAP_UNITS else self.unit
        where = " at the centre" if self.varies else ""
        return f"pixels of {' x '.join(sides)} {unit}{where}, from {self.source}"
