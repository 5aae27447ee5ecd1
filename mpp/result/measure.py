"""Sizes and directions of outlines, exactly, in the image's unit.

Each function takes, for each outline, the 2 x 2 matrix from pixels to that unit, so oblong
pixels and maps that stretch the ground give true lengths.
"""

import numpy as np
import shapely

from mpp.shapes.objects import Objects, ellipse_perimeter

BATCH = 5000

Measurements = dict[str, np.ndarray]


def measure_objects(objects: Objects, matrices: np.ndarray) -> Measurements:
    """The columns for shapes, from their parameters."""
    frames = matrices @ objects.axes
    area, perimeter = np.empty((2, len(objects)))
    spread, halves = np.empty_like(frames), frames.copy()
    ferets = np.empty((2, len(objects)))
    for kind, form in enumerate(objects.forms):
        of = objects.kind == kind
        if form.round:
            area[of], perimeter[of], spread[of], halves[of] = _ellipse_moments(frames[of])
            ferets[:, of] = 2 * np.linalg.norm(halves[of], axis=1).T
        else:
            starts = (frames[of] @ form.corners.T).swapaxes(1, 2)
            owners = np.repeat(np.arange(len(starts)), len(form.corners))
            edges = starts.reshape(-1, 2), np.roll(starts, -1, axis=1).reshape(-1, 2)
            area[of], perimeter[of], spread[of] = _polygon_moments(*edges, owners, len(starts))
            ferets[:, of] = _calipers(starts)[:2]
    return _named(area, perimeter, spread, halves, ferets[0], ferets[1], area)


def measure_polygons(
    polygons: np.ndarray, matrices: np.ndarray, boxed: bool = True
) -> Measurements:
    """The columns for shapely polygons.

    boxed  length, width and orientation are the smallest rectangle's around each, as suits walls;
           else the narrowest's, and the orientation is that of the ellipse of equal moments
    """
    if len(polygons) > BATCH:
        parts = (slice(first, first + BATCH) for first in range(0, len(polygons), BATCH))
        tables = [measure_polygons(polygons[part], matrices[part], boxed) for part in parts]
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    owners = shapely.get_coordinates(polygons, return_index=True)[1]
    centres = shapely.get_coordinates(shapely.centroid(polygons))
    true = shapely.transform(
        shapely.orient_polygons(polygons),
        lambda points: np.einsum("nij,nj->ni", matrices[owners], points - centres[owners]),
    )
    parts, owner_of_part = shapely.get_parts(true, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    owner_of_edge = owner_of_part[part_of_ring[ring[edge]]]
    moments = _polygon_moments(points[edge], points[edge + 1], owner_of_edge, len(polygons))
    hulls = shapely.convex_hull(true)
    counts, (longest, width, length) = shapely.get_num_coordinates(hulls), np.empty((3, len(hulls)))
    for count in np.unique(counts):
        alike = counts == count
        corners = shapely.get_coordinates(hulls[alike]).reshape(-1, count, 2)[:, 1:]
        longest[alike], width[alike], length[alike] = _calipers(corners)
    if boxed:
        corners = shapely.get_coordinates(shapely.oriented_envelope(true)).reshape(-1, 5, 2)
        halves = np.diff(corners[:, :3], axis=1).swapaxes(1, 2) / 2
    else:
        angle = _principal(moments[2])[2]
        cos, sin, length = np.cos(angle), np.sin(angle), np.maximum(length, width * (1 + 1e-9))
        halves = _stack([length * cos, -width * sin], [length * sin, width * cos]) / 2
    return _named(*moments, halves, longest, width, shapely.area(hulls))


def _calipers(corners: np.ndarray) -> np.ndarray:
    """The greatest and the least width of convex polygons, and their extent across the least."""
    points, widths = corners @ (1, 1j), np.zeros((3, len(corners)))
    edges, widths[1] = np.roll(points, -1, axis=1) - points, np.inf
    for start, edge in zip(points.T, edges.T, strict=True):
        seen = (points - start[:, None]) * (edge.conj() / abs(edge))[:, None]
        width, length = np.ptp(seen.imag, axis=1), np.ptp(seen.real, axis=1)
        widths[0] = np.maximum(widths[0], abs(seen).max(axis=1, initial=0))
        widths[1:] = np.where(width < widths[1], [width, length], widths[1:])
    return widths


def _named(
    area: np.ndarray,
    perimeter: np.ndarray,
    spread: np.ndarray,
    halves: np.ndarray,
    feret_max: np.ndarray,
    feret_min: np.ndarray,
    hull_area: np.ndarray,
) -> Measurements:
    """The table's columns, from the covariance of the inside and the two half-sides."""
    major, minor, _ = _principal(spread)
    sides = 2 * np.linalg.norm(halves, axis=1)
    along_x, along_y = halves[np.arange(len(halves)), :, sides.argmax(axis=1)].T
    return {
        "area": area,
        "perimeter": perimeter,
        "equivalent_diameter_area": np.sqrt(4 * area / np.pi),
        "length": sides.max(axis=1),
        "width": sides.min(axis=1),
        # As in regionprops: from the row axis, towards the columns.
        "orientation": np.pi / 2 - np.arctan2(along_y, along_x) % np.pi,
        "axis_major_length": 4 * major,
        "axis_minor_length": 4 * minor,
        # Rounded, or a circle would get the root of a rounding error.
        "eccentricity": np.sqrt(np.round(1 - (minor / major) ** 2, 12)),
        "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),
        "solidity": np.minimum(area / hull_area, 1),
        "feret_diameter_max": feret_max,
        "feret_diameter_min": feret_min,
    }


def _ellipse_moments(frames: np.ndarray) -> tuple[np.ndarray, ...]:
    """Area, perimeter, covariance and half-axes of mapped discs."""
    squares = frames @ frames.swapaxes(1, 2)
    a, b, angle = _principal(squares)
    cos, sin = np.cos(angle), np.sin(angle)
    halves = _stack([a * cos, -b * sin], [a * sin, b * cos])
    return np.pi * a * b, ellipse_perimeter(a, b), squares / 4, halves


def _polygon_moments(
    starts: np.ndarray, ends: np.ndarray, owners: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Area, perimeter and covariance of polygons, summed over their edges by Green's theorem."""
    (x, y), (u, v) = starts.T, ends.T
    cross = x * v - u * y

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values, count)

    area = total(cross) / 2
    mean_x, mean_y = total(cross * (x + u)) / (6 * area), total(cross * (y + v)) / (6 * area)
    xx = total(cross * (x * x + x * u + u * u)) / (12 * area) - mean_x**2
    yy = total(cross * (y * y + y * v + v * v)) / (12 * area) - mean_y**2
    xy = total(cross * (2 * x * y + x * v + u * y + 2 * u * v)) / (24 * area) - mean_x * mean_y
    return np.abs(area), total(np.hypot(u - x, v - y)), _stack([xx, xy], [xy, yy])


def _principal(spread: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Roots of the larger and smaller eigenvalue, and the direction of the larger (0 if equal)."""
    xx, xy, yy = spread[:, 0, 0], spread[:, 0, 1], spread[:, 1, 1]
    mean, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    angle = np.where(gap > 1e-12 * mean, np.arctan2(2 * xy, xx - yy) / 2, 0)
    return np.sqrt(mean + gap), np.sqrt(np.maximum(mean - gap, 0)), angle


def _stack(upper: list[np.ndarray], lower: list[np.ndarray]) -> np.ndarray:
    return np.moveaxis(np.array([upper, lower]), -1, 0)
