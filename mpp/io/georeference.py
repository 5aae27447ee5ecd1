"""The scale of an image that lies on a map."""

import numpy as np
from msgspec.structs import replace
from rasterio.crs import CRS

from mpp.core.errors import InputError
from mpp.io.ground import ground_matrices, unrotated
from mpp.io.scale import MAP_UNITS, Scale

# Grids made for surveying, such as UTM, stay within this of the ground. Their own metres are
# kept, so that areas agree with the cadastre's.
FAIR_DISTORTION = 0.005


def map_scale(transform: tuple[float, ...], crs: CRS | None, height: int, width: int) -> Scale:
    """The scale of a georeferenced image."""
    steps = np.reshape(transform, (2, 3))[:, :2]
    if not np.isfinite(transform).all() or np.linalg.det(steps) == 0:
        return Scale()
    plain = Scale(_flat(unrotated(steps)), MAP_UNITS, "the georeference", transform)
    if not crs:
        return plain
    nominal = plain.matrix * crs.units_factor[1]
    scale = replace(plain, pixel=_flat(nominal), unit="m", crs=crs.to_wkt(version="WKT2_2019"))
    if not (crs.is_projected or crs.is_geographic):
        return scale
    probes = np.array([(0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)])
    try:
        ground = ground_matrices(scale.to_map, str(scale.crs), probes * (width, height) - 0.5)
    except InputError:  # The transform points outside its own coordinate system.
        return scale if crs.is_projected else plain
    distortion = np.abs(ground @ np.linalg.inv(nominal) - np.eye(2)).max()
    if crs.is_projected and distortion < FAIR_DISTORTION:
        return scale
    return replace(scale, pixel=_flat(ground[0]), varies=True)


def _flat(matrix: np.ndarray) -> tuple[float, ...]:
    return tuple(matrix.ravel().tolist())
