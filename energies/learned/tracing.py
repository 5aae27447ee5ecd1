"""The outline of the pixels that voted for an object."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely

from energies.learned.ballot import frame, in_level, offset, vote_of
from energies.learned.network import INSIDE
from energies.learned.proposals import pyramid
from energies.learned.pyramid import Pyramid
from energies.scene import Scene
from mpp.core.compiling import called, compiled, index

LARGEST, LONGEST = 24.0, 56.0  # The radius and half-length up to which a level traces.
REACH = 1.7  # An outline stays within its ellipse enlarged so much.
ASTRAY = 0.9  # A vote this far from the centre, in the ellipse's radii, is for something else.
STEEP = 8.0  # Brings differences between votes to the scale of a logit.
SHARE = 0.45  # The outline is where the chance of lying inside falls to this share of the core's.
SHARPEN = 0.6
TOLERANCE = 0.06  # In a level's pixels.
BEYOND = -1e9
BATCH_POINTS = 2**16


def voted_outlines(image: Scene | np.ndarray) -> Callable[[Any, int], np.ndarray]:
    """Traces the pixels that lie inside an object and vote for it more than for its neighbours."""
    scene = Scene.of(image)
    return partial(_outlines, pyramid(scene), scene.shape)


def _outlines(votes: Pyramid, shape: tuple[int, int], objects: Any, chosen: int) -> np.ndarray:
    """A polygon for each object, or None. The first `chosen` yield pixels to each other."""
    scale = np.sqrt(objects.area / (np.pi * objects.a * objects.b))
    a, b = scale * objects.a, scale * objects.b
    rows = np.column_stack(
        [objects.x, objects.y, a, b, np.cos(objects.angle), np.sin(objects.angle)]
    )
    needed = np.maximum(np.sqrt(a * b) / LARGEST, np.maximum(a, b) / LONGEST)
    levels = np.searchsorted(votes.levels["pixel"][:-1], needed)
    pairs = objects[:chosen].neighbours(shrink=1.3)
    pairs = np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)
    starts, rivals = np.searchsorted(pairs[:, 0], np.arange(len(rows) + 1)), pairs[:, 1].copy()
    pixels = votes.levels["pixel"][levels]
    side = int(2 * (REACH * np.maximum(a, b) / pixels).max()) + 10
    patch, seen = np.empty((side, side)), np.empty((side, side), bool)
    points, counts = np.empty((BATCH_POINTS + 4 * side**2, 2)), np.zeros(len(rows), np.int64)
    parts, done = [], 0
    while done < len(rows):
        first, work = done, (patch, seen, points, counts)
        done = _trace(*votes, rows, levels, starts, rivals, first, *work)
        parts.append(points[: counts[first:done].sum()].clip(-0.5, np.subtract(shape[::-1], 0.5)))
    outlines, traced = np.full(len(rows), None), counts > 0
    ring = np.repeat(np.arange(traced.sum()), counts[traced])
    polygons = shapely.polygons(shapely.linearrings(np.vstack(parts), indices=ring))
    polygons = shapely.simplify(polygons, TOLERANCE * pixels[traced], preserve_topology=False)
    outlines[traced] = np.where(shapely.area(polygons) > objects.area[traced] / 8, polygons, None)
    return outlines


@compiled
def _trace(
    cells: np.ndarray,
    levels: np.ndarray,
    rows: np.ndarray,
    own_levels: np.ndarray,
    starts: np.ndarray,
    rivals: np.ndarray,
    first: int,
    patch: np.ndarray,
    seen: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Trace objects from `first` on until `points` is nearly full, and return the next."""
    used = 0
    for n in range(first, len(rows)):
        if used > BATCH_POINTS:
            return n
        level = levels[own_levels[n]]
        own, axes = _ellipse(rows, n, level)
        down, across = REACH * math.hypot(axes[1], axes[2]), REACH * math.hypot(axes[0], axes[1])
        top, left = max(int(own.y - down) - 1, 0) - 1, max(int(own.x - across) - 1, 0) - 1
        height = max(min(int(own.y + down) + 3, level.rows) + 1 - top, 0)
        width = max(min(int(own.x + across) + 3, level.columns) + 1 - left, 0)
        core = total = 1e-9
        for i in range(height):
            for j in range(width):
                patch[i, j], seen[i, j] = BEYOND, False
                if 0 < i < height - 1 and 0 < j < width - 1:
                    trust, vote = vote_of(cells, level, top + i, left + j)
                    patch[i, j] = astray = math.sqrt(offset(vote.x, vote.y, own, axes))
                    if astray < 0.5 and offset(left + j, top + i, own, axes) < 0.4:
                        inside = _inside(cells, level, top + i, left + j)
                        core, total = core + trust / (1 + math.exp(-inside)), total + trust
        edge = math.log(SHARE * core / (total - SHARE * core))
        for i in range(1, height - 1):
            for j in range(1, width - 1):
                astray, inside = patch[i, j], _sharpened(cells, level, top + i, left + j) - edge
                far = math.sqrt(offset(left + j, top + i, own, axes))
                patch[i, j] = min(inside, STEEP * (ASTRAY - astray), 4 * STEEP * (REACH - far))
        for k in range(starts[n], starts[n + 1]):
            rival, its = _ellipse(rows, rivals[k], level)
            for i in range(1, height - 1):
                for j in range(1, width - 1):
                    if patch[i, j] > -1:
                        vote = vote_of(cells, level, top + i, left + j)[1]
                        theirs = offset(vote.x, vote.y, rival, its)
                        lead = theirs - offset(vote.x, vote.y, own, axes)
                        patch[i, j] = min(patch[i, j], STEEP * lead)
        counts[n] = _largest_contour(patch, seen, height, width, points, used)
        for k in range(used, used + counts[n]):
            points[k, 0] = level.left + (left + points[k, 0] + 0.5) * level.pixel
            points[k, 1] = level.top + (top + points[k, 1] + 0.5) * level.pixel
        used += counts[n]
    return len(rows)


@called
def _ellipse(rows: np.ndarray, n: int, level: Any) -> tuple[Any, tuple[float, float, float]]:
    ellipse = in_level(
        level, rows[n, 0], rows[n, 1], rows[n, 2], rows[n, 3], rows[n, 4], rows[n, 5]
    )
    return ellipse, frame(ellipse)


@called
def _inside(cells: np.ndarray, level: Any, row: int, column: int) -> float:
    return np.float64(cells[index(level.first + row * level.columns + column), INSIDE])


@called
def _sharpened(cells: np.ndarray, level: Any, row: int, column: int) -> float:
    """`_inside` less its blur, which rounds corners. The network's pixels come in pairs."""
    around = 0.0
    for step in (-2, 2):
        around += _inside(cells, level, min(max(row + step, 0), level.rows - 1), column)
        around += _inside(cells, level, row, min(max(column + step, 0), level.columns - 1))
    own = _inside(cells, level, row, column)
    return own + SHARPEN * max(own - around / 4, 0.0)


@called
def _largest_contour(
    patch: np.ndarray, seen: np.ndarray, height: int, width: int, points: np.ndarray, used: int
) -> int:
    """Write the largest closed line around positive values after `used`, and return its length."""
    count, largest = 0, 0.0
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            if patch[row, column] <= 0 or patch[row, column - 1] > 0 or seen[row, column]:
                continue
            i, j, di, dj, length, area = row, column, 0, -1, 0, 0.0  # (di, dj) points outside.
            while length == 0 or (i, j, di, dj) != (row, column, 0, -1):
                seen[i, j] |= dj == -1
                inner, outer = patch[i, j], patch[i + di, j + dj]
                share = 0.5 if outer == BEYOND else min(max(inner / (inner - outer), 0.02), 0.98)
                points[used + count + length, 0] = j + share * dj
                points[used + count + length, 1] = i + share * di
                length, area = length + 1, area + dj * (j + dj / 2)
                if patch[i + dj, j - di] <= 0:
                    di, dj = dj, -di
                elif patch[i + dj + di, j - di + dj] <= 0:
                    i, j = i + dj, j - di
                else:
                    i, j, di, dj = i + dj + di, j - di + dj, -dj, di
            if area > largest:
                for k in range(used, used + length):
                    points[k, 0], points[k, 1] = points[k + count, 0], points[k + count, 1]
                count, largest = length, area
    return count
