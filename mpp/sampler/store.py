"""The arrays behind a configuration: its objects, a grid of them, and the change under trial.

A change names up to two rows that die, and stages up to two newborn in the rows after the last.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from energies.algebra import Term
from energies.compiled import part
from mpp.shapes.body import Body

MOST_CHANGED = 2


def _records(**fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


GEOMETRY = dict.fromkeys(("x", "y", "a", "b", "angle", "cos", "sin", "radius"), "f8")
ROW = _records(**GEOMETRY, unary="f8", pairs="f8", kind="i4", degree="i4")
ENTRY = _records(x="f4", y="f4", radius="f4", row="i4")  # Enough to pass over most neighbours.
LINK = _records(first="i4", second="i4", energy="f8")
STATE = _records(
    rows="i8",  # In use, the fixed ones first.
    fixed="i8",
    deaths="i8",
    dead=("i8", (MOST_CHANGED,)),  # -1 where unused.
    births="i8",
    links="i8",
    crowded="i8",  # Some array must grow before the next change.
    largest="f8",  # No bounding radius exceeds it.
    energy="f8",
)
index = np.uint64  # Spares Numba its test for negative indices.


@part
class Grid(NamedTuple):
    """Each object is listed in the cell of its centre. The outer cells extend for ever."""

    entries: np.ndarray  # Rows of cells, columns of cells, slots.
    filled: np.ndarray
    left: float
    top: float
    per_length: float
    slack: float  # Covers the rounding of an entry to float32.

    def cell(self, x: float, y: float) -> tuple[int, int]:
        row = min(max(0.0, (y - self.top) * self.per_length), self.filled.shape[0] - 1.0)
        column = min(max(0.0, (x - self.left) * self.per_length), self.filled.shape[1] - 1.0)
        return int(row), int(column)

    def find(self, i: int, x: float, y: float) -> tuple[int, int, int]:
        row, column = self.cell(x, y)
        slot = 0
        while self.entries[index(row), index(column), index(slot)].row != i:
            slot += 1
        return row, column, slot


@part
class Store(NamedTuple):
    rows: np.ndarray
    grid: Grid
    links: np.ndarray  # Scratch: the pairs that `link` has found.
    counts: np.ndarray  # Of the objects of each kind that are not fixed.
    forms: np.ndarray
    state: np.ndarray  # One STATE record.

    def body(self, i: int) -> Body:
        row = self.rows[index(i)]
        return Body(
            row.x,
            row.y,
            row.a,
            row.b,
            row.angle,
            row.cos,
            row.sin,
            row.radius,
            np.int64(row.kind),
            self.forms,
        )

    def begin(self) -> None:
        """Start an empty change."""
        state = self.state[0]
        state.deaths = state.births = state.links = 0
        state.dead[0] = state.dead[1] = -1

    def doom(self, i: int) -> None:
        state = self.state[0]
        state.dead[state.deaths] = i
        state.deaths += 1

    def stage(self, body: Body) -> None:
        state = self.state[0]
        row = self.rows[index(state.rows + state.births)]
        row.x, row.y, row.a, row.b, row.angle = body.x, body.y, body.a, body.b, body.angle
        row.cos, row.sin, row.radius, row.kind = body.cos, body.sin, body.radius, body.kind
        row.pairs, row.degree = 0.0, 0
        state.births += 1

    def link(
        self, term: Term, gap: float, i: int, skip: tuple[int, int], total: float, limit: float
    ) -> float:
        """Add to `total` the term between row i and each object within `gap` of it, but `skip`.

        Pairs that count are appended to `links`. The sum stops once it exceeds `limit`, and its
        own cell comes first, where that is likeliest.
        """
        grid, state, body = self.grid, self.state[0], self.body(i)
        reach = body.radius + gap + grid.slack
        span = reach + state.largest
        top, left = grid.cell(body.x - span, body.y - span)
        bottom, right = grid.cell(body.x + span, body.y + span)
        row, column = grid.cell(body.x, body.y)
        for _ in range((bottom - top + 1) * (right - left + 1)):
            for slot in range(grid.filled[index(row), index(column)]):
                entry = grid.entries[index(row), index(column), index(slot)]
                square = (entry.x - body.x) ** 2 + (entry.y - body.y) ** 2
                if (
                    square <= (reach + entry.radius) ** 2
                    and entry.row != skip[0]
                    and entry.row != skip[1]
                ):
                    energy = term.binary(body, self.body(entry.row))
                    total += energy
                    if total > limit:
                        return total
                    link = self.links[index(state.links)]
                    link.first, link.second, link.energy = i, entry.row, energy
                    state.links += energy != 0
            wraps = column == right
            column = left if wraps else column + 1
            row = (top if row == bottom else row + 1) if wraps else row
        return total

    def share(self, sign: int) -> None:
        """Add the `links` to the cached sums at both their ends, or take them off, and clear them."""
        state = self.state[0]
        for k in range(state.links):
            link = self.links[k]
            for end in (link.first, link.second):
                row = self.rows[index(end)]
                row.degree += sign
                row.pairs = row.pairs + sign * link.energy if row.degree else 0.0
        state.links = 0

    def commit(self) -> None:
        """Make the change. An object that is only moved keeps its row."""
        grid, state = self.grid, self.state[0]
        for _ in range(state.births):
            born = self.rows[index(state.rows)]
            row, column = grid.cell(born.x, born.y)
            entry = grid.entries[row, column, grid.filled[row, column]]
            entry.x, entry.y, entry.radius, entry.row = born.x, born.y, born.radius, state.rows
            grid.filled[row, column] += 1
            self.counts[born.kind] += 1
            state.rows += 1
            state.largest = max(state.largest, born.radius)
            state.crowded |= grid.filled[row, column] + MOST_CHANGED > grid.entries.shape[2]
        state.crowded |= state.rows + MOST_CHANGED > len(self.rows)
        # The later row first, so that the earlier one is still in its place.
        later, earlier = max(state.dead[0], state.dead[1]), min(state.dead[0], state.dead[1])
        for k in range(state.deaths):
            self.remove(earlier if k else later)

    def remove(self, i: int) -> None:
        """The last row takes the place of row i."""
        grid, state, dead = self.grid, self.state[0], self.rows[index(i)]
        self.counts[dead.kind] -= 1
        row, column, slot = grid.find(i, dead.x, dead.y)
        grid.filled[row, column] -= 1
        grid.entries[row, column, slot] = grid.entries[row, column, grid.filled[row, column]]
        state.rows -= 1
        if i != state.rows:
            last = self.rows[index(state.rows)]
            grid.entries[grid.find(state.rows, last.x, last.y)].row = i
            self.rows[index(i)] = last


def empty_store(
    bounds: tuple[float, float, float, float], cell: float, most_cells: float, forms: np.ndarray
) -> Store:
    left, top, right, bottom = bounds
    cell = max(cell, math.sqrt((right - left) * (bottom - top) / most_cells))
    shape = tuple(
        round(min(max(1, side / cell), most_cells)) for side in (bottom - top, right - left)
    )
    slack = 1e-6 * max(map(abs, bounds))
    grid = Grid(np.zeros((*shape, 4), ENTRY), np.zeros(shape, np.int32), left, top, 1 / cell, slack)
    links, counts = np.zeros(64 * MOST_CHANGED, LINK), np.zeros(len(forms), np.int64)
    return Store(np.zeros(64, ROW), grid, links, counts, forms, np.zeros(1, STATE))


def grown(store: Store) -> Store:
    """The same store with room for any change."""
    rows, links, entries = store.rows, store.links, store.grid.entries
    if store.state[0].rows + MOST_CHANGED > len(rows):
        rows = _extended(rows)
        links = np.zeros(len(rows) * MOST_CHANGED, LINK)
    if store.grid.filled.max() + MOST_CHANGED > entries.shape[2]:
        entries = _extended(entries)
    store.state[0].crowded = 0
    return store._replace(rows=rows, links=links, grid=store.grid._replace(entries=entries))


def _extended(array: np.ndarray) -> np.ndarray:
    *others, length = array.shape
    longer = np.zeros((*others, length + length // 4 + MOST_CHANGED), array.dtype)
    longer[..., :length] = array
    return longer
