"""The arrays behind a configuration: its objects, a grid of them, and the change under trial.

A change names up to two rows that die, and stages up to two newborn in the rows after the last.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mpp.core.compiling import index, inlined, part, record
from mpp.sampler.grid import BLOCK, Grid, near_bits, row_bits, with_room
from mpp.shapes.body import Body

MOST_CHANGED = 2
ALL = -1  # As the `most` links to find.
GEOMETRY = dict.fromkeys(("x", "y", "a", "b", "angle", "cos", "sin", "radius"), "f8")
ROW = record(**GEOMETRY, unary="f8", pairs="f8", kind="i4", degree="i4")
LINK = record(first="i4", second="i4", energy="f8")
STATE = record(
    rows="i8",  # In use, the fixed ones first.
    fixed="i8",
    deaths="i8",
    dead=("i8", (MOST_CHANGED,)),  # -1 where unused.
    births="i8",
    links="i8",
    must_grow="i8",  # Some array has no room for the next change.
    largest="f8",  # No bounding radius exceeds it.
    energy="f8",
)


@inlined
def read_body(row: Any, forms: np.ndarray) -> Body:
    kind = np.int64(row.kind)
    return Body(row.x, row.y, row.a, row.b, row.angle, row.cos, row.sin, row.radius, kind, forms)


@inlined
def write_body(row: Any, body: Body) -> None:
    row.x, row.y, row.a, row.b, row.angle = body.x, body.y, body.a, body.b, body.angle
    row.cos, row.sin, row.radius, row.kind = body.cos, body.sin, body.radius, body.kind
    row.pairs, row.degree = 0.0, 0


@part
class Store(NamedTuple):
    rows: np.ndarray
    grid: Grid
    links: np.ndarray  # Scratch: the pairs that `link` has found.
    counts: np.ndarray  # Of the objects of each kind that are not fixed.
    forms: np.ndarray
    state: np.ndarray  # One STATE record.

    def begin(self) -> None:
        """Start an empty change."""
        state = self.state[0]
        state.deaths = state.births = state.links = 0
        state.dead[0] = state.dead[1] = -1

    def stage_death(self, i: int) -> None:
        state = self.state[0]
        state.dead[index(state.deaths)] = i
        state.deaths += 1

    def link(self, term: Any, gap: float, i: int, total: float, limit: float, most: int) -> float:
        """`total` plus the term between row i and each object within `gap` that is not dying.

        Pairs that count are appended to `links`. It stops once the sum exceeds `limit`, which is
        likeliest in the row's own cell, or once it has found the `most` that there can be.
        """
        grid, state, body = self.grid, self.state[0], self.rows[index(i)]
        gap += grid.slack
        span = body.radius + gap + state.largest
        top, left = grid.cell(body.x - span, body.y - span)
        bottom, right = grid.cell(body.x + span, body.y + span)
        row, column = grid.cell(body.x, body.y)
        for _ in range((bottom - top + 1) * (right - left + 1)):
            used = grid.filled[index(row), index(column)]
            for block in range((used >> 4) + 1):  # A cell always has room, and so this block.
                circles = grid.blocks[index(row), index(column), index(block)]
                near = near_bits(circles, body.x, body.y, body.radius + gap)
                near &= ~(row_bits(circles, state.dead[0]) | row_bits(circles, state.dead[1]))
                near &= (1 << min(used - block * BLOCK, BLOCK)) - 1
                while near:
                    j = circles.rows[index(trailing_zeros(near))]
                    near &= near - 1
                    energy = term.binary(body, self.rows[index(j)])
                    total += energy
                    if total > limit:
                        return total
                    if energy:
                        link = self.links[index(state.links)]
                        link.first, link.second, link.energy = i, j, energy
                        state.links += 1
                        if state.links == most:
                            return total
            wraps = column == right
            column = left if wraps else column + 1
            row = (top if row == bottom else row + 1) if wraps else row
        return total

    def apply_links(self, sign: int) -> None:
        """Add the `links` to the cached sums at both ends, or take them off; then clear them."""
        state = self.state[0]
        for k in range(state.links):
            link = self.links[index(k)]
            first, second = self.rows[index(link.first)], self.rows[index(link.second)]
            first.degree, second.degree = first.degree + sign, second.degree + sign
            # An object with no links is rid of the rounding errors of its sum.
            first.pairs = (first.pairs + sign * link.energy) * (first.degree != 0)
            second.pairs = (second.pairs + sign * link.energy) * (second.degree != 0)
        state.links = 0

    def commit(self) -> None:
        """Make the change. An object that is only moved keeps its row."""
        grid, state = self.grid, self.state[0]
        for _ in range(state.births):
            born = self.rows[index(state.rows)]
            state.must_grow |= grid.insert(state.rows, born.x, born.y, born.radius) < MOST_CHANGED
            self.counts[index(born.kind)] += 1
            state.rows += 1
            state.largest = max(state.largest, born.radius)
        state.must_grow |= state.rows + MOST_CHANGED > len(self.rows)
        # The later row first, so that the earlier one is still in its place.
        later, earlier = max(state.dead[0], state.dead[1]), min(state.dead[0], state.dead[1])
        for k in range(state.deaths):
            self.remove(earlier if k else later)

    def remove(self, i: int) -> None:
        """The last row takes the place of row i."""
        grid, state, dead = self.grid, self.state[0], self.rows[index(i)]
        self.counts[index(dead.kind)] -= 1
        grid.remove(i, dead.x, dead.y)
        state.rows -= 1
        if i != state.rows:
            last = self.rows[index(state.rows)]
            grid.rename(state.rows, i, last.x, last.y)
            self.rows[index(i)] = last


def empty_store(grid: Grid, forms: np.ndarray) -> Store:
    links, counts = np.zeros(64 * MOST_CHANGED, LINK), np.zeros(len(forms), np.int64)
    return Store(np.zeros(64, ROW), grid, links, counts, forms, np.zeros(1, STATE))


def grown(store: Store) -> Store:
    """The same store with room for any change."""
    rows, links, state = store.rows, store.links, store.state[0]
    if state.rows + MOST_CHANGED > len(rows):
        rows = np.zeros(len(rows) * 5 // 4, ROW)
        rows[: state.rows] = store.rows[: state.rows]
        links = np.zeros(len(rows) * MOST_CHANGED, LINK)
    state.must_grow = 0
    return store._replace(rows=rows, links=links, grid=with_room(store.grid, MOST_CHANGED))
