"""Users' polygons and points, brought into an image's pixels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from energies.errors import InputError
from mpp.io.raster import decoding
from mpp.io.readers import existing_file
from mpp.io.scale import EDGE, Scale

Bounds = tuple[float, float, float, float]

NAME_FIELDS = ("name", "region", "label", "id")


def read_geometries(
    path: str | Path, scale: Scale, within: Bounds | None = None
) -> tuple[list[str], np.ndarray]:
    """The names and valid shapely geometries in a vector file or Fiji ROIs, in our pixels.

    For an image without a coordinate system, the file is in pixels as QuPath and Fiji count
    them. `within` (left, top, right, bottom) leaves out what lies wholly elsewhere.
    """
    path = existing_file(path)
    with decoding(path.name, "polygons"):
        if path.suffix.lower() in (".roi", ".zip"):
            from mpp.io.rois import read_rois

            names, geometries = read_rois(path)
        else:
            names, geometries, crs = _read_layer(path)
            geometries = shapely.transform(geometries, _to_pixels(path, crs, geometries, scale))
    keep = shapely.is_geometry(geometries) & ~shapely.is_empty(geometries)
    if within:
        keep &= shapely.intersects(shapely.envelope(geometries), shapely.box(*within))
    geometries = geometries[keep]
    broken = ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
    return [names[k] for k in np.flatnonzero(keep)], geometries


def _read_layer(path: Path) -> tuple[list[str], np.ndarray, str | None]:
    import pyogrio

    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if len(layers) > 1:
        raise InputError(
            f"{path.name} has several layers ({', '.join(layers)}). Save the one to use alone."
        )
    layer = layers[0] if layers else None
    about, _, wkb, values = pyogrio.raw.read(path, layer=layer, force_2d=True)
    fields = {name.lower(): column for name, column in zip(about["fields"], values, strict=True)}
    given = next((fields[name] for name in NAME_FIELDS if name in fields), [None] * len(wkb))
    names = [_name(value) or str(number) for number, value in enumerate(given, 1)]
    return names, shapely.from_wkb(wkb, on_invalid="fix"), about["crs"]


def _name(value: Any) -> str:
    return "" if value is None or value != value else str(value)  # A null number is NaN.


def _to_pixels(
    path: Path, crs: str | None, geometries: np.ndarray, scale: Scale
) -> Callable[[np.ndarray], np.ndarray]:
    """The map from a layer's coordinates to our pixels."""
    # GDAL says WGS 84 of any GeoJSON that names no system, whatever its numbers.
    assumed = crs in ("EPSG:4326", "EPSG:4979") and path.suffix.lower() in (".geojson", ".json")
    if scale.crs is None:
        if crs is None or assumed:
            return lambda points: points - EDGE
        if scale.transform is None:
            raise InputError(
                f"{path.name} is in map coordinates and the image is not georeferenced. "
                "Georeference the image, or draw on it in pixels, as QuPath and Fiji do."
            )
        return scale.from_map
    if crs is None or (assumed and (abs(shapely.get_coordinates(geometries)) > (360, 90)).any()):
        return scale.from_map
    from mpp.io.ground import reproject

    return lambda points: scale.from_map(reproject(points, crs, str(scale.crs)))
