"""The whole shape behind an outline, of which a part may be hidden or cut off.

What hides an object bites into its outline, or cuts it straight. Either way the corners of the
outline's convex hull still lie on the object's own edge, so the shape is fitted to those.
"""

from dataclasses import replace

import numpy as np
import shapely

from mpp.shapes.forms import CIRCLE
from mpp.shapes.objects import Objects

POINTS, ROUNDS = 64, 8
BITTEN = 0.02  # In radii: a point so far inside the hull is on another object's edge.
STRAY = 0.05  # In radii: a point so far from the shape counts half.
LOYALTY = 0.002  # The weight of the start, which keeps a short arc from giving a huge shape.
MOST_GROWTH = 1.8


def fitted(objects: Objects, outlines: np.ndarray) -> Objects:
    """Each object fitted to its polygon in `outlines`, or as it is if that is None."""
    rows = objects.rows.copy()
    for kind, form in enumerate(objects.forms):
        chosen = (objects.kind == kind) & ~shapely.is_missing(outlines)
        if chosen.any():
            points, weights = _own_edge(outlines[chosen], form.round)
            rows[chosen, :5] = _fit(objects[chosen], kind, points, weights)
    return replace(objects, rows=rows)


def _own_edge(outlines: np.ndarray, curved: bool) -> tuple[np.ndarray, np.ndarray]:
    """Points along each outline as x + iy, and whether each lies on the object's own edge."""
    shares = np.arange(POINTS) / POINTS
    rings = shapely.get_exterior_ring(outlines)[:, None]
    along = shapely.line_interpolate_point(rings, shares, normalized=True)
    points = (shapely.get_coordinates(along) @ (1, 1j)).reshape(-1, POINTS)
    hulls = shapely.get_exterior_ring(shapely.convex_hull(outlines))[:, None]
    radii = np.sqrt(shapely.area(outlines) / np.pi)[:, None]
    own = shapely.distance(along, hulls) < BITTEN * radii + 0.1
    if curved:
        before, after = points - np.roll(points, 3, 1), np.roll(points, -3, 1) - points
        turn = np.abs(np.angle(after * before.conj()))
        own &= (turn > 0.05) & (turn < 3 * np.median(turn, axis=1, keepdims=True) + 0.3)
    return points, own.astype(float)


def _fit(objects: Objects, kind: int, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows (x, y, a, b, angle), by Gauss-Newton steps on Cauchy's loss."""
    form, size = objects.forms[kind], np.sqrt(objects.a * objects.b)
    points = (points - (objects.x + 1j * objects.y)[:, None]) / size[:, None]
    start = np.zeros((len(objects), 5))
    start[:, 3], start[:, 4] = np.log(objects.a / size), objects.angle
    corners = form.corners @ (1, 1j)
    edges = np.roll(corners, -1) - corners
    normals = -1j * edges / (corners.conj() * edges).imag

    def misses(marks: np.ndarray) -> np.ndarray:
        x, y, grown, stretch, angle = marks.T[..., None]
        local = (points - x - 1j * y) * np.exp(-1j * angle)
        unit = local.real * np.exp(-stretch) + 1j * local.imag * np.exp(stretch)
        reach = abs(unit) if form.round else (unit[..., None] * normals.conj()).real.max(axis=2)
        return reach - np.exp(grown)

    marks, free = start.copy(), 3 if form == CIRCLE else 5
    for done in range(ROUNDS):
        error = misses(marks)
        slopes = np.stack([misses(marks + 1e-5 * s) - error for s in np.eye(5)[:free]], 2) / 1e-5
        trust = weights / (1 + (error / (STRAY * max(4 - done, 1))) ** 2) / POINTS
        normal = np.einsum("np,npi,npj->nij", trust, slopes, slopes) + LOYALTY * np.eye(free)
        pull = np.einsum("np,npi->ni", trust * error, slopes)
        marks[:, :free] -= np.linalg.solve(normal, pull[..., None])[..., 0].clip(-0.3, 0.3)
    wild = np.abs(marks[:, 2]) > np.log(MOST_GROWTH)
    x, y, grown, stretch, angle = np.where(wild[:, None], start, marks).T
    a, b = size * np.exp([grown + stretch, grown - stretch])
    return np.column_stack([objects.x + size * x, objects.y + size * y, a, b, angle])
