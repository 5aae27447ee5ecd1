"""Objects as ImageJ's and Fiji's regions of interest."""

import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from mpp.io.atomic import atomic
from mpp.io.scale import EDGE

SUB_PIXEL_VERSION = 228
FIXED_DATE = (2000, 1, 1, 0, 0, 0)
MOVE_TO, LINE_TO, CLOSE = 0, 1, 4


def write_rois(
    path: Path,
    ids: np.ndarray,
    polygons: Iterable[np.ndarray],
    plane: int,
    position: dict[str, int],
) -> None:
    """A zip with a ROI for each id, named by it. The polygons come in batches.

    `plane` and, in a hyperstack, its `position` in "Z" and "T" count from 1; 0 is every plane.
    """
    digits = max(4, len(str(ids.max(initial=0))))
    rois = chain.from_iterable(map(_rois, polygons))
    # Not `roiwrite`, which appends to an old archive.
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for number, roi in zip(ids.tolist(), rois, strict=True):
            roi.name, roi.position = f"{number:0{digits}}", plane
            roi.z_position, roi.t_position = position.get("Z", 0), position.get("T", 0)
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi", FIXED_DATE), roi.tobytes())


def _rois(polygons: np.ndarray) -> Iterator[ImagejRoi]:
    points = (shapely.get_coordinates(polygons) + EDGE).astype(np.float32)
    outlines = np.split(points, np.cumsum(shapely.get_num_coordinates(polygons))[:-1])
    one_ring = shapely.get_type_id(shapely.boundary(polygons)) == shapely.GeometryType.LINESTRING
    for polygon, outline, simple in zip(polygons, outlines, one_ring, strict=True):
        roi = ImagejRoi.frompoints(outline[:-1], name="")
        roi.version, roi.roitype = SUB_PIXEL_VERSION, ROI_TYPE.POLYGON
        if not simple:
            _make_composite(roi, polygon)
        yield roi


def _make_composite(roi: ImagejRoi, polygon: shapely.Geometry) -> None:
    """Holes and separate parts need ImageJ's shape ROI, which is a drawing path."""
    path: list[float] = []
    for ring in shapely.get_rings(shapely.get_parts(polygon)):
        for k, (x, y) in enumerate(shapely.get_coordinates(ring)[:-1] + EDGE):
            path += [LINE_TO if k else MOVE_TO, x, y]
        path.append(CLOSE)
    roi.roitype, roi.options, roi.n_coordinates = ROI_TYPE.RECT, ROI_OPTIONS.NONE, 0
    roi.multi_coordinates, roi.shape_roi_size = np.array(path, np.float32), len(path)
