"""Ragged polygons redrawn with few straight walls, which meet squarely where they can.

Each ring is cut into runs of its edges, and each run becomes a wall in one of the ring's own
directions. Dynamic programming finds the cuts and directions with the least

    ∫ (distance from the ring to its wall)² ds + detail³ Σ cost of each corner

Points are x + iy, in details. A frame is a pair of directions at right angles: `way` 2 k runs
along frame k, and 2 k + 1 across it. Rings of like length are solved together, a row for each.
"""

import numpy as np
import shapely

SQUARE, JOG, ASKEW = 1.0, 2.0, 6.0  # The costs of corners. A jog joins two parallel walls.
ALIKE = 4  # Edges that differ by fewer degrees lie in one frame.
LEAST_RUN = 8  # The length of the edges that a further frame must have.
MOST_FRAMES = 16
LEAST_YARD = 9  # A hole of less area is filled.
FARTHEST = 6  # From the ring, of the point at which two nearly parallel walls may meet.
BATCH = 2**14  # Edges.


def squared(polygons: np.ndarray, detail: float, inset: float = 0.0) -> np.ndarray:
    """The polygons with regular outlines, less the bays and steps of about the size `detail`.

    Walls are drawn `inset` further in. They may cross where a polygon has a narrow neck.
    """
    parts, polygon = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    outer = np.diff(part, prepend=-1) > 0
    kept = outer | (shapely.area(shapely.polygons(rings)) > LEAST_YARD * detail**2)
    rings, part = rings[kept], part[kept]
    sizes = 2 ** np.ceil(np.log2(shapely.get_num_coordinates(rings) - 1)).astype(int)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, -(-len(alike) // max(BATCH // size, 1))):
            rings[batch] = _redrawn(rings[batch], detail, inset)
    return shapely.multipolygons(shapely.polygons(rings, indices=part), indices=polygon)


def _redrawn(rings: np.ndarray, detail: float, inset: float) -> np.ndarray:
    origins = shapely.get_coordinates(shapely.centroid(rings)).view(complex)[:, 0]
    points = _from_a_corner(rings, origins) / detail
    edges, middles = np.diff(points), (points[:, 1:] + points[:, :-1]) / 2
    squares = abs(middles) ** 2 + abs(edges) ** 2 / 12, middles**2 + edges**2 / 12
    integrals = abs(edges) * np.array([np.ones(edges.shape), middles, *squares])
    sums = np.pad(integrals.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    last = abs(edges).cumsum(axis=1).argmax(axis=1) + 1
    # The steps of a pixel grid have directions of their own, so frames come from longer edges.
    frames = _frames(np.diff(_from_a_corner(shapely.simplify(rings, detail / 2), origins)) / detail)
    for _ in range(2):
        ring, start, end, way = _runs(sums, frames, last)
        centres, _, leans = _moments(sums[:, ring, end] - sums[:, ring, start])
        np.add.at(frames, (ring, way // 2), 1e6 * leans * (-1) ** way)  # Turned to suit its walls.
        frames /= abs(frames)
        # Then the walls are chosen again, among their own ends: a slight turn makes jogs needless.
        places, last = np.arange(len(ring)) - np.searchsorted(ring, ring), np.bincount(ring)
        ends = np.zeros((len(rings), last.max() + 1), int)
        ends[ring, places + 1] = end
        sums, points = np.take_along_axis(sums, ends[None], 2), np.take_along_axis(points, ends, 1)
    along, joints = np.sqrt(frames[ring, way // 2]) * 1j ** (way % 2), points[ring, places]
    forwards = np.sign(((points[ring, places + 1] - joints) / along).real)
    centres += 1j * along * forwards * inset / detail
    corners, ring = _corners(ring, centres, along, joints)
    xy = (detail * corners + origins[ring]).view(float).reshape(-1, 2)

    redrawn = shapely.get_exterior_ring(shapely.oriented_envelope(rings))  # For the least of them.
    drawn = np.bincount(ring)[ring] >= 4
    shapely.linearrings(xy[drawn], indices=ring[drawn], out=redrawn)
    return redrawn


def _from_a_corner(rings: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Each ring about its origin, from its farthest point and back to it, which then repeats."""
    counts = shapely.get_num_coordinates(rings)[:, None] - 1
    firsts = np.cumsum(counts + 1)[:, None] - counts - 1
    steps = np.minimum(np.arange(counts.max() + 1), counts)
    points = shapely.get_coordinates(rings).view(complex)[firsts + steps, 0] - origins[:, None]
    return np.take_along_axis(points, (abs(points).argmax(axis=1)[:, None] + steps) % counts, 1)


def _moments(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre c of each run of edges, with ∫ |z − c|² ds and ∫ (z − c)² ds."""
    length, total, norms, squares = sums
    centre = total / (length.real + 1e-12)
    return centre, (norms - total * centre.conj()).real, squares - total * centre


def _frames(edges: np.ndarray) -> np.ndarray:
    """The directions that each ring's edges share, with angles doubled. The commonest repeats."""
    from scipy.ndimage import gaussian_filter1d

    degrees, lengths = np.arange(90), np.zeros((len(edges), 90))
    bins = np.rint(np.angle(edges, deg=True)).astype(int) % 90
    np.add.at(lengths, (np.arange(len(edges))[:, None], bins), abs(edges))
    apart = abs((degrees - degrees[:, None] + 45) % 90 - 45)
    frames: list[np.ndarray] = []
    while len(frames) < MOST_FRAMES:
        support = gaussian_filter1d(lengths, ALIKE / 2**0.5, mode="wrap") * ALIKE * np.pi**0.5
        best, enough = support.argmax(axis=1), support.max(axis=1) > LEAST_RUN
        if frames and not enough.any():
            break
        frames.append(np.where(enough, best, frames[0]) if frames else best)
        lengths *= apart[best] > ALIKE
    return np.exp(2j * np.radians(np.transpose(frames)))


def _runs(sums: np.ndarray, frames: np.ndarray, last: np.ndarray) -> np.ndarray:
    """For each wall in turn: its ring, the points at which it starts and ends, and its way."""
    ways, rings = np.arange(2 * frames.shape[1]), np.arange(len(frames))
    doubled = (frames[:, ways // 2] * (-1) ** ways)[:, None].conj()
    corner = np.select([ways == ways[:, None], ways ^ 1 == ways[:, None]], [JOG, SQUARE], ASKEW)
    # The least cost up to each point, for the way that arrives, and with a corner to the next.
    arriving, leaving = np.zeros((2, *sums.shape[1:], len(ways)))
    starts = np.zeros(arriving.shape, int)
    for end in range(1, sums.shape[2]):
        _, spread, lean = _moments(sums[..., end, None] - sums[..., :end])
        costs = leaving[:, :end] + (spread[..., None] - (lean[..., None] * doubled).real) / 2
        starts[:, end], arriving[:, end] = costs.argmin(axis=1), costs.min(axis=1)
        leaving[:, end] = (arriving[:, end, None] + corner).min(axis=2)

    walls, way = [], arriving[rings, last].argmin(axis=1)
    while last.any():
        start = starts[rings, last, way]
        walls.append([rings, start, last, way])
        last, way = start, (arriving[rings, start] + corner[way]).argmin(axis=1)
    table = np.transpose(walls[::-1], (1, 2, 0)).reshape(4, -1)
    return table[:, table[2] > 0]


def _corners(
    ring: np.ndarray, centres: np.ndarray, along: np.ndarray, joints: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each wall meets the one before it, or the two ends of a jog; and the ring of each."""
    first = np.diff(ring, prepend=-1) > 0
    before = np.arange(len(ring)) - 1 + first * np.bincount(ring)[ring]
    turn = (along / along[before]).imag
    offset = ((centres - centres[before]) / along[before]).imag
    meetings = centres - along * (offset / np.where(abs(turn) > 1e-6, turn, np.nan))
    meet = (abs(turn) > 0.5) | (abs(meetings - joints) < FARTHEST)
    feet = [centres[k] + along[k] * ((joints - centres[k]) / along[k]).real for k in (before, ...)]
    corners = np.column_stack([np.where(meet, meetings, feet[0]), feet[1]])
    return corners[np.column_stack([np.ones_like(meet), ~meet])], np.repeat(ring, 2 - meet)
