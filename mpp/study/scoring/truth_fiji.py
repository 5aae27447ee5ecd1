"""Fiji's Results table, whose lengths are in the unit of the image's calibration, unnamed."""

import numpy as np

from mpp.core.errors import InputError
from mpp.io.scale import EDGE
from mpp.io.tables import Table
from mpp.io.units import METRES
from mpp.result.origin import Origin

MEASURES = {"", "Area", "Mean", "BX", "XM", "Perim.", "Circ.", "Feret", "IntDen", "Slice"}
BOX = ("bx", "by", "width", "height")
UNITS = ("nm", "um", "mm")  # A result may be in another of these than the image was.
LEAST_REACH = 0.01
ROUNDING = 0.00051  # Fiji keeps three decimals.


def is_from_fiji(table: Table) -> bool:
    """By its boxes, or by the spelling of its header, which is blank above the rows' numbers."""
    return "bx" in table or bool({"X", "XM"} & set(table.header) and MEASURES & set(table.header))


def fiji_places(table: Table) -> np.ndarray:
    """Each row's depth and time, from 1, or 0."""
    blank = np.zeros(len(table))
    return np.column_stack([table.numbers(n) if n in table else blank for n in ("slice", "frame")])


def fiji_pixels(table: Table, points: np.ndarray, origin: Origin) -> np.ndarray:
    """The table's (n, 2) points in our pixels, in the one unit in which they fit the image."""
    scale, frame = origin.scale, np.array([origin.width, origin.height])
    if scale.metres is None or not len(points):
        return points - EDGE
    sides = np.diag(scale.matrix) * METRES[scale.unit]
    pixel, *sizes = [np.ones(2), *(sides / METRES[unit] for unit in (scale.unit, *UNITS))]

    def reach(size: np.ndarray) -> float:
        return float((points / size / frame).max())

    def fits(size: np.ndarray) -> bool:
        return reach(size) <= 1 and _has_whole_boxes(table, size)

    calibrated = next((size for size in sizes if fits(size) and reach(size) >= LEAST_REACH), None)
    if calibrated is None or np.allclose(calibrated, pixel):
        return points - EDGE
    if not fits(pixel):
        return points / calibrated - EDGE
    # Both fit, one of them in a corner. Fiji knows the file's own scale, but not one given to mpp.
    expected = pixel if scale.source == "--pixel-size" else calibrated
    if reach(expected) < max(reach(pixel), reach(calibrated)):
        raise InputError(
            f"X and Y of {table.path.name} could be in pixels or in Fiji's calibrated unit. Give "
            "the ROIs instead, or pixels in just two columns, x and y."
        )
    return points / expected - EDGE


def _has_whole_boxes(table: Table, size: np.ndarray) -> bool:
    """The bounding boxes of particles, if the table has them, lie along the edges of pixels."""
    if not all(name in table for name in BOX):
        return True
    boxes, sizes = np.column_stack([table.numbers(name, empty=0) for name in BOX]), np.tile(size, 2)
    errors = np.abs(boxes - sizes * np.round(boxes / sizes))
    return bool(np.median(errors.max(axis=1)) <= ROUNDING + 1e-4 * boxes.max())
