"""Trees in a model of heights: tops that command their surroundings, and the crowns below them.

In a photograph the term is 0, the measures are blank, and nothing is traced.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from energies.algebra import Term, unary
from energies.births import BirthMap
from energies.body import Body
from energies.landscapes.crowns import crown_births
from energies.landscapes.terrain import metres
from energies.landscapes.vegetation import canopy, ground, has_heights, wooded
from energies.lookup import as_field, bilinear
from energies.scene import Scene
from mpp.core.compiling import compiled

# The room that a top needs, in radii: ROOM, and GROWTH for each metre of its height. Crowns that
# are more than USUAL metres in radius are less regular, and need less in proportion.
ROOM, GROWTH, USUAL = 0.55, 0.03, 2.0
DIP, DEEPEST = 0.15, 1.5  # The radii that a metre of saddle is worth, up to so many metres.
FARTHEST = 3.0  # In radii: how far higher canopy is sought.
SURE = 0.3  # Room to spare, in radii, with which a top is a tree.
SOLID = 0.3  # The share of a top's surroundings that must reach half its height. A pole's do not.
WIDEST, SPREAD = 2.6, 0.4  # A crown ends within so many radii, or so many of its heights.


@unary
class AtCentre(NamedTuple):
    """Between pixels it is interpolated, so that no two shapes can share the value of one."""

    field: np.ndarray

    def unary(self, shape: Body) -> float:
        return bilinear(self.field, shape.x, shape.y, 0)


def photograph(image: Scene | np.ndarray) -> float:
    """1 for a photograph and 0 for heights in metres, to switch terms on and off."""
    return float(not has_heights(Scene.of(image)))


def summit(image: Scene | np.ndarray) -> Term:
    """From -1 to 1: the room, in radii, that the treetop at the centre has beyond its need.

    Its room is the distance to higher canopy, and more if a saddle lies between. Taller trees
    need more. It is -1 where there is no top, and 0 in a photograph.
    """
    return _at_centre(Scene.of(image), _summits, 0.0)


def tree_height(image: Scene | np.ndarray) -> Term:
    """The height above the ground of the highest point near the centre."""
    return _at_centre(Scene.of(image), _apex_heights, math.nan)


def apex_elevation(image: Scene | np.ndarray) -> Term:
    """The value of the highest point near the centre."""
    return _at_centre(Scene.of(image), _apexes, math.nan)


def crown_outlines(image: Scene | np.ndarray) -> Callable[[Any, int], np.ndarray]:
    """For `trace`: the canopy that falls away from each centre, as far as its neighbours'."""
    scene = Scene.of(image)

    def trace(objects: Any, chosen: int) -> np.ndarray:
        if not has_heights(scene):
            return np.full(len(objects), None)
        tops = np.rint([objects.y, objects.x]).astype(int).T.clip(0, np.subtract(scene.shape, 1))
        others = _crowns(scene, tops)[chosen:] if chosen < len(tops) else []
        return np.array([*_crowns(scene, tops[:chosen]), *others], object)

    return trace


def tree_births(image: Scene | np.ndarray) -> list[BirthMap]:
    """A disc on each treetop, which leaves its neighbours room; in a photograph, `crown_births`."""
    if not has_heights(scene := Scene.of(image)):
        return crown_births(scene)
    from scipy.spatial import KDTree

    room = scene.map(_summits)
    y, x = np.nonzero(room > 0)
    tops = np.column_stack([x, y])
    radii = (0.6 * KDTree(tops).query(tops, [2])[0][:, 0]).clip(scene.radius / 2, scene.radius)
    shapes = np.column_stack([x, y, radii, radii, 0 * radii])
    size = 0.7 * scene.radius
    # These need a tenth of the steps that a blob of colour does.
    return [
        BirthMap((room > 0).astype(np.float32), size, size, expected=len(x) / 10, shapes=shapes)
    ]


def _at_centre(scene: Scene, make: Callable[[Scene], np.ndarray], otherwise: float) -> Term:
    field = scene.map(make) if has_heights(scene) else np.full((1, 1), otherwise)
    return AtCentre(as_field(field))


def _apexes(scene: Scene) -> np.ndarray:
    return ndimage.maximum_filter(scene.grey, 3)


def _apex_heights(scene: Scene) -> np.ndarray:
    return scene.map(_apexes) - scene.map(ground)


def _summits(scene: Scene) -> np.ndarray:
    heights = scene.map(canopy)
    if scene.valid is not None:
        heights = heights * scene.valid
    tops = np.argwhere((heights == ndimage.maximum_filter(heights, 3)) & scene.map(wooded))
    distance, dip, solid = found = np.zeros((3, len(tops)))
    _survey(
        heights,
        np.ascontiguousarray(tops),
        FARTHEST * scene.radius,
        int(max(scene.radius / 4, 1)),
        found,
    )
    usual = min(USUAL / (scene.radius * metres(scene)), 1) ** 0.7
    need = (ROOM + GROWTH * heights[*tops.T]) * usual
    room = distance / scene.radius + DIP * np.minimum(dip, DEEPEST) * usual
    summits = np.full(scene.shape, -1, np.float32)
    summits[*tops.T] = np.where(solid > SOLID, (room - need).clip(-1, 1), -1)
    return summits


@compiled
def _survey(
    heights: np.ndarray, tops: np.ndarray, farthest: float, near: int, found: np.ndarray
) -> None:
    """Fill in, for each top: the distance to higher canopy, the depth of the saddle on the way
    there, and the share of the pixels `near` it that reach half its height."""
    for k in range(len(tops)):
        y, x, reach = tops[k, 0], tops[k, 1], int(farthest)
        own, least, dy, dx, solid, count = heights[y, x], farthest**2, 0, 0, 0, 0
        for v in range(max(-reach, -y), min(reach + 1, heights.shape[0] - y)):
            for u in range(max(-reach, -x), min(reach + 1, heights.shape[1] - x)):
                other = heights[y + v, x + u]
                if max(abs(u), abs(v)) <= near:
                    solid, count = solid + (2 * other > own), count + 1
                # Of two that are equal, the first is the higher.
                if (other > own or (other == own and (v, u) < (0, 0))) and u * u + v * v < least:
                    least, dy, dx = u * u + v * v, v, u
        steps, lowest = max(abs(dy), abs(dx)), own
        for step in range(1, steps):
            lowest = min(
                lowest, heights[y + round(dy * step / steps), x + round(dx * step / steps)]
            )
        found[0, k], found[1, k], found[2, k] = math.sqrt(least), own - lowest, solid / count


def _crowns(scene: Scene, tops: np.ndarray) -> list[Any]:
    """A polygon for each top (row, column). Sure tops keep their crowns, even if not given."""
    from contourpy import contour_generator
    from skimage.segmentation import watershed

    heights, markers = scene.map(canopy), np.where(scene.map(_summits) > SURE, len(tops) + 1, 0)
    markers[*tops.T] = np.arange(len(tops)) + 1
    labels = watershed(-heights, markers, mask=scene.map(wooded))
    windows, crowns = ndimage.find_objects(labels, len(tops)), list[Any]()
    for top in tops:
        if not (label := labels[*top]):
            crowns.append(None)
            continue
        window = windows[label - 1]
        y, x = (np.arange(part.start - 1, part.stop + 1) for part in window)
        reach = max(WIDEST * scene.radius, SPREAD * heights[*top] / metres(scene))
        inside = np.zeros((len(y), len(x)))
        inside[1:-1, 1:-1] = labels[window] == label
        inside *= np.hypot(y[:, None] - top[0], x - top[1]) <= reach
        rings: Any = contour_generator(x, y, inside).lines(0.5)
        crowns.append(shapely.polygons(max(rings, key=len)))
    return crowns
