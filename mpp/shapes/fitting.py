"""The whole shape behind an outline, of which a part may be hidden or cut off.

What hides an object bites into its outline, or cuts it straight. Either way the corners of the
outline's convex hull still lie on the object's own edge, so the shape is fitted to those.
"""

from dataclasses import replace

import numpy as np
import shapely

from mpp.shapes.forms import CIRCLE, Form
from mpp.shapes.objects import Objects

POINTS, ROUNDS, BATCH = 64, 8, 5000
BITTEN = 0.02  # In radii: a point so far inside the hull is on another object's edge.
STRAY = 0.05  # In radii: a point so far from the shape counts half.
LOYALTY = 0.002  # Damps the steps, so that a short arc gives no huge shape.
MOST_GROWTH = 1.8


def fitted(objects: Objects, outlines: np.ndarray) -> Objects:
    """Each object as the form that best fits its polygon in `outlines`, if it has one."""
    rows, traced = objects.rows.copy(), np.flatnonzero(~shapely.is_missing(outlines))
    for part in np.array_split(traced, len(traced) // BATCH + 1) if len(traced) else ():
        points, outermost, bent = _edge(outlines[part])
        ellipses, fits, errors = moment_ellipses(outlines[part]), [], []
        for kind, form in enumerate(objects.forms):
            start = ellipses * [1, 1, *[np.sqrt(np.pi / form.area)] * 2, 1]
            if form == CIRCLE:
                start[:, 2:] = np.sqrt(start[:, 2:3] * start[:, 3:4]) * (1, 1, 0)
            elif not form.round:
                start[:, 4] = _angle_of_sides(points, start[:, 4])
            fit, misses = _fit(form, start, points, outermost & (bent | (not form.round)))
            fits.append(np.column_stack([fit, np.full(len(part), kind)]))
            errors.append((np.minimum(abs(misses), 0.2) * outermost).sum(axis=1))
        rows[part] = np.array(fits)[np.argmin(errors, axis=0), np.arange(len(part))]
    return replace(objects, rows=rows)


def moment_ellipses(outlines: np.ndarray) -> np.ndarray:
    """Rows (x, y, a, b, angle) of the ellipses with the centroid, area and aspect of polygons."""
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    corners, owner = shapely.get_coordinates(outlines, return_index=True)
    points = (corners - centres[owner]) @ (1, 1j)
    p, q, edges = points[:-1], points[1:], owner[1:] == owner[:-1]
    areas = (p.conj() * q).imag * edges

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner[1:], areas * values) / np.bincount(owner[1:], areas)

    squares = p * p + p * q + q * q
    lopsided = total(squares.real) + 1j * total(squares.imag)
    spread = total(abs(p) ** 2 + (p.conj() * q).real + abs(q) ** 2)
    stretch = ((spread + abs(lopsided)) / (spread - abs(lopsided))) ** 0.25
    radius = np.sqrt(shapely.area(outlines) / np.pi)
    return np.column_stack([centres, radius * stretch, radius / stretch, np.angle(lopsided) / 2])


def _edge(outlines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points along each outline as x + iy, which lie on its hull, and where it bends gently."""
    rings = shapely.get_exterior_ring(outlines)[:, None]
    along = shapely.line_interpolate_point(rings, np.arange(POINTS) / POINTS, normalized=True)
    points = (shapely.get_coordinates(along) @ (1, 1j)).reshape(-1, POINTS)
    hulls = shapely.get_exterior_ring(shapely.convex_hull(outlines))[:, None]
    radii = np.sqrt(shapely.area(outlines) / np.pi)[:, None]
    before, after = points - np.roll(points, 3, 1), np.roll(points, -3, 1) - points
    turn = np.abs(np.angle(after * before.conj()))
    bent = (turn > 0.05) & (turn < 2 * np.median(turn, axis=1, keepdims=True) + 0.3)
    return points, shapely.distance(along, hulls) < BITTEN * radii + 0.1, bent


def _angle_of_sides(points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The direction that most of each outline runs along or across, within 45° of `near`."""
    steps = (np.roll(points, -1, 1) - points) * np.exp(-1j * near[:, None])
    return near + np.angle((steps**4).sum(axis=1)) / 4


def _fit(
    form: Form, rows: np.ndarray, points: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better rows, by Gauss-Newton steps on Cauchy's loss, and how far they miss each point."""
    size = np.sqrt(rows[:, 2] * rows[:, 3])
    points = (points - (rows[:, :2] @ (1, 1j))[:, None]) / size[:, None]
    start = np.zeros_like(rows)
    start[:, 3], start[:, 4] = np.log(rows[:, 2] / size), rows[:, 4]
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
    marks = np.where(np.abs(marks[:, 2:3]) > np.log(MOST_GROWTH), start, marks)
    x, y, grown, stretch, angle = marks.T
    a, b = size * np.exp([grown + stretch, grown - stretch])
    return np.column_stack([rows[:, 0] + size * x, rows[:, 1] + size * y, a, b, angle]), misses(
        marks
    )
