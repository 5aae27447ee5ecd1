"""Which object continues which of the planes before: one matching, for depth and time."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

RIVALS = 5  # The nearest objects that may continue one.
BRIDGE = 0.2  # The cost of a missed plane, where that of no link is 1.
NOVICE = 0.1  # So that half of a split object does not take the chain from the other half.
AT_ONCE = 1000  # The solver's time grows with the square of what it is given.


class Spots(NamedTuple):
    """The objects of a stack as discs or balls, in square pixels and in the order of `planes`.

    planes  the rank of each one's plane among those that were searched
    steps   where that plane lies along the axis, in steps
    """

    planes: np.ndarray
    steps: np.ndarray
    centres: np.ndarray
    radii: np.ndarray


Forecast = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the open ends, a plane's objects and the links so far: where each end is expected, and how
far from there it may be. It may always be as far as the larger of the two radii."""


def predecessors(spots: Spots, forecast: Forecast | None = None, missed: int = 1) -> np.ndarray:
    """For each object, the one that it continues over up to `missed` planes, or −1."""
    previous, is_open = np.full(len(spots.radii), -1), np.ones(len(spots.radii), bool)
    for plane in np.unique(spots.planes):
        first, start, end = np.searchsorted(spots.planes, [plane - 1 - missed, plane, plane + 1])
        ends, here = first + np.flatnonzero(is_open[first:start]), np.arange(start, end)
        if not len(ends):
            continue
        expected, reach = forecast(ends, here, previous) if forecast else (spots.centres[ends], 0)
        count = min(RIVALS, len(here))
        distances, near = KDTree(spots.centres[here]).query(expected, range(1, count + 1))
        own, other = spots.radii[ends, None], spots.radii[here[near]]
        gates = np.maximum(np.maximum(own, other), np.reshape(reach, (-1, 1)))
        # Nearly the squared distance by which one disc must be carried onto the other.
        costs = (distances**2 + (own - other) ** 2 / 2) / gates**2
        costs += BRIDGE * (spots.planes[ends, None] < plane - 1)
        costs += NOVICE * (previous[ends, None] < 0)
        rows, columns = _least_cost(np.nonzero(costs < 1)[0], near[costs < 1], costs[costs < 1])
        previous[here[columns]], is_open[ends[rows]] = ends[rows], False
    return previous


def chains(previous: np.ndarray) -> np.ndarray:
    """For each object, the first of those that it continues."""
    firsts = np.where(previous < 0, np.arange(len(previous)), previous)
    while (firsts != (earlier := firsts[firsts])).any():
        firsts = earlier
    return firsts


def _least_cost(rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The rows and columns of the matching of least cost, where a row left alone costs 1."""
    pairs = [np.zeros((2, 0), int)]
    for part in _independent(rows, columns):
        own, row = np.unique(rows[part], return_inverse=True)
        others, column = np.unique(columns[part], return_inverse=True)
        alone = np.arange(len(own))
        places = np.append(row, alone), np.append(column, len(others) + alone)
        # Whole numbers, as the solver may not end on others; and none is 0, which is no edge.
        weights = 1 + np.rint(1e6 * np.append(costs[part], np.ones(len(own))))
        row, column = min_weight_full_bipartite_matching(csr_array((weights, places)))
        pairs.append(
            np.array([own[row[column < len(others)]], others[column[column < len(others)]]])
        )
    return np.hstack(pairs)


def _independent(rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
    """The indices of the edges, in lots that share no row or column."""
    if len(rows) <= AT_ONCE:
        yield from [np.arange(len(rows))] * bool(len(rows))
        return
    size = rows.max() + columns.max() + 2
    edges = csr_array((np.ones(len(rows)), (rows, size - 1 - columns)), (size, size))
    components = connected_components(edges, directed=False)[1][rows]
    order = np.argsort(components, kind="stable")
    starts = np.searchsorted(components[order], components[order[::AT_ONCE]])
    yield from (order[a:b] for a, b in pairwise([*np.unique(starts), len(order)]))
