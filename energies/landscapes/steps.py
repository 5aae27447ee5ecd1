"""The party walls of a terrace, where they show as steps in its roof.

A garage or a porch is a step lower too. So a step counts only if it starts well within a straight
front, and either both sides have an upper floor, or the front is long and the back straight too.
Points are x + iy, and lengths are in metres until they meet a scene.
"""

import math
from collections.abc import Callable

import numpy as np
import shapely

from energies.landscapes.terrain import height_above_ground, metres
from energies.lookup import as_field, nearest
from energies.scene import Scene
from mpp.core.compiling import called, compiled

NARROWEST, SHALLOWEST = 3.5, 5.5  # Of a house.
BUNGALOW, ROW = 4.5, 14.0  # The least width of a low house, and the least length of a row of them.
GARAGE, UPPER_FLOOR = 1.4, 2.5  # In eaves: the mean heights of such roofs.
STRIDE = 0.5  # In pixels, between the places along a wall that are tried.
MOSTLY = 0.75  # The share of the way across along which the roof must drop.


def roof_steps(
    image: Scene | np.ndarray, step: float = 0.8, eaves: float = 2.0
) -> Callable[[np.ndarray], np.ndarray]:
    """For `party_walls`: the lines from front to back along which a roof drops by over `step`."""
    scene = Scene.of(image)
    metre = 1 / metres(scene)

    def cuts(polygons: np.ndarray) -> np.ndarray:
        walls, polygon = _walls(polygons)
        lengths = abs(walls[:, 1] - walls[:, 0])
        counts = ((lengths - 2 * NARROWEST * metre) // STRIDE + 1).clip(0).astype(int)
        wall = np.repeat(np.arange(len(walls)), counts)
        run = NARROWEST * metre + STRIDE * (np.arange(len(wall)) - np.searchsorted(wall, wall))
        along = (walls[wall, 1] - walls[wall, 0]) / lengths[wall]
        starts = walls[wall, 0] + run * along
        own = np.column_stack([np.searchsorted(polygon, polygon[wall] + k) for k in (0, 1)])
        field = as_field(scene.grey, scene.map(height_above_ground, eaves))
        depth, flush, drop, lower = found = np.zeros((4, len(wall)))
        _survey(field, walls, own, starts, along, float(step), found)
        flush = np.minimum(flush, np.minimum(run, lengths[wall] - run))
        in_row = (
            (flush > BUNGALOW * metre) & (lengths[wall] > ROW * metre) & (lower > GARAGE * eaves)
        )
        sound = (drop > 0) & (depth > SHALLOWEST * metre) & (in_row | (lower > UPPER_FLOOR * eaves))
        ends = np.column_stack([starts - 1j * along, starts + 1j * along * (depth + 1)])
        return _best(ends[sound], drop[sound], NARROWEST * metre)

    return cuts


def _walls(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each wall, with the inside a quarter turn from it; and its polygon."""
    parts, polygon = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    first = np.flatnonzero(ring[1:] == ring[:-1])
    return xy.view(complex)[first[:, None] + (0, 1), 0], polygon[part[ring[first]]]


def _best(ends: np.ndarray, drops: np.ndarray, apart: float) -> np.ndarray:
    """A line for each step. Several in a row straddle it alike, and their middle one is on it."""
    lines, middles = shapely.linestrings(ends[..., None].view(float)), ends.mean(axis=1)
    tree, free, best = shapely.STRtree(lines), np.ones(len(lines), bool), []
    for k in np.argsort(-drops, kind="stable"):
        if free[k]:
            near = tree.query(shapely.centroid(lines[k]), "dwithin", distance=apart)
            alike = near[(abs(middles[near] - middles[k]) < 2) & (drops[near] > 0.8 * drops[k])]
            best.append(alike[abs(middles[alike] - middles[alike].mean()).argmin()])
            free[near] = False
    return lines[best]


@compiled
def _survey(
    field: np.ndarray,
    walls: np.ndarray,
    own: np.ndarray,
    starts: np.ndarray,
    along: np.ndarray,
    step: float,
    found: np.ndarray,
) -> None:
    """Fill in, for the way across from each start: its length, how far from a corner it ends, the
    mean drop if it is mostly over `step`, and the height of the lower side."""
    for k in range(len(starts)):
        depth, flush = _way_across(walls, own[k, 0], own[k, 1], starts[k], 1j * along[k])
        count, up, down, total, lower = int(depth) + 1, 0, 0, 0.0, 0.0
        for j in range(count):
            point = starts[k] + 1j * along[k] * (depth * (j + 0.5) / count)
            jump = _jump(field, point, along[k])
            up, down, total = up + (jump > step), down + (jump < -step), total + jump
            if j + 1 - max(up, down) > (1 - MOSTLY) * count:
                break
            lower += min(_at(field, point - 2 * along[k], 1), _at(field, point + 2 * along[k], 1))
        else:
            found[0, k], found[1, k] = depth, flush
            found[2, k], found[3, k] = abs(total) / count, lower / count


@called
def _way_across(
    walls: np.ndarray, first: int, last: int, start: complex, inwards: complex
) -> tuple[float, float]:
    depth, flush = math.inf, 0.0
    for k in range(first, last):
        a, b = (walls[k, 0] - start) / inwards, (walls[k, 1] - start) / inwards
        if a.imag <= 0 < b.imag:
            reach = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
            if 0 < reach < depth:
                depth, flush = reach, min(-a.imag, b.imag)
    return (depth if depth < math.inf else 0.0), flush


@called
def _jump(field: np.ndarray, point: complex, along: complex) -> float:
    """The rise over two pixels, beyond what the roof's pitch on either side explains."""
    a, b = _at(field, point - 2.5 * along, 0), _at(field, point - along, 0)
    c, d = _at(field, point + along, 0), _at(field, point + 2.5 * along, 0)
    before, after = (b - a) / 0.75, (d - c) / 0.75
    return max(c - b - max(before, after, 0.0), 0.0) + min(c - b - min(before, after, 0.0), 0.0)


@called
def _at(field: np.ndarray, point: complex, channel: int) -> float:
    return nearest(field, point.real, point.imag, channel)
