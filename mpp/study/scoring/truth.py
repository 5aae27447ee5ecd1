"""The true objects of an image, from a label image, a vector file, a table or a result."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.label_images import check_palette, outlines
from mpp.io.masks import POLYGON_SUFFIXES, RasterMask
from mpp.io.planes import lies_on
from mpp.io.polygons import burn
from mpp.io.readers import open_series
from mpp.io.vectors import read_drawing
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load
from mpp.study.scoring.truth_files import (
    TABLE_SUFFIXES,
    check_sharing,
    is_the_image,
    missing_truth,
    truth_files,
)
from mpp.study.scoring.truth_tables import read_table


@dataclass(frozen=True, eq=False)
class Drawn:
    """Polygons, or else points, in the image's pixels. `boxes` only bound their objects."""

    geometries: np.ndarray
    boxes: bool = False
    points: bool = False

    def __len__(self) -> int:
        return len(self.geometries)


@dataclass(frozen=True, eq=False)
class Painted:
    """A label image whose objects are numbered from 1 without a gap, and its searched pixels."""

    labels: np.ndarray
    searched: np.ndarray | bool = True
    boxes = points = False

    def __len__(self) -> int:
        return int(self.labels.max())

    @cached_property
    def geometries(self) -> np.ndarray:
        whole = (0, 0, self.labels.shape[0], self.labels.shape[1]), self.labels
        return np.array([*outlines([whole], "the truth").values()], object)


Truth = Drawn | Painted


def read_truth(path: str | Path, result: Result, *, shared: bool = False) -> Truth:
    """The true objects within the area that `result` searched, from a file or a folder of them.

    A `shared` file serves other images too, so it must tell which objects are this one's.
    """
    origin = result.origin
    [file] = truth_files(path, [origin])
    if file is None:
        raise InputError(missing_truth(path, origin))
    suffix, searched = file.suffix.lower(), result.searched_area()
    if file.name.lower().endswith(SUFFIX):
        check_sharing(file, shared)
        return _within(searched, _objects_of(file, origin))
    if suffix in TABLE_SUFFIXES:
        return _within(searched, *read_table(file, origin, shared))
    if suffix in POLYGON_SUFFIXES:
        check_sharing(file, shared and not origin.scale.crs)
        drawing = read_drawing(file, origin.scale, searched.bounds)
        return _within(
            searched, drawing.where(lies_on(drawing.places, origin)).objects().geometries
        )
    check_sharing(file, shared)
    pixels = _covered(searched, origin)
    return Painted(_renumbered(_read_labels(file, origin) * pixels), pixels)


def _objects_of(file: Path, origin: Origin) -> np.ndarray:
    other = load(file)
    _check_size(file, (other.origin.planes, other.origin.height, other.origin.width), origin)
    if other.origin.plane != origin.plane:
        raise InputError(
            f"{file.name} is of plane {other.origin.plane}, and not of plane {origin.plane}. "
            "Give the folder with the results of all planes."
        )
    return other.unfiltered().geometries()


def _check_size(file: Path, size: tuple[int, int, int], origin: Origin) -> None:
    sizes = size, (origin.planes, origin.height, origin.width)
    if sizes[0] != sizes[1]:
        its, ours = (" x ".join(map(str, size[size[0] == 1 :])) for size in sizes)
        raise InputError(
            f"{file.name} is {its} pixels and {origin.name} is {ours}. "
            "Give labels of the image's size."
        )


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """The same objects, in the same order, numbered from 1 without a gap."""
    numbered, inside = np.zeros(labels.shape, np.int32), labels != 0
    numbered[inside] = np.unique(labels[inside], return_inverse=True)[1] + 1
    return numbered


def _read_labels(file: Path, origin: Origin) -> np.ndarray:
    """Each value or colour but 0 is an object; in a mask with only one, each connected part is."""
    planes = [(one, k) for one in open_series(file, stored=True) for k in range(one.planes)]
    if is_the_image(file, origin) or file.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{file.name} is a picture, not labels. Give labels as PNG or TIFF.")
    raster, plane = planes[min(origin.plane, len(planes)) - 1]
    _check_size(file, (len(planes), raster.height, raster.width), origin)
    check_palette(raster)
    labels = np.zeros((origin.height, origin.width), np.int64)
    for band in RasterMask(raster, plane=plane).values((0, 0, origin.height, origin.width)):
        if band.dtype.kind == "f" and (band % 1).any():
            raise InputError(f"{file.name} holds fractions. Give each object one whole number.")
        digit = _renumbered(band)
        labels = labels * (digit.max() + 1) + digit
    if not np.isin(labels, (0, labels.max())).all():
        return labels
    from scipy.ndimage import label

    return label(labels, np.ones((3, 3)))[0]


def _within(searched: Any, geometries: np.ndarray, boxes: bool = False) -> Drawn:
    dimensions = set(shapely.get_dimensions(geometries).tolist())
    if dimensions - {2} and dimensions != {0}:
        raise InputError(
            "The truth holds lines, or both points and areas. Give polygons alone, or points alone."
        )
    if dimensions == {0}:
        points = shapely.get_parts(geometries)  # Fiji saves a count as one many-point ROI.
        return Drawn(points[shapely.intersects(searched, points)], points=True)
    inside = clipped(geometries, searched)
    return Drawn(inside[shapely.area(inside) > 0], boxes)


def clipped(polygons: np.ndarray, area: Any) -> np.ndarray:
    """The part of each polygon that lies in `area`; it may be empty."""
    shapely.prepare(area)
    cut = ~shapely.covers(area, polygons)
    inside = polygons.copy()
    inside[cut] = shapely.intersection(polygons[cut], area)
    return inside


def _covered(searched: Any, origin: Origin) -> np.ndarray | bool:
    if searched.area == origin.height * origin.width:
        return True
    return burn(np.array([searched]), np.ones(1, int), (0, 0, origin.height, origin.width)) > 0
