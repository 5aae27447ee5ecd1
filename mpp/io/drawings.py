"""What a file of shapes says: GeoJSON, a layer of a GIS, or Fiji's regions of interest."""

import json
import warnings
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.raster import decoding

GEOJSON = (".geojson", ".json")
ZIPPED_LAYERS = (".shp", ".gpkg", ".fgb", ".kml")
NAME_FIELDS = ("name", "region", "label", "classification", "id")
QUPATH_DETECTIONS = ("detection", "cell", "tile")
IN_PIXELS = "pixels"

warnings.filterwarnings("ignore", message="File /vsimem/.* non conformant file extension")


class Shape(NamedTuple):
    """One feature of a file.

    place     depth and time, from 1; 0 stands for any
    detected  whether QuPath calls it a detection, and not an annotation
    """

    name: str
    geometry: Any
    place: tuple[int, int] = (0, 0)
    detected: bool = False


def read_shapes(path: Path) -> tuple[list[Shape], str | None]:
    """The shapes, and their system if the file tells it: a CRS, or `IN_PIXELS`."""
    suffix = path.suffix.lower()
    if suffix in GEOJSON:
        return _geojson(path.name, path.read_bytes())
    if suffix == ".roi":
        return _rois([path.read_bytes()]), IN_PIXELS
    if suffix not in (".zip", ".kmz"):  # To pyogrio, "!" means an archive.
        return _layer(path.name, path.read_bytes() if "!" in str(path) else path)
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        members = [m for m in map(PurePosixPath, archive.namelist()) if not m.name.startswith(".")]
        rois = [archive.read(str(m)) for m in members if m.suffix.lower() == ".roi"]
        if rois or not members:
            return _rois(rois), IN_PIXELS
        layers = [str(m) for m in members if m.suffix.lower() in ZIPPED_LAYERS + GEOJSON]
        _require_one(path.name, layers)
        if layers[0].lower().endswith(GEOJSON):
            return _geojson(path.name, archive.read(layers[0]))
    return _layer(path.name, f"/vsizip/{{{path}}}/{layers[0]}")


def _geojson(name: str, text: bytes) -> tuple[list[Shape], str | None]:
    """Not through GDAL, which drops a malformed feature in silence, and a bare list of them."""
    document = json.loads(text)
    document = {"features": document} if isinstance(document, list) else document
    if not {"features", "geometry", "type"} & set(document):
        raise InputError(f"{name} is not GeoJSON. Convert it, or give a label image.")
    shapes, crs = [], (document.get("crs") or {}).get("properties", {}).get("name")
    for number, feature in enumerate(document.get("features", [document]), 1):
        with decoding(f"Feature {number} of {name}", "a geometry"):
            given, properties = feature.get("geometry", feature), feature.get("properties") or {}
            geometry = given and shapely.geometry.shape(given)
            if not np.isfinite(shapely.get_coordinates(geometry)).all():
                raise ValueError("a coordinate is not a number")
            shapes.append(Shape(_name(properties, number), geometry))
            kind = properties.get("objectType") or properties.get("object_type")
            if given and (kind in ("annotation", *QUPATH_DETECTIONS) or "plane" in given):
                plane = given.get("plane") or {}  # QuPath leaves it out for the first plane.
                place = int(plane.get("z", 0)) + 1, int(plane.get("t", 0)) + 1
                shapes[-1] = shapes[-1]._replace(place=place, detected=kind in QUPATH_DETECTIONS)
                crs = crs or IN_PIXELS
    return shapes, crs


def _layer(name: str, source: Path | str | bytes) -> tuple[list[Shape], str | None]:
    import pyogrio

    layers = [layer for layer, geometry in pyogrio.list_layers(source) if geometry]
    _require_one(name, layers)
    about, _, wkb, values = pyogrio.raw.read(source, layer=layers[0], force_2d=True)
    fields = {
        k: v for k, v in zip(about["fields"], values, strict=True) if k.lower() in NAME_FIELDS
    }
    names = [_name({key: v[k] for key, v in fields.items()}, k + 1) for k in range(len(wkb))]
    return list(map(Shape, names, shapely.from_wkb(wkb, on_invalid="fix"))), about["crs"]


def _rois(files: list[bytes]) -> list[Shape]:
    from roifile import ImagejRoi

    from mpp.io.roi_shapes import geometry_of

    shapes = []
    for number, roi in enumerate(map(ImagejRoi.frombytes, files), 1):
        place = roi.z_position, roi.t_position
        # Outside a hyperstack, one number counts the slices.
        place = place if roi.c_position or any(place) else (max(roi.position, 0), 0)
        shapes.append(Shape(roi.name or str(number), geometry_of(roi), place))
    return shapes


def _require_one(name: str, layers: list[str]) -> None:
    if len(layers) != 1:
        raise InputError(
            f"{name} has {len(layers)} layers of shapes ({', '.join(layers)}). "
            "Save the one to use in a file of its own."
        )


def _name(properties: dict[str, Any], number: int) -> str:
    # A null in a column of numbers is NaN, which differs from itself.
    given = {key.lower(): v for key, v in properties.items() if v is not None and v == v}
    if isinstance(kind := given.get("classification"), dict):  # QuPath's class, or classes.
        given["classification"] = kind.get("name") or ": ".join(kind.get("names", []))
    return next((str(given[key]) for key in NAME_FIELDS if given.get(key, "") != ""), str(number))
