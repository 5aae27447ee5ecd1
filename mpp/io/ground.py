"""True lengths on the ground, whatever the map's units and projection."""

import re
from collections.abc import Callable

import numpy as np
import rasterio.warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from mpp.core.errors import InputError

LONGITUDE_LATITUDE = "EPSG:4326"


def ground_matrices(
    to_map: Callable[[np.ndarray], np.ndarray], crs: str, points: np.ndarray
) -> np.ndarray:
    """For each point, the 2 x 2 matrix from a step in pixels to metres on the ellipsoid."""
    steps = np.array([(0.25, 0), (0, 0.25), (-0.25, 0), (0, -0.25)])
    around = to_map((points[:, None] + steps).reshape(-1, 2))
    flat = np.column_stack([around, np.zeros(len(around))])
    space = reproject(flat, crs, _geocentric(crs)).reshape(-1, 4, 3)
    return unrotated(2 * (space[:, :2] - space[:, 2:]).swapaxes(1, 2))


def reproject(points: np.ndarray, source: str, target: str) -> np.ndarray:
    """Points, (n, 2) or (n, 3) with longitude first, in another coordinate system."""
    if not len(points):
        return points
    try:
        moved = np.column_stack(rasterio.warp.transform(source, target, *points.T.tolist()))
    except CPLE_BaseError as error:
        cause = str(error).splitlines()[0][:120]
        raise InputError(
            f"Coordinates cannot be converted ({cause}). Check the CRS, or give --pixel-size."
        ) from error
    if not np.isfinite(moved).all():
        raise InputError("Coordinates lie outside their coordinate system. Check the CRS.")
    return moved


def full_turn(crs: str) -> float | None:
    """360 degrees in the system's own unit, if it has longitudes."""
    system = CRS.from_user_input(crs)
    return 2 * np.pi / system.units_factor[1] if system.is_geographic else None


def _geocentric(wkt: str) -> str:
    """Cartesian coordinates about the centre of the body that `wkt` maps: Earth, Moon or Mars."""
    found = re.search(r'ELLIPSOID\["[^"]*",([^,]+),([^,]+),LENGTHUNIT\["[^"]*",([^,\]]+)', wkt)
    if not found:
        raise InputError("The coordinate system names no ellipsoid. Give --pixel-size.")
    radius, inverse_flattening, metres = map(float, found.groups())
    flattening = 1 / inverse_flattening if inverse_flattening else 0
    return f"+proj=geocent +a={radius * metres} +f={flattening} +units=m"


def unrotated(steps: np.ndarray) -> np.ndarray:
    """The symmetric matrices that give each vector the same length as `steps` do."""
    _, stretches, axes = np.linalg.svd(steps, full_matrices=False)
    return axes.swapaxes(-1, -2) @ (stretches[..., None] * axes)
