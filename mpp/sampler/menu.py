"""A list of parts of mixed classes that compiled code can index.

Its Numba type depends on the classes alone, not on how many parts there are or on their order.
So another choice among the built-in kernels, rules or count laws compiles nothing anew.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from mpp.core.compiling import type_key
from mpp.core.errors import InputError


class Menu(NamedTuple):
    """The parts' arrays are held by address: keep the parts alive while the menu is in use."""

    examples: tuple[Any, ...]  # One part of each type.
    words: np.ndarray  # A row per part: the index of its example, then its fields.


def menu(parts: Sequence[Any], always: Sequence[Any]) -> Menu:
    """The menu of `parts`, compiled for the types of `always` too."""
    examples: dict[Any, Any] = {}
    for example in always:
        examples.setdefault(type_key(example), example)
    rows = []
    for item in parts:
        fields = list(_words(item, type(item).__name__))
        kind = type_key(item)
        examples.setdefault(kind, item)
        rows.append([list(examples).index(kind), *fields])
    words = np.zeros((len(rows), max(map(len, rows), default=1)), np.int64)
    for row, values in zip(words, rows, strict=True):
        row[: len(values)] = values
    return Menu(tuple(examples.values()), words)


def _words(value: Any, owner: str) -> Iterator[int]:
    if isinstance(value, tuple):
        for field in value:
            yield from _words(field, owner)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif isinstance(value, float | np.floating):
        yield int(np.float64(value).view(np.int64))
    elif isinstance(value, int | np.integer | np.bool_):
        yield int(value)
    else:
        raise InputError(f"{owner} holds {value!r}: a part takes numbers, arrays and other parts.")


def _load(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `_words`, in LLVM."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_load(context, builder, k, words) for k in kind])
    if isinstance(kind, types.Array):
        array, element = (
            context.make_array(kind)(context, builder),
            context.get_data_type(kind.dtype),
        )
        data = builder.inttoptr(next(words), element.as_pointer())
        shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
        populate_array(array, data, shape, strides, context.get_abi_sizeof(element), None)
        return array._getvalue()
    if isinstance(kind, types.Float):
        number = builder.bitcast(next(words), context.get_value_type(types.float64))
        return context.cast(builder, number, types.float64, kind)
    return context.cast(builder, next(words), types.int64, kind)


@intrinsic(prefer_literal=True)
def call(typing: Any, parts: Any, index: Any, name: Any, arguments: Any) -> Any:
    """`call(parts, i, "method", arguments)` is `parts[i].method(*arguments)`: a float or None."""
    if not isinstance(name, types.StringLiteral):
        return None
    kinds, given = tuple(parts[0]), tuple(map(types.unliteral, arguments))
    methods = [typing.resolve_getattr(kind, name.literal_value) for kind in kinds]
    signatures = [method.get_call_type(typing, given, {}) for method in methods]
    result = types.none if signatures[0].return_type == types.none else types.float64

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = context.make_array(parts[1])(context, builder, builder.extract_value(values[0], 1))
        row = context.cast(builder, values[1], index, types.intp)
        start = builder.gep(table.data, [builder.mul(row, builder.extract_value(table.shape, 1))])
        answer = cgutils.alloca_once(builder, context.get_value_type(result), zfill=True)
        done = builder.append_basic_block()
        switch = builder.switch(builder.load(start), done)
        for tag, (kind, method, called) in enumerate(zip(kinds, methods, signatures, strict=True)):
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(tag, builder.block)
            words = (builder.load(cgutils.gep(builder, start, k)) for k in itertools.count(1))
            inputs = [
                _load(context, builder, kind, words),
                *cgutils.unpack_tuple(builder, values[3]),
            ]
            value = context.get_function(method, called)(builder, inputs)
            if result != types.none:
                builder.store(context.cast(builder, value, called.return_type, result), answer)
            builder.branch(done)
        builder.position_at_end(done)
        return builder.load(answer)

    return result(parts, index, name, types.Tuple(given)), generate
