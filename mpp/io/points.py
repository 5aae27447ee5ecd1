"""Laser scans in LAS or LAZ, gridded: each pixel holds the height of its highest point, in metres.

If the file has a class of ground points, that height is above the ground.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import laspy
import numpy as np
from scipy import ndimage

from energies.landscapes.terrain import interpolated
from mpp.core.errors import InputError
from mpp.core.once import once
from mpp.io.gaps import REACH, bridged
from mpp.io.points_crs import scale_of, units_of
from mpp.io.raster import Box, Pixels, Raster, numbered, slices

CHUNK = 500_000  # Points.
# A pixel's side in metres, and the pulses per m² that it needs. That is one in each, and more in
# the finest, which add little to roofs or crowns.
PIXELS = {0.25: 50, 0.5: 4, 0.75: 1.8, 1.0: 1, 1.5: 0.45, 2.0: 0.25, 3.0: 0.11, 5.0: 0}
GROUND_CELL, PATCH = 2.0, 10.0  # In metres. The density is that of the patches with any point.
GROUND, NOISE = (2,), (7, 18)  # The classes of the ASPRS's specification.
MOST_PIXELS = 250_000_000


class Grid(NamedTuple):
    """In the file's units: the upper left corner, a pixel's side, and the metres in one of z."""

    left: float
    top: float
    pixel: float
    height: int
    width: int
    z_metres: float
    cell: int  # The side, in pixels, of the cells of the ground.


def read(path: Path) -> list[Raster]:
    return [PointRaster(path)]


class PointRaster(Raster):
    """The points are gridded when pixels are first read."""

    def __init__(self, path: Path) -> None:
        self.files, self.channels = (path,), numbered(1)
        with laspy.open(path, read_evlrs=True) as file:
            header = file.header
        crs, metres, z_metres = units_of(header, path)
        (left, bottom, _), (right, top, _) = header.mins.tolist(), header.maxs.tolist()
        density = _density(path, header, metres)
        side = next(side for side, least in PIXELS.items() if density >= least)
        pixel = side / metres
        left, top = math.floor(left / pixel) * pixel, math.ceil(top / pixel) * pixel
        self.height, self.width = (
            max(math.ceil(s / pixel), 1) for s in (top - bottom, right - left)
        )
        if self.height * self.width > MOST_PIXELS:
            raise InputError(
                f"{path.name} spans {self.width:,} x {self.height:,} pixels of {side:g} m, and the "
                f"limit is {MOST_PIXELS:,}. Remove stray points, or cut it into tiles."
            )
        cell = max(round(GROUND_CELL / side), 1)
        self.grid = Grid(left, top, pixel, self.height, self.width, z_metres, cell)
        self.scale = scale_of((pixel, 0, left, 0, -pixel, top), crs, self.height, self.width)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_once", "layers")}

    @once
    def layers(self) -> tuple[np.ndarray, np.ndarray | None]:
        return _gridded(self.files[0], self.files[0].stat().st_mtime_ns, self.grid)

    def read(self, plane: int, box: Box) -> Pixels:
        (top, left, height, width), (surface, ground) = box, self.layers
        above, before = min(top, 2 * REACH), min(left, 2 * REACH)
        wider = top - above, left - before, above + height + 2 * REACH, before + width + 2 * REACH
        band = surface[slices(wider)].copy()
        inner = slices((above, before, height, width))
        band, valid = (each[inner] for each in bridged(band, np.isfinite(band)))
        if ground is not None:
            start = (np.array([top, left]) + 0.5) / self.grid.cell - 0.5
            steps = [1 / self.grid.cell] * 2
            band = band - ndimage.affine_transform(
                ground, steps, start, band.shape, order=1, mode="nearest"
            )
        return band[None], valid


def _chunks(path: Path) -> Iterator[Any]:
    with laspy.open(path) as file:
        count = 0
        for points in file.chunk_iterator(CHUNK):
            count += len(points)
            yield points
        if count < file.header.point_count:
            raise InputError(f"{path.name} holds fewer points than it claims. Copy it again.")


def _density(path: Path, header: Any, metres: float) -> float:
    """Pulses per m². A survey may fill little of its bounds, so the first points are asked too."""
    if (points := next(_chunks(path), None)) is None:
        raise InputError(f"{path.name} holds no points. Export it again.")
    firsts = np.count_nonzero(np.asarray(points.return_number) <= 1) or len(points)
    x, y = (np.asarray(values) * metres // PATCH for values in (points.x, points.y))
    bounds = np.prod((header.maxs - header.mins)[:2]) * metres**2
    overall = header.point_count * firsts / len(points) / max(bounds, 1)
    return max(overall, firsts / len(np.unique(x + 1j * y)) / PATCH**2)


@lru_cache(maxsize=1)  # The workers of a cluster get the raster anew for each tile.
def _gridded(path: Path, _changed: int, grid: Grid) -> tuple[np.ndarray, np.ndarray | None]:
    """The highest point in each pixel or else -inf, and the ground on its coarser cells."""
    shape = grid.height, grid.width
    surface = np.full(shape, -np.inf, np.float32)
    totals, counts = np.zeros((2, *(-(-side // grid.cell) for side in shape)))
    for points in _chunks(path):
        classes = np.asarray(points.classification)
        kept = ~(np.isin(classes, NOISE) | np.asarray(points.withheld, bool))
        x, y, z = (np.asarray(values)[kept] for values in (points.x, points.y, points.z))
        places = np.array([grid.top - y, x - grid.left]) / grid.pixel
        if (places < -1).any() or (shape + np.ones(2) < places.T).any():
            raise InputError(
                f"{path.name} has points outside the bounds in its header. Save it again, "
                f"as with: pdal translate {path.name} mended.laz"
            )
        row, column = places.astype(np.intp).clip(0, np.subtract(shape, 1)[:, None])
        z *= grid.z_metres
        np.maximum.at(surface.ravel(), row * grid.width + column, z.astype(np.float32))
        bare = np.isin(classes[kept], GROUND)
        cells = row[bare] // grid.cell * totals.shape[1] + column[bare] // grid.cell
        np.add.at(totals.ravel(), cells, z[bare])
        np.add.at(counts.ravel(), cells, 1.0)
    if not counts.any():
        return surface, None
    return surface, interpolated((totals / np.maximum(counts, 1)).astype(np.float32), counts > 0)
