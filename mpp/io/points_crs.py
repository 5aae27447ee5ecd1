"""Where a LAS file lies, and what its coordinates are measured in."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
from msgspec.structs import replace
from rasterio.crs import CRS

from mpp.core.errors import InputError
from mpp.io.georeference import map_scale
from mpp.io.scale import Scale

# The records that hold a CRS: as WKT, or as GeoTIFF's three tags, with the same numbers.
WKT, KEYS, DOUBLES, TEXTS = 2112, 34735, 34736, 34737
VERTICAL_UNIT = 4099  # A GeoTIFF key.
METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # By EPSG's codes.


def units_of(header: Any, path: Path) -> tuple[CRS | None, float, float]:
    """The horizontal CRS, and the metres in a unit of x and of z. Without a CRS, they are 1."""
    records = {
        record.record_id: record.record_data_bytes()
        for record in (*header.vlrs, *(header.evlrs or ()))
        if record.user_id == "LASF_Projection"
    }
    keys = np.frombuffer(records.get(KEYS, b""), "<u2").reshape(-1, 4)
    z_metres = METRES.get({key: value for key, _, _, value in keys.tolist()}.get(VERTICAL_UNIT, 0))
    with rasterio.Env():
        text = records.get(WKT, b"").strip(b"\0 '\"").decode(errors="replace")
        crs = CRS.from_wkt(text) if text else _from_keys(keys, records) if len(keys) else None
        if not crs:
            return None, 1.0, z_metres or 1.0
        if parts := crs.to_dict(projjson=True).get("components"):
            crs, vertical = (CRS.from_dict(part) for part in parts[:2])
            z_metres = vertical.units_factor[1]
    if crs.is_geographic:
        raise InputError(f"{path.name} is in degrees. Reproject it to a grid, such as UTM.")
    return crs, crs.units_factor[1], z_metres or crs.units_factor[1]


def scale_of(transform: tuple[float, ...], crs: CRS | None, height: int, width: int) -> Scale:
    scale = replace(map_scale(transform, crs, height, width), source="the density of points")
    return scale if crs else replace(scale, unit="m")


def _from_keys(keys: np.ndarray, records: dict[int, bytes]) -> CRS | None:
    """GDAL reads the keys, which may spell a whole projection out, from an image of one pixel."""
    keys = keys[keys[:, 0] > 0]  # Some writers pad them.
    tags: list[Any] = [
        (KEYS, "H", keys.size, [*keys[0, :3], len(keys) - 1, *keys[1:].flat]),
        (33550, "d", 3, (2, 2, 0)),
        (33922, "d", 6, (0,) * 6),
    ]
    if doubles := np.frombuffer(records.get(DOUBLES, b""), "<f8").tolist():
        tags.append((DOUBLES, "d", len(doubles), doubles))
    if texts := records.get(TEXTS):
        tags.append((TEXTS, "s", 0, texts.replace(b"\0", b"|")))
    image = io.BytesIO()
    tifffile.imwrite(image, np.zeros((1, 1), np.uint8), extratags=tags)
    with rasterio.MemoryFile(image.getvalue()) as file, file.open() as dataset:
        return dataset.crs
