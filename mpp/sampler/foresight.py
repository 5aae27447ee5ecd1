"""Fetch what the coming steps will read, while this one runs.

A large configuration does not fit in the processor's cache, and a step would mostly wait for
memory. The guesses assume a uniform pick or a uniform birth; a wrong one changes nothing but speed.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mpp.core.compiling import called, index, inlined
from mpp.core.random import Random
from mpp.sampler.kernels import Proposer
from mpp.sampler.reference import Reference
from mpp.sampler.store import Store

LARGE = 20_000  # Objects. Fewer stay in the cache.
CACHE_LINE = 64


@called
def fetch_ahead(store: Store, proposer: Proposer, reference: Reference, random: Random) -> None:
    """The row that the third step from now picks, and the cell in which the second one acts."""
    _prefetch(_picked(store, random, 3))
    if proposer.sides[index(proposer.side_of(random.foresee(2, 0)))].objects:
        picked = _picked(store, random, 2)
        x, y = picked.x, picked.y
    else:
        left, top, right, bottom = reference.window
        x = left + random.foresee(2, 1) * (right - left)
        y = top + random.foresee(2, 2) * (bottom - top)
    row, column = store.grid.cell(x, y)
    _prefetch(store.grid.blocks[index(row), index(column), 0])


@inlined
def _picked(store: Store, random: Random, steps: int) -> Any:
    state = store.state[0]
    free = state.rows - state.fixed
    return store.rows[index(state.fixed + int(random.foresee(steps, 1) * free))]


@intrinsic
def _prefetch(typing: Any, record: Any) -> Any:
    """Start to load a record into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, word = builder.bitcast(values[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in (*range(0, record.size, CACHE_LINE), record.size - 1):
            builder.call(prefetch, [cgutils.gep(builder, start, offset), word(0), word(3), word(1)])

    return types.none(record), generate
