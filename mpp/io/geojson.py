"""GeoJSON: RFC 7946 for an image with a coordinate system, QuPath's pixels for any other."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
import shapely.affinity

from mpp.core.errors import InputError
from mpp.io.atomic import atomic
from mpp.io.planes import Located, depth_and_time
from mpp.io.scale import EDGE, Scale
from mpp.io.tables import Columns, batches

PIXEL_DECIMALS = 4
DEGREE_DECIMALS = 9  # A tenth of a millimetre: drone pictures have pixels of a centimetre.


def write_geojson(
    path: Path,
    polygons: Iterable[np.ndarray],
    columns: Columns,
    scale: Scale,
    image: Located | None = None,
    classes: Iterable[str] = (),
) -> None:
    """A feature for each row of `columns`, on the plane of `image`. Polygons come in batches."""
    z, t = (max(k - 1, 0) for k in depth_and_time(image)) if image else (0, 0)
    # QuPath looks for the plane in the geometry, and takes the first if there is none.
    plane = f',"plane":{{"c":-1,"z":{z},"t":{t}}}' if (z or t) and not scale.crs else ""
    geometries = chain.from_iterable(_geometries(batch, scale, plane) for batch in polygons)
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","generator":"mpp","features":[')
        for k, (geometry, row) in enumerate(zip(geometries, _rows(columns), strict=True)):
            properties = row if scale.crs else row | _for_qupath(row, classes)
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write((b",\n" if k else b"\n") + msgspec.json.encode(feature))
        file.write(b"\n]}\n")


def _rows(columns: Columns) -> Iterator[dict[str, Any]]:
    for part in batches(len(columns["id"])):
        for row in zip(*(values[part].tolist() for values in columns.values()), strict=True):
            yield dict(zip(columns, row, strict=True))


def _for_qupath(row: dict[str, Any], classes: Iterable[str]) -> dict[str, Any]:
    """QuPath shows numbers only from `measurements`, and takes anything else for an annotation."""
    numbers = {k: float(v) for k, v in row.items() if not isinstance(v, str) and math.isfinite(v)}
    first = next(({"classification": {"name": name}} for name in classes if row[name]), {})
    return {"objectType": "detection", "name": str(row["id"]), "measurements": numbers} | first


def _geometries(polygons: np.ndarray, scale: Scale, plane: str) -> list[msgspec.Raw]:
    if scale.crs:
        placed, decimals = _in_degrees(polygons, scale), DEGREE_DECIMALS
    else:
        placed, decimals = shapely.transform(polygons, lambda xy: xy + EDGE), PIXEL_DECIMALS
    rounded = shapely.transform(placed, lambda xy: xy.round(decimals))
    texts = shapely.to_geojson(shapely.orient_polygons(rounded))
    return [msgspec.Raw(f"{text[:-1]}{plane}}}") for text in texts]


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
