"""Maps of a surface model, whose values are heights."""

import numpy as np
from scipy import ndimage

from energies.scene import Scene
from mpp.core.errors import InputError

CELL = 2.0  # The side, in metres, of the cells on which the ground is sought.
WIDEST = 100.0  # Whatever is wider than this in every direction is taken for ground.
HOUSE = 18.0  # The width of a house.
# What ground may drop at once, in eaves: KERB, and SLOPE more for each metre, up to WALL.
KERB, SLOPE, WALL = 0.15, 0.075, 0.9


def metres(scene: Scene) -> float:
    """The side of a pixel; 1 if it is not known."""
    return scene.pixel_size or 1.0


def height_above_ground(scene: Scene, eaves: float = 2.0) -> np.ndarray:
    """The surface less the bare ground, which is interpolated under whatever stands on it.

    `eaves` is the height of the lowest roof, in the unit of the surface.
    """
    if np.ptp(scene.bands, axis=0).any():
        raise InputError(
            "This model reads heights, and the image has several bands. "
            "Give a surface model, or choose its band with --channel."
        )
    if not eaves > 0:
        raise InputError(f"eaves={eaves:g} is no height of a roof. Give one above 0, such as 2.")
    side = max(round(CELL / metres(scene)), 1)
    lowest = ndimage.minimum_filter(scene.grey, side, origin=-(side // 2))[::side, ::side]
    bare = ~_standing(lowest, side * metres(scene), eaves)
    ground = _interpolated(lowest, bare)
    # Bits of a low roof can pass for ground; they leave bumps where little else is bare.
    house = round(HOUSE / side / metres(scene)) | 1
    bumps = ground - ndimage.grey_opening(ground, house) > 2 * KERB * eaves
    bare &= ~bumps | (ndimage.uniform_filter(bare.astype(np.float32), house) > 0.6)
    return scene.grey - _enlarged(_interpolated(lowest, bare), side, scene.shape)


def roughness(scene: Scene) -> np.ndarray:
    """The root mean square distance of each 3 x 3 window from its best plane."""
    surface = scene.grey.astype(float)  # Squares of altitudes need the digits.
    variance = ndimage.uniform_filter(surface**2, 3) - ndimage.uniform_filter(surface, 3) ** 2
    tilt = (ndimage.prewitt(surface, 0) ** 2 + ndimage.prewitt(surface, 1) ** 2) / 54
    return np.sqrt(np.maximum(variance - tilt, 0), dtype=np.float32)


def slope(values: np.ndarray, sigma: float) -> np.ndarray:
    """The gradient of a blurred map, as x + iy."""
    across, down = (ndimage.gaussian_filter(values, sigma, order) for order in ((0, 1), (1, 0)))
    return across + 1j * down


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, rising to 1 at `high`."""
    return np.clip((values - low) / (high - low), 0, 1)


def _standing(surface: np.ndarray, cell: float, eaves: float) -> np.ndarray:
    """The cells that are not ground (Pingel, Clarke and McBride, 2013).

    Ever wider openings shave a hill a little at a time, but drop what has walls all at once.
    """
    reaches = np.arange(1, int(WIDEST / 2 / cell) + 2)
    eroded, openings = surface, [surface]
    for reach in reaches:
        eroded = ndimage.minimum_filter(eroded, 3)
        openings.append(ndimage.maximum_filter(eroded, 2 * reach + 1))
    drops = np.diff(openings, axis=0) / -eaves
    sudden = drops[:-1] > 1.5 * np.minimum(drops[1:], WALL)  # A steep ridge goes on dropping.
    deep = drops[:-1] > np.minimum(KERB + SLOPE * cell * reaches[:-1], WALL)[:, None, None]
    return (sudden & deep).any(axis=0)


def _interpolated(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values`, with those not `known` filled smoothly from ever coarser means of the others."""
    if known.all():
        return values
    total, count = _pooled(values * known), _pooled(known.astype(values.dtype))
    coarse = _interpolated(total / np.maximum(count, 1), count > 0)
    return np.where(known, values, _enlarged(coarse, 2, values.shape))


def _pooled(values: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(0, size, 2) for size in values.shape)
    return np.add.reduceat(np.add.reduceat(values, rows, 0), columns, 1)


def _enlarged(values: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    blocks = values.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]
    return ndimage.uniform_filter(blocks, factor | 1)
