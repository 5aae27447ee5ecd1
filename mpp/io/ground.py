"""True lengths on the ground, whatever the map's units and projection."""

import re

import numpy as np
import rasterio.warp
from msgspec.structs import replace
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from energies.errors import InputError
from mpp.io.scale import MAP_UNITS, Scale

LONGITUDE_LATITUDE = "EPSG:4326"

# Grids made for surveying, such as UTM, stay within this of the ground. Their own metres are
# kept, so that areas agree with the cadastre's.
FAIR_DISTORTION = 0.005


def map_scale(transform: tuple[float, ...], crs: CRS | None, height: int, width: int) -> Scale:
    """The scale of a georeferenced image."""
    steps = np.reshape(transform, (2, 3))[:, :2]
    if not np.isfinite(transform).all() or np.linalg.det(steps) == 0:
        return Scale()
    plain = Scale(_flat(_unrotated(steps)), MAP_UNITS, "the georeference", transform)
    if not crs:
        return plain
    nominal = plain.matrix * crs.units_factor[1]
    scale = replace(plain, pixel=_flat(nominal), unit="m", crs=crs.to_wkt(version="WKT2_2019"))
    if not (crs.is_projected or crs.is_geographic):
        return scale
    probes = np.array([(0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)])
    try:
        ground = ground_matrices(scale, probes * (width, height) - 0.5)
    except InputError:  # The transform points outside its own coordinate system.
        return scale if crs.is_projected else plain
    distortion = np.abs(ground @ np.linalg.inv(nominal) - np.eye(2)).max()
    if crs.is_projected and distortion < FAIR_DISTORTION:
        return scale
    return replace(scale, pixel=_flat(ground[0]), varies=True)


def ground_matrices(scale: Scale, points: np.ndarray) -> np.ndarray:
    """For each point, the 2 x 2 matrix from a step in pixels to metres on the ellipsoid."""
    steps = np.array([(0.25, 0), (0, 0.25), (-0.25, 0), (0, -0.25)])
    around = scale.to_map((points[:, None] + steps).reshape(-1, 2))
    flat = np.column_stack([around, np.zeros(len(around))])
    space = reproject(flat, str(scale.crs), _geocentric(str(scale.crs))).reshape(-1, 4, 3)
    return _unrotated(2 * (space[:, :2] - space[:, 2:]).swapaxes(1, 2))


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


def _geocentric(wkt: str) -> str:
    """Cartesian coordinates about the centre of the body that `wkt` maps: Earth, Moon or Mars."""
    found = re.search(r'ELLIPSOID\["[^"]*",([^,]+),([^,]+),LENGTHUNIT\["[^"]*",([^,\]]+)', wkt)
    if not found:
        raise InputError("The coordinate system names no ellipsoid. Give --pixel-size.")
    radius, inverse_flattening, metres = map(float, found.groups())
    flattening = 1 / inverse_flattening if inverse_flattening else 0
    return f"+proj=geocent +a={radius * metres} +f={flattening} +units=m"


def _unrotated(steps: np.ndarray) -> np.ndarray:
    """The symmetric matrices that give each vector the same length as `steps` do."""
    _, stretches, axes = np.linalg.svd(steps, full_matrices=False)
    return axes.swapaxes(-1, -2) @ (stretches[..., None] * axes)


def _flat(matrix: np.ndarray) -> tuple[float, ...]:
    return tuple(matrix.ravel().tolist())
