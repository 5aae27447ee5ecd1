"""Traced outlines in their final form: rounded as a file holds them, or given up for a shape."""

import base64
import zlib
from dataclasses import replace

import msgspec
import numpy as np
import shapely

from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.model.model import Model
from mpp.shapes.fitting import fitted
from mpp.shapes.table import ObjectTable

PER_PIXEL = 100  # Corners lie on a grid so fine.
AT_ONCE = 10_000  # Outlines whose corners are held as floats.


class StoredOutlines(msgspec.Struct):
    """Rings of so many `corners` each, 0 for none.

    `steps` leads from each corner to the next, in x and y and in hundredths of a pixel: 32-bit
    little-endian integers, deflated, in Base64.
    """

    corners: list[int]
    steps: str

    @classmethod
    def of(cls, outlines: np.ndarray) -> "StoredOutlines | None":
        parts = np.split(outlines, range(AT_ONCE, len(outlines), AT_ONCE))
        points = [np.rint(PER_PIXEL * shapely.get_coordinates(p)).astype("<i4") for p in parts]
        steps = np.diff(np.vstack(points), axis=0, prepend=np.int32(0)).astype("<i4").tobytes()
        text = base64.b64encode(zlib.compress(steps, 1)).decode()
        return cls(shapely.get_num_coordinates(outlines).tolist(), text) if steps else None

    def restored(self) -> np.ndarray:
        """The polygons. Raises ValueError if these are none."""
        corners, outlines = np.array(self.corners), np.full(len(self.corners), None)
        try:
            packed = base64.b64decode(self.steps)
            steps = zlib.decompressobj().decompress(packed, 8 * max(sum(self.corners), 1))
            points = np.frombuffer(steps, "<i4").reshape(-1, 2).cumsum(axis=0, dtype=float)
            points /= PER_PIXEL
            ends = np.append(0, corners[corners > 0].cumsum())
            if ends[-1] != len(points):
                raise ValueError("its outlines are damaged")
            rings = ends, np.arange(len(ends))
            outlines[corners > 0] = shapely.from_ragged_array(3, points, rings)
        except (zlib.error, OverflowError, shapely.errors.GEOSException) as error:
            raise ValueError("its outlines are damaged") from error
        return outlines


def finished(table: ObjectTable, maps: Maps, box: Box, model: Model) -> ObjectTable:
    """The objects of `box` in the image's pixels, with the outlines that `model` asks for."""
    if model.outline == "shape":
        whole = fitted(table.objects, table.outlines)
        return maps.to_image(ObjectTable(whole, table.scores, table.columns), box)
    table = maps.to_image(table, box)
    return replace(table, outlines=on_grid(table.outlines))


def on_grid(outlines: np.ndarray) -> np.ndarray:
    """Each polygon as one valid ring with rounded corners, or None if nothing is left of it."""
    outlines = shapely.transform(outlines, lambda xy: np.rint(PER_PIXEL * xy) / PER_PIXEL)
    plain = (shapely.get_type_id(outlines) == 3) & (shapely.get_num_interior_rings(outlines) == 0)
    sound = plain & shapely.is_valid(outlines) & (shapely.area(outlines) > 0)
    for k in np.flatnonzero(~sound & ~shapely.is_missing(outlines)):
        mended = shapely.make_valid(outlines[k], method="structure", keep_collapsed=False)
        parts = shapely.get_parts(shapely.set_precision(mended, 1 / PER_PIXEL))
        largest = max(parts, key=shapely.area, default=shapely.Polygon())
        ring = np.rint(PER_PIXEL * shapely.get_coordinates(largest.exterior)) / PER_PIXEL
        outlines[k] = shapely.Polygon(ring) if len(ring) else None
    return outlines
