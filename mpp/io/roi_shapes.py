"""The shapes of ImageJ's regions of interest, as ImageJ measures them."""

from collections.abc import Iterator
from functools import reduce
from math import comb

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from mpp.io.rois import CLOSE, MOVE_TO
from mpp.io.scale import EDGE

AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT, ROI_TYPE.OVAL)
STEPS = 32  # Straight pieces in a quarter of an ellipse, or in a curve between two points.


def geometry_of(roi: ImagejRoi) -> shapely.Geometry | None:
    """An area or points, counted from the corner of the first pixel. A line has none."""
    if roi.composite and roi.multi_coordinates is not None:
        rings = [shapely.Polygon(ring) for ring in _rings(roi.multi_coordinates) if len(ring) > 2]
        return reduce(shapely.symmetric_difference, shapely.make_valid(rings)) if rings else None
    if roi.roitype == ROI_TYPE.POINT:  # Unlike outlines, points count from pixel centres.
        return shapely.multipoints(np.add(roi.coordinates(), EDGE))
    if roi.roitype not in AREAS:
        return None
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        return _rounded_box(roi)
    if len(points := np.array(roi.coordinates(), float)) < 3:
        return None
    return shapely.Polygon(_spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT else points)


def _rounded_box(roi: ImagejRoi) -> shapely.Geometry:
    """Each corner is a quarter of an ellipse no larger than the box; in an oval, just as large."""
    whole = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    box = np.array((roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else whole, float)
    corner, size = box[:2], box[2:]
    arc = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(roi.rounded_rect_arc_size, size)
    angles = np.linspace(0, np.pi / 2, STEPS + 1)
    quarter = (size - arc) / 2 + arc / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.vstack([quarter * signs for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1))])
    return shapely.multipoints(corner + size / 2 + points).convex_hull


def _spline(points: np.ndarray) -> np.ndarray:
    """Edit > Selection > Fit Spline: a closed cubic whose knots are the roots of the distances."""
    from scipy.interpolate import CubicSpline

    ring = np.vstack([points, points[:1]])
    gaps = np.linalg.norm(np.diff(ring, axis=0), axis=1)
    knots = np.append(0, np.cumsum(np.maximum(np.sqrt(gaps), 1e-3)))
    places = np.linspace(0, knots[-1], max(int(gaps.sum() / 2), 100))
    return CubicSpline(knots, ring, bc_type="periodic")(places[:-1])


def _rings(path: np.ndarray) -> Iterator[np.ndarray]:
    """The rings of a Java drawing path. Step 1 is a line, and 2 and 3 are Bézier curves."""
    ring: list[np.ndarray] = []
    start = 0
    while start < len(path):
        step = int(path[start])
        if not MOVE_TO <= step <= CLOSE:
            raise ValueError(f"its outline has a step of type {step}")
        end = start + 1 + (0 if step == CLOSE else 2 * max(step, 1))
        points, start = np.reshape(path[start + 1 : end], (-1, 2)).astype(float), end
        if step == MOVE_TO:
            yield np.array(ring)
            ring = []
        ring += list(_bezier(np.vstack([ring[-1], points])) if len(points) > 1 else points)
    yield np.array(ring)


def _bezier(controls: np.ndarray) -> np.ndarray:
    n, t = len(controls) - 1, np.linspace(0, 1, STEPS + 1)[1:, None]
    return np.hstack([comb(n, k) * t**k * (1 - t) ** (n - k) for k in range(n + 1)]) @ controls
