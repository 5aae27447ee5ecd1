"""Users' polygons and points, brought into an image's pixels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.drawings import GEOJSON, IN_PIXELS, read_shapes
from mpp.io.raster import decoding
from mpp.io.readers import existing_file
from mpp.io.scale import EDGE, Scale

Bounds = tuple[float, ...]


class Drawing(NamedTuple):
    """The fields of `Shape`, as arrays, with valid geometries in our pixels."""

    names: np.ndarray
    geometries: np.ndarray
    places: np.ndarray
    detected: np.ndarray

    def where(self, chosen: np.ndarray) -> "Drawing":
        return Drawing(*(column[chosen] for column in self))

    def regions(self) -> "Drawing":
        """Without the detections that QuPath exports with its annotations."""
        return self if self.detected.all() else self.where(~self.detected)

    def objects(self) -> "Drawing":
        """Without the annotations in which QuPath made its detections."""
        tree = shapely.STRtree(shapely.centroid(self.geometries[self.detected]))
        holders = np.isin(np.arange(len(self.names)), tree.query(self.geometries, "contains")[0])
        return self.where(self.detected | ~holders)


def read_geometries(
    path: str | Path, scale: Scale, within: Bounds | None = None
) -> tuple[list[str], np.ndarray]:
    """The names and geometries of `read_drawing`, whatever their plane."""
    drawing = read_drawing(path, scale, within)
    return drawing.names.tolist(), drawing.geometries


def read_drawing(path: str | Path, scale: Scale, within: Bounds | None = None) -> Drawing:
    """The shapes in a vector file or in Fiji's ROIs.

    For an image that is not on a map, the file is in pixels as QuPath and Fiji count them.
    `within` (left, top, right, bottom) leaves out what lies wholly elsewhere.
    """
    path, frame = existing_file(path), within and shapely.box(*within)
    with decoding(path.name, "polygons"):
        shapes, crs = read_shapes(path)
        geometries = np.array([shape.geometry for shape in shapes], object)
        geometries = _in_pixels(path, crs, geometries, scale, frame)
    keep = shapely.is_geometry(geometries) & ~shapely.is_empty(geometries)
    if frame:
        keep &= shapely.intersects(shapely.envelope(geometries), frame)
    broken = keep & ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
    return Drawing(
        np.array([shape.name for shape in shapes], object),
        geometries,
        np.array([shape.place for shape in shapes], int).reshape(-1, 2),
        np.array([shape.detected for shape in shapes], bool),
    ).where(keep)


def from_map(
    geometries: np.ndarray, crs: str | None, scale: Scale, frame: shapely.Geometry | None
) -> np.ndarray:
    """Geometries in `crs`, or else in the image's own system, in our pixels."""
    if not scale.crs:
        return shapely.transform(geometries, scale.from_map)
    from mpp.io.ground import full_turn, reproject

    source, target = crs or scale.crs, scale.crs
    placed = shapely.transform(geometries, lambda xy: scale.from_map(reproject(xy, source, target)))
    if frame and (turn := full_turn(target)):
        # A grid's longitudes may run to 360, and then 160 W lies at 200.
        [step] = np.diff(scale.from_map(np.array([(0, 0), (turn, 0)])), axis=0)
        copies = np.array(
            [shapely.transform(placed, lambda xy, k=k: xy + k * step) for k in (0, -1, 1)]
        )
        copies[~shapely.intersects(shapely.envelope(copies), frame)] = None
        moved = shapely.is_geometry(copies[1:]).any(axis=0)
        valid = shapely.make_valid(copies[:, moved], method="structure")
        placed[moved] = shapely.union_all(valid, axis=0)
    return placed


def _in_pixels(
    path: Path,
    crs: str | None,
    geometries: np.ndarray,
    scale: Scale,
    frame: shapely.Geometry | None,
) -> np.ndarray:
    pixels = shapely.transform(geometries, lambda points: points - EDGE)
    is_geojson = path.suffix.lower() in GEOJSON
    if crs == IN_PIXELS:
        return pixels
    if scale.crs:
        # GeoJSON is meant to be in degrees, but is often in the image's system without a word.
        degrees = is_geojson and (np.abs(shapely.get_coordinates(geometries)) <= (360, 90)).all()
        return from_map(geometries, crs or ("EPSG:4326" if degrees else None), scale, frame)
    stated = crs is not None or _looks_like_degrees(geometries)
    if not scale.transform:
        if stated:
            raise InputError(
                f"{path.name} is in map coordinates and the image is not georeferenced. "
                "Georeference the image, or draw on it in pixels, as QuPath and Fiji do."
            )
        return pixels
    # Only a world file places the image. A GIS draws on the map, and other programs in pixels.
    placed = from_map(geometries, None, scale, frame)
    if stated:
        return placed
    likely, other = (pixels, placed) if is_geojson else (placed, pixels)
    hits = [frame and shapely.intersects(shapely.envelope(g), frame).any() for g in (likely, other)]
    return other if hits == [False, True] else likely


def _looks_like_degrees(geometries: np.ndarray) -> bool:
    """Whether there are areas, and all of them together would lie within half a pixel."""
    if not np.nansum(shapely.area(geometries)):
        return False
    return bool(np.ptp(shapely.get_coordinates(geometries), axis=0).max() < 0.5)
