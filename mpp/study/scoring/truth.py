"""The true objects of an image, from a label image, a vector file or a table."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.image import open_planes
from mpp.io.masks import POLYGON_SUFFIXES
from mpp.io.polygons import burn
from mpp.io.scale import EDGE
from mpp.io.vectors import read_geometries
from mpp.result.origin import Origin
from mpp.result.result import Result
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
        from rasterio import Affine
        from rasterio.features import shapes

        parts: list[list[Any]] = [[] for _ in range(len(self))]
        corner = Affine.translation(-EDGE, -EDGE)
        for outline, label in shapes(self.labels, self.labels > 0, transform=corner):
            parts[int(label) - 1].append(shapely.geometry.shape(outline))
        return np.array([shapely.union_all(pieces) for pieces in parts], object)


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
    if suffix in TABLE_SUFFIXES:
        return _within(searched, *read_table(file, origin, shared))
    if suffix in POLYGON_SUFFIXES:
        check_sharing(file, shared and not origin.scale.crs)
        return _within(searched, read_geometries(file, origin.scale, searched.bounds)[1])
    check_sharing(file, shared)
    pixels = _covered(searched, origin)
    return Painted(_renumbered(_read_labels(file, origin) * pixels), pixels)


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """The same objects, in the same order, numbered from 1 without a gap."""
    numbered, inside = np.zeros(labels.shape, np.int32), labels != 0
    numbered[inside] = np.unique(labels[inside], return_inverse=True)[1] + 1
    return numbered


def _read_labels(file: Path, origin: Origin) -> np.ndarray:
    """Each value or colour but 0 is an object; in a mask with only one, each connected part is."""
    planes = open_planes(file)
    if is_the_image(file, origin) or file.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{file.name} is a picture, not labels. Give labels as PNG or TIFF.")
    sizes = [(len(planes), planes[0].height, planes[0].width)]
    sizes += [(origin.planes, origin.height, origin.width)]
    if sizes[0] != sizes[1]:
        its, ours = (" x ".join(map(str, size[size[0] == 1 :])) for size in sizes)
        raise InputError(
            f"{file.name} is {its} pixels and {origin.name} is {ours}. "
            "Give labels of the image's size."
        )
    labels = np.zeros(sizes[0][1:], np.int64)
    for band in planes[origin.plane - 1].read()[0]:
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
