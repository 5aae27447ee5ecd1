"""Users' polygons and points, brought into an image's pixels."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.raster import decoding
from mpp.io.readers import existing_file
from mpp.io.scale import EDGE, Scale

Bounds = tuple[float, ...]

GEOJSON = (".geojson", ".json")
NAME_FIELDS = ("name", "region", "label", "id")

warnings.filterwarnings("ignore", message="File /vsimem/.* non conformant file extension")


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
            read = _read_geojson if path.suffix.lower() in GEOJSON else _read_layer
            names, geometries, crs = read(path)
            geometries = shapely.transform(geometries, _to_pixels(path, crs, geometries, scale))
    keep = shapely.is_geometry(geometries) & ~shapely.is_empty(geometries)
    if within:
        keep &= shapely.intersects(shapely.envelope(geometries), shapely.box(*within))
    geometries = geometries[keep]
    broken = ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
    return [names[k] for k in np.flatnonzero(keep)], geometries


def _read_geojson(path: Path) -> tuple[list[str], np.ndarray, str | None]:
    """Not through GDAL, which drops a malformed feature in silence, and a bare list of them."""
    document = json.loads(path.read_bytes())
    document = {"features": document} if isinstance(document, list) else document
    if not {"features", "geometry", "type"} & set(document):
        raise InputError(f"{path.name} is not GeoJSON. Convert it, or give a label image.")
    names, geometries = [], []
    for number, feature in enumerate(document.get("features", [document]), 1):
        with decoding(f"Feature {number} of {path.name}", "a geometry"):
            given = feature.get("geometry", feature)
            geometries.append(given and shapely.geometry.shape(given))
            if not np.isfinite(shapely.get_coordinates(geometries[-1])).all():
                raise ValueError("a coordinate is not a number")
            names.append(_name(feature.get("properties") or {}, number))
    crs = (document.get("crs") or {}).get("properties", {}).get("name")
    return names, np.array(geometries, object), crs


def _read_layer(path: Path) -> tuple[list[str], np.ndarray, str | None]:
    import pyogrio

    source = path.read_bytes() if "!" in str(path) else path  # To pyogrio, "!" means an archive.
    layers = [name for name, geometry in pyogrio.list_layers(source) if geometry]
    if len(layers) != 1:
        raise InputError(
            f"{path.name} has {len(layers)} layers of shapes ({', '.join(layers)}). "
            "Save the one to use in a file of its own."
        )
    about, _, wkb, values = pyogrio.raw.read(source, layer=layers[0], force_2d=True)
    fields = {
        k: v for k, v in zip(about["fields"], values, strict=True) if k.lower() in NAME_FIELDS
    }
    names = [_name({key: v[k] for key, v in fields.items()}, k + 1) for k in range(len(wkb))]
    return names, shapely.from_wkb(wkb, on_invalid="fix"), about["crs"]


def _name(properties: dict[str, Any], number: int) -> str:
    # A null in a column of numbers is NaN, which differs from itself.
    given = {key.lower(): str(v) for key, v in properties.items() if v is not None and v == v}
    return next((given[key] for key in NAME_FIELDS if given.get(key)), str(number))


def _looks_like_degrees(geometries: np.ndarray) -> bool:
    """Whether there are areas, and all of them together would lie within half a pixel."""
    if not np.nansum(shapely.area(geometries)):
        return False
    return bool(np.ptp(shapely.get_coordinates(geometries), axis=0).max() < 0.5)


def _to_pixels(
    path: Path, crs: str | None, geometries: np.ndarray, scale: Scale
) -> Callable[[np.ndarray], np.ndarray]:
    """The map from a file's coordinates to our pixels."""
    if scale.crs is None:
        if crs is None and not _looks_like_degrees(geometries):
            return lambda points: points - EDGE
        if scale.transform is None:
            raise InputError(
                f"{path.name} is in map coordinates and the image is not georeferenced. "
                "Georeference the image, or draw on it in pixels, as QuPath and Fiji do."
            )
        return scale.from_map
    from mpp.io.ground import LONGITUDE_LATITUDE, reproject

    # GeoJSON is meant to be in degrees, but is often saved in the image's system without a word.
    degrees = (np.abs(shapely.get_coordinates(geometries)) <= (360, 90)).all()
    source = crs or (
        LONGITUDE_LATITUDE if degrees and path.suffix.lower() in GEOJSON else scale.crs
    )
    return lambda points: scale.from_map(reproject(points, source, str(scale.crs)))
