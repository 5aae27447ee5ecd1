"""Parts that compiled code reaches by address, so that it need not be compiled for each of them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox
from numba.np.arrayobj import populate_array

from mpp.core.compiling import compiled, type_key
from mpp.core.errors import InputError

_types: dict[Any, Any] = {}  # By `type_key`.


class _TableType(types.Type):
    def __init__(self, kinds: Sequence[Any], width: int) -> None:
        self.types, self.width = tuple(kinds), width
        super().__init__(f"Table{self.types}")

    @property
    def key(self) -> Any:
        return self.types  # Two classes may share a name.


class DispatchTable:
    """A list of parts of mixed classes, for `call`.

    Its type depends on the classes alone, those of `always` included, and not on the parts' number
    or order. So another choice among the built-in kernels, rules or count laws compiles nothing.
    """

    def __init__(self, parts: Sequence[Any], always: Sequence[Any] = ()) -> None:
        self._given = parts, always  # Their arrays are held by address, and must stay alive.
        every = [(type_key(part), part) for part in (*always, *parts)]
        _types.update({key: numba.typeof(part) for key, part in every if key not in _types})
        keys = list(dict(every))
        rows = [[keys.index(key), *_words(part, type(part).__name__)] for key, part in every]
        width = max(map(len, rows))
        self._rows = np.array([row + [0] * (width - len(row)) for row in rows[len(always) :]])
        self._numba_type_ = _TableType([_types[key] for key in keys], width)
        self.address = self._rows.ctypes.data

    def __reduce__(self) -> Any:
        return DispatchTable, self._given  # A copy needs addresses of its own.


class Callback:
    """`function(table of one part, *records)` for `invoke`, compiled apart from its caller."""

    _numba_type_ = _TableType((), 0)

    def __init__(self, function: compiled, part: Any, *examples: np.record) -> None:
        self._given, self._table = (function, part, *examples), DispatchTable([part])
        self._words = np.array([function.address(self._table, *examples), self._table.address])
        self.address = self._words.ctypes.data

    def __reduce__(self) -> Any:
        return Callback, self._given


@register_model(_TableType)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, cgutils.intp_t.as_pointer())


@unbox(_TableType)
def _unbox(kind: Any, table: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(table, "address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind))
    c.pyapi.decref(address)
    return NativeValue(pointer)


def _words(value: Any, owner: str) -> Iterator[int]:
    """The fields of a part as 64-bit integers."""
    if isinstance(value, tuple):
        for field in value:
            yield from _words(field, owner)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif isinstance(value, float | np.floating):
        yield int(np.float64(value).view(np.int64))
    elif isinstance(value, complex):
        yield from _words((value.real, value.imag), owner)
    elif isinstance(value, int | np.integer | np.bool_):
        yield (int(value) + 2**63) % 2**64 - 2**63
    else:
        raise InputError(f"{owner} holds {value!r}: a part takes numbers, arrays and other parts.")


def _load(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `_words`, in LLVM."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_load(context, builder, k, words) for k in kind])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        element = context.get_data_type(kind.dtype)
        data = builder.inttoptr(next(words), element.as_pointer())
        shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
        populate_array(array, data, shape, strides, context.get_abi_sizeof(element), None)
        return array._getvalue()
    if isinstance(kind, types.Complex):
        halves = [_load(context, builder, kind.underlying_float, words) for _ in range(2)]
        return cgutils.make_anonymous_struct(builder, halves)
    if isinstance(kind, types.Float):
        number = builder.bitcast(next(words), context.get_value_type(types.float64))
        return context.cast(builder, number, types.float64, kind)
    return context.cast(builder, next(words), types.int64, kind)


@intrinsic(prefer_literal=True)
def call(typing: Any, table: Any, index: Any, name: Any, arguments: Any) -> Any:
    """`call(table, i, "method", arguments)` is `parts[i].method(*arguments)`: a float or None."""
    if not isinstance(name, types.StringLiteral):
        return None
    kinds, given = table.types, tuple(map(types.unliteral, arguments))
    methods = [typing.resolve_getattr(kind, name.literal_value) for kind in kinds]
    signatures = [method.get_call_type(typing, given, {}) for method in methods]
    result = types.none if signatures[0].return_type == types.none else types.float64

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(values[0], [builder.mul(values[1], values[1].type(table.width))])
        answer = cgutils.alloca_once(builder, context.get_value_type(result), zfill=True)
        blocks, done = [builder.append_basic_block() for _ in kinds], builder.append_basic_block()
        switch = builder.switch(builder.load(start), blocks[0])
        for tag, (kind, method, called) in enumerate(zip(kinds, methods, signatures, strict=True)):
            switch.add_case(tag, blocks[tag])
            builder.position_at_end(blocks[tag])
            words = (builder.load(cgutils.gep(builder, start, k)) for k in itertools.count(1))
            part = _load(context, builder, kind, words)
            inputs = [part, *cgutils.unpack_tuple(builder, values[3])]
            value = context.get_function(method, called)(builder, inputs)
            if result != types.none:
                builder.store(context.cast(builder, value, called.return_type, result), answer)
            builder.branch(done)
        builder.position_at_end(done)
        return builder.load(answer)

    return result(table, types.intp, name, types.Tuple(given)), generate


@intrinsic
def invoke(typing: Any, callback: Any, records: Any) -> Any:
    """The float that a `Callback` gives for a tuple of records like its examples."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, (callback, *records)
        code, table = (builder.load(cgutils.gep(builder, values[0], k)) for k in range(2))
        function = convention.get_function_type(types.float64, kinds).as_pointer()
        inputs = builder.inttoptr(table, values[0].type), *cgutils.unpack_tuple(builder, values[1])
        status, value = convention.call_function(
            builder, builder.inttoptr(code, function), types.float64, kinds, inputs
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return types.float64(callback, records), generate


@intrinsic
def span(typing: Any, vector: Any, start: Any, stop: Any) -> Any:
    """`vector[start:stop]`, without the tests of its ends, which a cheap step would feel."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(vector)(context, builder, values[0])
        data, length = builder.gep(array.data, [values[1]]), builder.sub(values[2], values[1])
        populate_array(array, data, [length], array.strides, array.itemsize, None)
        return array._getvalue()

    return vector(vector, types.intp, types.intp), generate
