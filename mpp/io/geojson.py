"""GeoJSON: RFC 7946 for an image with a coordinate system, QuPath's pixels for any other."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
import shapely.affinity

from energies.errors import InputError
from mpp.io.atomic import atomic
from mpp.io.scale import EDGE, Scale
from mpp.io.tables import ROWS_AT_ONCE, Columns

PIXEL_DECIMALS = 4
DEGREE_DECIMALS = 9  # A tenth of a millimetre: drone pictures have pixels of a centimetre.


def write_geojson(path: Path, polygons: np.ndarray, columns: Columns, scale: Scale) -> None:
    """A feature per polygon, with its row of `columns` as properties."""
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for k, feature in enumerate(_features(polygons, columns, scale)):
            file.write((b",\n" if k else b"\n") + msgspec.json.encode(feature))
        file.write(b"\n]}\n")


def _features(polygons: np.ndarray, columns: Columns, scale: Scale) -> Iterator[dict[str, Any]]:
    numeric = [name for name, values in columns.items() if values.dtype.kind in "biuf"]
    for start in range(0, len(polygons), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        rows = zip(*(values[part].tolist() for values in columns.values()), strict=True)
        for geometry, row in zip(_geometries(polygons[part], scale), rows, strict=True):
            properties = dict(zip(columns, row, strict=True))
            if not scale.crs:
                properties |= _for_qupath(properties, numeric)
            yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _for_qupath(row: dict[str, Any], numeric: list[str]) -> dict[str, Any]:
    """QuPath shows numbers only from `measurements`, and takes anything else for an annotation."""
    numbers = {name: float(row[name]) for name in numeric if row[name] == row[name]}
    return {"objectType": "detection", "name": str(row["id"]), "measurements": numbers}


def _geometries(polygons: np.ndarray, scale: Scale) -> list[msgspec.Raw]:
    if scale.crs:
        placed, decimals = _in_degrees(polygons, scale), DEGREE_DECIMALS
    else:
        placed, decimals = shapely.transform(polygons, lambda xy: xy + EDGE), PIXEL_DECIMALS
    rounded = shapely.transform(placed, lambda xy: xy.round(decimals))
    return list(map(msgspec.Raw, shapely.to_geojson(shapely.orient_polygons(rounded))))


def _in_degrees(polygons: np.ndarray, scale: Scale) -> np.ndarray:
    from mpp.io.ground import LONGITUDE_LATITUDE, reproject

    def degrees(points: np.ndarray) -> np.ndarray:
        moved = reproject(scale.to_map(points), str(scale.crs), LONGITUDE_LATITUDE)
        return _wrapped(moved, start=-180)

    try:
        placed = shapely.transform(polygons, degrees)
    except InputError as error:
        raise InputError(
            "GeoJSON holds longitudes and latitudes on Earth, and this image's coordinate "
            "system gives none. Write gpkg, which keeps the image's own."
        ) from error
    west, _, east, _ = shapely.bounds(placed).T
    for k in np.flatnonzero(east - west > 180):
        placed[k] = _cut_at_antimeridian(placed[k])
    return placed


def _cut_at_antimeridian(polygon: shapely.Geometry) -> shapely.Geometry:
    whole = shapely.make_valid(shapely.transform(polygon, lambda xy: _wrapped(xy, start=0)))
    near, beyond = (whole & shapely.box(west, -90, west + 180, 90) for west in (0, 180))
    parts = shapely.get_parts([near, shapely.affinity.translate(beyond, -360)])
    return shapely.multipolygons(parts[shapely.area(parts) > 0])


def _wrapped(points: np.ndarray, start: float) -> np.ndarray:
    """Longitudes brought into the 360 degrees from `start`."""
    return np.column_stack([(points[:, 0] - start) % 360 + start, points[:, 1]])
