"""A uniform grid that lists each object in the cell of its centre.

A cell holds bounding circles in blocks of 16, which the processor tests all at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from mpp.core.compiling import index, part, record

BLOCK = 16
CACHE_LINE = 64
CIRCLES = record(x=("f4", BLOCK), y=("f4", BLOCK), radius=("f4", BLOCK), rows=("i4", BLOCK))


@part
class Grid(NamedTuple):
    blocks: np.ndarray  # By the cell's row and column.
    filled: np.ndarray
    left: float
    top: float
    per_length: float
    slack: float  # Covers the rounding to float32.

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column of a point's cell. The outer cells extend for ever."""
        row = min(max(0.0, (y - self.top) * self.per_length), self.filled.shape[0] - 1.0)
        column = min(max(0.0, (x - self.left) * self.per_length), self.filled.shape[1] - 1.0)
        return int(row), int(column)

    def insert(self, i: int, x: float, y: float, radius: float) -> int:
        """The room left in the object's cell, once it is listed there."""
        row, column = self.cell(x, y)
        used = self.filled[index(row), index(column)]
        circles, slot = self.blocks[index(row), index(column), index(used >> 4)], used & 15
        circles.x[slot], circles.y[slot], circles.radius[slot], circles.rows[slot] = x, y, radius, i
        self.filled[index(row), index(column)] = used + 1
        return self.blocks.shape[2] * BLOCK - used - 1

    def remove(self, i: int, x: float, y: float) -> None:
        row, column = self.cell(x, y)
        block, slot = self.find(i, row, column)
        self.filled[index(row), index(column)] -= 1
        used = self.filled[index(row), index(column)]
        hole = self.blocks[index(row), index(column), index(block)]
        last, end = self.blocks[index(row), index(column), index(used >> 4)], used & 15
        hole.x[slot], hole.y[slot] = last.x[end], last.y[end]
        hole.radius[slot], hole.rows[slot] = last.radius[end], last.rows[end]

    def rename(self, old: int, new: int, x: float, y: float) -> None:
        row, column = self.cell(x, y)
        block, slot = self.find(old, row, column)
        self.blocks[index(row), index(column), index(block)].rows[slot] = new

    def find(self, i: int, row: int, column: int) -> tuple[int, int]:
        block = 0
        while True:
            bits = row_bits(self.blocks[index(row), index(column), index(block)], i)
            if bits:
                return block, trailing_zeros(bits)
            block += 1


# Numba does not vectorise loops this short, so these two state their vectors in LLVM.


@intrinsic
def near_bits(typing: Any, circles: Any, x: Any, y: Any, reach: Any) -> Any:
    """Bit k: (circles.x[k] - x)² + (circles.y[k] - y)² <= (circles.radius[k] + reach)²."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        xs, ys, radii = (_field(builder, values[0], k, ir.FloatType()) for k in range(3))
        x, y, reach = (_repeated(builder, value) for value in values[1:])
        dx, dy, limit = builder.fsub(xs, x), builder.fsub(ys, y), builder.fadd(radii, reach)
        square = builder.fadd(builder.fmul(dx, dx), builder.fmul(dy, dy))
        return _bits(builder, builder.fcmp_ordered("<=", square, builder.fmul(limit, limit)))

    return types.int64(circles, types.float32, types.float32, types.float32), generate


@intrinsic
def row_bits(typing: Any, circles: Any, i: Any) -> Any:
    """Bit k: circles.rows[k] == i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _field(builder, values[0], 3, ir.IntType(32))
        return _bits(builder, builder.icmp_signed("==", rows, _repeated(builder, values[1])))

    return types.int64(circles, types.int32), generate


def _field(builder: Any, circles: Any, number: int, element: Any) -> Any:
    fields = builder.bitcast(circles, ir.VectorType(element, BLOCK).as_pointer())
    return builder.load(cgutils.gep(builder, fields, number), align=4)


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, BLOCK)(None)
    for slot in range(BLOCK):
        vector = builder.insert_element(vector, value, ir.IntType(32)(slot))
    return vector


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), ir.IntType(64))


def empty_grid(bounds: tuple[float, float, float, float], reach: float, count: float) -> Grid:
    """A grid over (left, top, right, bottom), for about `count` objects that act within `reach`."""
    left, top, right, bottom = bounds
    area, most_cells = (right - left) * (bottom - top), max(count / 4, 2**12)
    # A larger cell spares visits to others, and costs nothing until it outgrows its first block.
    cell = min(max(reach, math.sqrt(BLOCK * area / count)), 1.5 * reach)
    cell = max(cell, math.sqrt(area / most_cells))
    shape = [round(min(max(1, side / cell), most_cells)) for side in (bottom - top, right - left)]
    slack = 1e-6 * max(cell, *map(abs, bounds))
    return Grid(_aligned((*shape, 1)), np.zeros(shape, np.int32), left, top, 1 / cell, slack)


def with_room(grid: Grid, room: int) -> Grid:
    """The same grid, with this many free slots in every cell."""
    if grid.filled.max() + room <= grid.blocks.shape[2] * BLOCK:
        return grid
    blocks = _aligned((*grid.filled.shape, grid.blocks.shape[2] * 5 // 4 + 1))
    blocks[..., : grid.blocks.shape[2]] = grid.blocks
    return grid._replace(blocks=blocks)


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Empty blocks, each of whose fields fills one cache line."""
    memory = np.zeros(math.prod(shape) * CIRCLES.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, CIRCLES, memory, offset=-memory.ctypes.data % CACHE_LINE)
