"""Blocks: the outlines of shapes that touch, and the houses into which lines cut them."""

from typing import Any

import numpy as np
import shapely

from mpp.result.walls import squared

# Footprints are snapped to this many pixels, so they stay valid when a reader rounds them.
GRID = 0.01
MOSTLY = 2 / 3


def group_ids(polygons: np.ndarray, ids: np.ndarray, gap: float) -> np.ndarray:
    """For each shape, the lowest id among those that it touches, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    boxes = shapely.box(*(shapely.bounds(polygons) + gap * np.array([-1, -1, 1, 1])).T)
    pairs = shapely.STRtree(polygons).query(boxes)
    pairs = pairs[:, pairs[0] < pairs[1]]
    first, second = pairs[:, shapely.dwithin(*polygons[pairs], gap)]
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(ids), len(ids)))
    count, component = connected_components(links, directed=False)
    lowest = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, component, ids)
    return lowest[component]


def unions(parts: np.ndarray, rows: np.ndarray, gap: float) -> np.ndarray:
    """The union of the parts of each row, with the slits narrower than `gap` closed."""
    order, sizes = _by_place(parts, rows), np.bincount(rows)
    starts = np.cumsum(sizes) - sizes
    unions = parts[order[starts]]
    for row in np.flatnonzero(sizes > 1):
        members = parts[order[starts[row] : starts[row] + sizes[row]]]
        closed = _grown(_union(_grown(members, gap / 2)), -gap / 2)
        union = _union([_repaired(closed), *members])
        unions[row] = _repaired(shapely.simplify(union, 2 * GRID))
    return _snapped(unions)


def heaps(parts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The parts of each row as one collection."""
    order = _by_place(parts, rows)
    return shapely.geometrycollections(parts[order], indices=rows[order])


def regular(heaps: np.ndarray, gap: float, detail: float, stretch: np.ndarray) -> np.ndarray:
    """The union of each heap, with straight walls and corners that are square on the ground."""
    # Joined first, they grow in half the time.
    grown = shapely.simplify(_grown(shapely.buffer(heaps, 0), gap / 2), gap / 2)
    on_ground = shapely.transform(grown, lambda xy: xy @ np.linalg.inv(stretch).T)
    drawn = shapely.transform(squared(on_ground, detail, gap / 2), lambda xy: xy @ stretch.T)
    drawn = _snapped(_repaired(drawn))
    lost = shapely.area(drawn) < shapely.area(grown) / 3  # What is thinner than a detail.
    drawn[lost] = _snapped(_repaired(grown[lost]))
    return drawn


def apart(blocks: np.ndarray) -> np.ndarray:
    """The blocks, of which the larger gives way wherever two overlap."""
    areas, blocks = shapely.area(blocks), blocks.copy()
    for one, other in shapely.STRtree(blocks.copy()).query(blocks, "overlaps").T:
        if (areas[one], one) > (areas[other], other):
            blocks[one] = _snapped(_repaired(blocks[one] - blocks[other]))
    return blocks


def cut(blocks: np.ndarray, lines: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The houses into which the lines cut the blocks, and the index of each one's block."""
    houses = list(blocks[:, None])
    block, line = shapely.STRtree(lines).query(blocks, "intersects")
    crossed, starts = np.unique(block, return_index=True)
    for k, own in zip(crossed, np.split(line, starts)[1:], strict=True):
        houses[k] = _houses(blocks[k], lines[own], least)
    owners = np.repeat(np.arange(len(blocks)), [len(each) for each in houses])
    return np.concatenate([blocks[:0], *houses]), owners


def _houses(block: Any, lines: np.ndarray, least: float) -> np.ndarray:
    """The pieces that are `least` wide, or the whole block if it has no two such.

    A sliver goes to the house that it mostly adjoins. One along a whole terrace is its eaves
    over the street, and is dropped.
    """
    network = shapely.union_all([block.boundary, *lines], grid_size=GRID)
    pieces = shapely.get_parts(shapely.polygonize([shapely.set_precision(network, 0)]))
    pieces = pieces[shapely.contains(block, shapely.point_on_surface(pieces))]
    cores = _grown(_grown(pieces, -least / 2), least / 2 + 2 * GRID)
    houses = shapely.get_parts(shapely.intersection(pieces, cores))
    houses = houses[shapely.area(houses) > 1.5 * least**2]
    if len(houses) < 2:
        return np.array([block])
    rest = shapely.get_parts(_grown(block - _union(houses), -2 * GRID))
    tree = shapely.STRtree(houses.copy())
    for sliver in _grown(rest, 4 * GRID):
        near = tree.query(sliver)
        contact = shapely.area(shapely.intersection(tree.geometries[near], sliver))
        if contact.max(initial=0) > MOSTLY * contact.sum():
            owner = near[contact.argmax()]
            houses[owner] = houses[owner] | (
                sliver - _union(houses[near]).difference(houses[owner])
            )
    return _snapped(_repaired(shapely.simplify(houses, 5 * GRID)))


def _by_place(parts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """So that rounding does not depend on the order in which the parts were found."""
    return np.lexsort((*shapely.bounds(parts).T, rows))


def _grown(polygons: Any, distance: float) -> Any:
    return shapely.buffer(polygons, distance, join_style="mitre")


def _union(polygons: Any) -> Any:
    """On a fine grid: in floating point, GEOS can fail where edges all but coincide."""
    return shapely.union_all(polygons, grid_size=GRID / 1000)


def _repaired(polygons: Any) -> Any:
    """Mitred buffers and simplified rings now and then cross themselves, or leave bare lines."""
    return shapely.buffer(shapely.make_valid(polygons, method="structure"), 0)


def _snapped(polygons: np.ndarray) -> np.ndarray:
    """A geometry passes its grid on to all that is computed from it, until that is set to 0."""
    return shapely.set_precision(shapely.set_precision(polygons, GRID), 0)
