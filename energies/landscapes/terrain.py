"""Maps of a surface model, whose values are heights."""

import numpy as np
from scipy import ndimage

from energies.scene import Scene
from energies.slopes import pooled
from mpp.core.errors import InputError

CELL = 2.0  # The side, in metres, of the cells on which the ground is sought.
WIDEST = 100.0  # Whatever is wider than this in every direction is taken for ground.
HOUSE = 18.0  # The width of a house.
# What ground may drop at once, in eaves: KERB, and SLOPE more for each metre, up to WALL.
KERB, SLOPE, WALL = 0.15, 0.075, 0.9
SCATTER = 0.4  # In metres: less noise than this raises nothing off the ground.
TILT = 0.025  # In eaves for each metre.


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
    if is_noise(scene):
        return np.zeros_like(scene.grey)
    side = max(round(CELL / metres(scene)), 1)
    house = round(HOUSE / side / metres(scene)) | 1
    surface = scene.grey
    if tilt := _tilt(_lowest(surface, side), house, side * metres(scene) * eaves):
        y, x = np.indices(scene.shape, np.float32) / side
        surface = surface - (tilt.real * x + tilt.imag * y)
    lowest = _without_holes(_lowest(surface, side), 2 * house + 1, eaves)
    bare = ~_standing(lowest, side * metres(scene), eaves)
    ground = interpolated(lowest, bare)
    # Bits of a low roof can pass for ground; they leave bumps where little else is bare.
    bumps = ground - ndimage.grey_opening(ground, house) > 2 * KERB * eaves
    bare &= ~bumps | (ndimage.uniform_filter(bare.astype(np.float32), house) > 0.6)
    return surface - _enlarged(interpolated(lowest, bare), side, scene.shape)


def is_noise(scene: Scene) -> bool:
    """Whether the heights scatter widely, and differ as much from near pixels as from far ones."""
    return scene.statistic(_is_noise)


def roughness(scene: Scene, side: int = 3) -> np.ndarray:
    """The root mean square distance of each square window from its best plane."""
    surface = scene.grey.astype(float)  # Squares of altitudes need the digits.
    along = np.arange(side) - side // 2
    means = [ndimage.uniform_filter1d(surface, side, axis) for axis in (1, 0)]
    tilt = sum(ndimage.correlate1d(means[k], along / side / along.std(), k) ** 2 for k in (0, 1))
    mean = ndimage.uniform_filter1d(means[0], side, 0)
    variance = ndimage.uniform_filter(surface**2, side) - mean**2
    return np.sqrt(np.maximum(variance - tilt, 0), dtype=np.float32)


def slope(values: np.ndarray, sigma: float) -> np.ndarray:
    """The gradient of a blurred map, as x + iy."""
    sigma = max(sigma, 0.5)  # A narrower Gaussian has no slope on the pixels.
    across, down = (ndimage.gaussian_filter(values, sigma, order) for order in ((0, 1), (1, 0)))
    return across + 1j * down


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, rising to 1 at `high`."""
    return np.clip((values - low) / (high - low), 0, 1)


def _is_noise(samples: list[Scene]) -> bool:
    lag = 2 if metres(samples[0]) < 0.75 else 1  # Resampling makes next neighbours alike.
    near, far = (
        pooled(samples, [ndimage.correlate1d(s.grey, bend) ** 2 for s in samples]).mean()
        for bend in (np.kron([0.5, -1, 0.5], np.eye(k)[0]) for k in (lag, 4 * lag))
    )
    return bool(near > max(0.9 * far, SCATTER**2))


def _lowest(surface: np.ndarray, side: int) -> np.ndarray:
    return ndimage.minimum_filter(surface, side, origin=-(side // 2))[::side, ::side]


def _without_holes(surface: np.ndarray, side: int, depth: float) -> np.ndarray:
    """Less each cell that lies alone so far below all others in a window: it is a false echo."""
    bottoms = surface == _within(surface, side // 2, np.minimum)
    bottoms &= ndimage.uniform_filter(bottoms * 1.0, side, mode="constant") < 1.5 / side**2
    others = _within(np.where(bottoms, surface.max(), surface), side // 2, np.minimum)
    return np.where(others - surface > depth, others, surface)


def _tilt(surface: np.ndarray, lag: int, unit: float) -> complex:
    """The usual gradient, as x + iy. Left on, it has openings shave a hillside's upper border.

    It is rounded to steps of TILT `unit`s, so that it seldom hangs on a far corner of the image.
    """
    floor = _within(surface, lag // 2, np.minimum)
    rises = [np.median(f[lag:] - f[:-lag]) if len(f) > 2 * lag else 0 for f in (floor.T, floor)]
    return TILT * unit * complex(*np.round(np.divide(rises, lag * TILT * unit)))


def _standing(surface: np.ndarray, cell: float, eaves: float) -> np.ndarray:
    """The cells that are not ground (Pingel, Clarke and McBride, 2013).

    Ever wider openings shave a hill a little at a time, but drop what has walls all at once.
    """
    reaches = np.arange(1, int(WIDEST / 2 / cell) + 2)
    eroded, openings = surface, [surface]
    for reach in reaches.tolist():
        eroded = _within(eroded, 1, np.minimum)
        openings.append(_within(eroded, reach, np.maximum))
    drops = np.diff(openings, axis=0) / -eaves
    sudden = drops[:-1] > 1.5 * np.minimum(drops[1:], WALL)  # A steep ridge goes on dropping.
    deep = drops[:-1] > np.minimum(KERB + SLOPE * cell * reaches[:-1], WALL)[:, None, None]
    return (sudden & deep).any(axis=0)


def _within(values: np.ndarray, reach: int, extreme: np.ufunc) -> np.ndarray:
    """The extreme of each square, from runs that double: four times as fast as SciPy's filter."""
    for _ in range(2):
        values, run = np.pad(values, ((reach, reach), (0, 0)), "edge"), 1
        while shift := min(run, 2 * reach + 1 - run):
            values, run = extreme(values[shift:], values[:-shift]), run + shift
        values = values.T
    return values


def interpolated(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values`, with those not `known` filled smoothly from ever coarser means of the others."""
    if known.all():
        return values
    total, count = _halved(values * known), _halved(known.astype(values.dtype))
    coarse = interpolated(total / np.maximum(count, 1), count > 0)
    return np.where(known, values, _enlarged(coarse, 2, values.shape))


def _halved(values: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(0, size, 2) for size in values.shape)
    return np.add.reduceat(np.add.reduceat(values, rows, 0), columns, 1)


def _enlarged(values: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    blocks = values.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]
    return ndimage.uniform_filter(blocks, factor | 1)
