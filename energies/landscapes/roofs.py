"""Buildings in a surface model: what stands a storey above the ground and is made of planes.

`eaves` and `flatness` are heights, in the unit of the surface model.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from energies.algebra import Term
from energies.births import BirthMap
from energies.intensity import MeanInside
from energies.landscapes.integral import integral
from energies.landscapes.terrain import WIDEST, height_above_ground, metres, ramp, roughness, slope
from energies.lookup import as_field, inside, nearest
from energies.scene import Scene
from energies.slopes import pooled
from mpp.core.compiling import compiled, inlined
from mpp.core.errors import InputError

WING = 80.0  # Pixels of roof for each rectangle to expect: finer pixels show more detail.
SLIT = 2.5  # How much more a slit counts.
SMOOTH, TRUE = 0.5, 0.15  # Shares of `flatness`.
LONGEST_RAY = 60
ON_ROOF = 0.4


def low_area(image: Scene | np.ndarray, eaves: float = 2.0, flatness: float = 0.17) -> Term:
    """The area inside, in m², that stands less than `eaves` above the ground, on no roof.

    A slit between two roofs counts several times, or neighbours would be bridged.
    """
    return _area(Scene.of(image), _low, eaves, flatness)


def planar_area(image: Scene | np.ndarray, eaves: float = 2.0, flatness: float = 0.17) -> Term:
    """The area that stands higher, on or beside a plane true to `flatness`: not trees."""
    scene = Scene.of(image)
    if scene.statistic(_has_no_streets, eaves, flatness):
        raise InputError(
            f"Nearly all of the image stands more than eaves={eaves:g} above the ground, so its "
            "heights seem not to be metres. Give 2 m in their unit, such as --set eaves=6.6 "
            "--set flatness=0.56 for feet, and --pixel-size if the file has none."
        )
    return _area(scene, planar, eaves, flatness)


def mean_height(image: Scene | np.ndarray, eaves: float = 2.0) -> Term:
    """The mean height above the ground."""
    return MeanInside(Scene.of(image).map(_roof_heights, eaves))


def roof_births(
    image: Scene | np.ndarray, eaves: float = 2.0, flatness: float = 0.17
) -> list[BirthMap]:
    """Rectangles that reach from wall to wall."""
    scene = Scene.of(image)
    roofs = scene.map(planar, eaves, flatness)
    angle = _wall_direction(scene, eaves, flatness)
    weight, a, b = np.zeros((3, *scene.shape), np.float32)
    _span_roofs(as_field(roofs), angle, weight, a, b)
    return [BirthMap(weight, a, b, angle, expected=float(roofs.sum()) / WING)]


def _roof_heights(scene: Scene, eaves: float) -> np.ndarray:
    """A roof is carried on for a pixel, or the ground beside it would count along the walls."""
    height = scene.map(height_above_ground, eaves)
    return as_field(np.where(height > eaves / 2, height, ndimage.maximum_filter(height, 3)))


def _area(scene: Scene, share: Callable[..., np.ndarray], *settings: float) -> Term:
    return integral(scene.map(share, *settings) * metres(scene) ** 2)


def raised(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    """From 0 to 1. A roof goes on below the eaves for as long as it is smooth and off the ground.

    Lean-tos do, and so do dark roofs, which return few pulses and sag when interpolated.
    """
    height = scene.map(height_above_ground, eaves)
    high, lifted = ramp(height, 0.75 * eaves, 1.25 * eaves), height > eaves / 2
    smooth = lifted & (scene.map(unevenness, flatness) < SMOOTH)
    roofs = ndimage.binary_propagation(smooth & (high == 1), mask=smooth)
    high = np.maximum(high, lifted & ndimage.maximum_filter(roofs, 3))
    return high if scene.valid is None else high * scene.valid


def _low(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    return 1 - scene.map(raised, eaves, flatness) + SLIT * scene.map(slits, eaves, flatness)


def slits(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    """From 0 to 1: the gaps between roofs that are under three pixels wide."""
    high = scene.map(raised, eaves, flatness)
    return ndimage.grey_closing(high, 3) - high


def planar(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    """Ridges, chimneys and walls are rough too, but unlike foliage they have planes beside them."""
    high, metre = scene.map(raised, eaves, flatness), 1 / metres(scene)
    uneven = scene.map(unevenness, flatness)
    planes = high * (uneven < 1)
    beside = ndimage.gaussian_filter(planes, max(metre, 1))
    # A clipped hedge or a van has planes, but not a room's worth. Only a roof is as true as a
    # shed's few windows can be, so those count with all their pixels.
    true = high * ndimage.maximum_filter((high == 1) & (uneven < TRUE), 3)
    built = ndimage.gaussian_filter(np.maximum(planes, true), 3 * metre)
    room = ndimage.maximum_filter(built, round(7 * metre) | 1)
    return np.maximum(high * ramp(beside, 0, 0.3) * ramp(room, 0.16, 0.35), true)


def unevenness(scene: Scene, flatness: float) -> np.ndarray:
    """The roughness, as a share of the most that a plane may have.

    `flatness` is for pixels of 1 m. What a ridge adds goes with the pixel, but noise stays.
    """
    allowed = flatness * max(metres(scene), math.sqrt(metres(scene)))
    return scene.map(roughness, 3) / max(allowed, 2 * scene.statistic(_survey_noise), 1e-9)


def _has_no_streets(samples: list[Scene], eaves: float, flatness: float) -> bool:
    """No town is like that; nor is a forest, which is rough. One building may fill a crop."""
    high = pooled(samples, [sample.map(raised, eaves, flatness) for sample in samples])
    if high.mean() < 0.85 or len(high) * metres(samples[0]) ** 2 < WIDEST**2:
        return False
    return pooled(samples, [s.map(planar, eaves, flatness) for s in samples]).mean() > 0.5


def _survey_noise(samples: list[Scene]) -> float:
    """The roughness of the smoothest ground."""
    return float(np.quantile(pooled(samples, [s.map(roughness, 3) for s in samples]), 0.2))


def _wall_direction(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    """The direction of the walls nearby, up to a right angle."""
    normal = slope(scene.map(raised, eaves, flatness), 1.0)
    fourfold = (normal * normal) ** 2 / (abs(normal) ** 2 + 1e-12)
    side = round(10 / metres(scene)) | 1
    return np.angle(ndimage.uniform_filter(ndimage.uniform_filter(fourfold, side), side)) / 4


@compiled
def _span_roofs(
    roofs: np.ndarray, angle: np.ndarray, weight: np.ndarray, a: np.ndarray, b: np.ndarray
) -> None:
    """Fill in each roof pixel's half-spans, and a weight that is greatest midway between walls."""
    for y in range(roofs.shape[0]):
        for x in range(roofs.shape[1]):
            if roofs[y, x, 0] > ON_ROOF:
                cos, sin = math.cos(angle[y, x]), math.sin(angle[y, x])
                ahead, behind = _ray(roofs, x, y, cos, sin), _ray(roofs, x, y, -cos, -sin)
                left, right = _ray(roofs, x, y, sin, -cos), _ray(roofs, x, y, -sin, cos)
                a[y, x], b[y, x] = min(ahead, behind), min(left, right)
                weight[y, x] = (a[y, x] / max(ahead, behind) * b[y, x] / max(left, right)) ** 2


@inlined
def _ray(roofs: np.ndarray, x: int, y: int, dx: float, dy: float) -> float:
    """How far the roof goes on in a direction."""
    for step in range(1, LONGEST_RAY):
        u, v = x + step * dx, y + step * dy
        if not inside(roofs, u, v) or nearest(roofs, u, v, 0) < ON_ROOF:
            return step - 0.5
    return LONGEST_RAY
