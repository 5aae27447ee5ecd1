"""Small Python parts, specialised by Numba into one function.

A part is a NamedTuple with ordinary methods. Compiled code counts no references, and so cannot
allocate: make arrays in Python and pass them in.
"""

import contextlib
import functools
import inspect
import logging
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event, types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, register_jitable

from mpp.core.errors import InputError
from mpp.core.fingerprint import Fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# "contract" lets a product and a sum be one instruction, and keeps infinities and NaN.
_LEAN = {"fastmath": {"contract"}, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = _LEAN | {"forceinline": True}
index = np.uint64  # An unsigned index spares Numba its test for a negative one.
_compile_seconds: list[float] = []


def working_time() -> float:
    """A clock in seconds that leaves out the time spent compiling."""
    return time.perf_counter() - sum(_compile_seconds)


def record(**fields: Any) -> np.dtype:
    """A structured type whose fields are attributes, in Python as in compiled code."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def inlined(function: Function) -> Function:
    """Make a small function callable from compiled code as well as from Python."""
    return register_jitable(**_INLINE)(function)


def called(function: Function) -> Function:
    """Like `inlined`, for a heavy function: its callers share one copy, and compile sooner."""
    return register_jitable(**_LEAN)(function)


def summing(function: Function) -> Function:
    """Like `called`, for a long sum of finite numbers, which may be reordered to use vectors."""
    return register_jitable(**_LEAN | {"fastmath": True})(function)


def part(cls: Class) -> Class:
    """Make the public methods of a NamedTuple callable from compiled code."""
    if not getattr(cls, "_fields", None):
        raise InputError(f"{cls.__name__} must be a NamedTuple with at least one field.")
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            inlined(method)
    return cls


@infer_getattr
class _Methods(AttributeTemplate):
    """Types `part.method(...)` as a call of the method of that part's own class.

    Numba's `overload_method` would tie a name to one signature across all classes.
    """

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        if not inspect.isfunction(method):
            return None
        function = self.context.resolve_value_type(method)

        class Bound(AbstractTemplate):
            key = _forwarded(method)

            def generic(self, args: Any, keywords: Any) -> Any:
                return function.get_call_type(self.context, (owner, *args), keywords).as_method()

        return types.BoundFunction(Bound, owner)


@functools.cache
def _forwarded(method: FunctionType) -> Any:
    """A key under which Numba finds the code of a call to `method`."""

    @lower_builtin((method,), types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        code = context.get_function(function, signature)
        context.add_linking_libs(getattr(code, "libs", ()))
        return code(builder, args)

    return (method,)


def require(cls: type, method: str, *parameters: str) -> None:
    """Refuse a part that lacks `method(self, *parameters)`."""
    found = getattr(cls, method, None)
    if not inspect.isfunction(found) or found.__code__.co_argcount != len(parameters) + 1:
        wanted = ", ".join(("self", *parameters))
        raise InputError(f"{cls.__name__} needs the method {method}({wanted}).")


def type_key(value: Any) -> Any:
    """Equal for values of one Numba type. Making that type takes milliseconds for nested parts."""
    if isinstance(value, tuple):
        return type(value), *map(type_key, value)
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return value.dtype, value.ndim, layout, flags.writeable
    return float if isinstance(value, float) else numba.typeof(value)


class compiled:
    """A function compiled for the types of its arguments, which releases the GIL.

    The machine code is kept on disk under a fingerprint of everything that it can reach, because
    Numba's own cache would notice a change to this function's file only.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._dispatchers: dict[tuple[Any, ...], Any] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any) -> Any:
        return self.specialise(*args)(*args)

    def specialise(self, *args: Any) -> Callable[..., Any]:
        """The machine code for arguments of exactly these types, which it does not check."""
        key = type_key(args)
        with self._lock:
            if key not in self._dispatchers:
                began = time.perf_counter()
                self._dispatchers[key] = self._compile(args)
                _compile_seconds.append(time.perf_counter() - began)
        [overload] = self._dispatchers[key].overloads.values()
        return overload.entry_point

    def _compile(self, args: tuple[Any, ...]) -> Any:
        signature = tuple(map(numba.typeof, args))
        fingerprint = Fingerprint(self._function, args, f"{signature}{_INLINE}")
        twin = FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = f"{self._function.__name__}_{fingerprint.digest}"
        dispatcher = numba.njit(nogil=True, **_LEAN)(twin)
        if fingerprint.importable:
            with contextlib.suppress(RuntimeError):  # No folder is writable: compile each time.
                dispatcher.enable_caching()
        try:
            with event.install_listener("numba:compile", _Notice()):
                dispatcher.compile(signature)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise InputError(_explain(str(error), fingerprint.functions)) from None
        return dispatcher


class _Notice(event.Listener):
    """Tells the user why nothing happens, the first time that the cache is missed."""

    given = False

    def on_start(self, _: event.Event) -> None:
        if not _Notice.given:
            _Notice.given = True
            logging.getLogger("mpp.compiling").warning("Compiling, once for each kind of model.")

    def on_end(self, _: event.Event) -> None:
        pass


def _explain(report: str, functions: list[FunctionType]) -> str:
    """The innermost cause in pages of compiler output, and the function that holds it."""
    cause = re.split(r"Failed in nopython mode pipeline.*\n", report)[-1]
    cause = re.sub(r"\x1b\[\d*m", "", cause).strip()
    headline = re.sub(r"(of type \w+)\(.*", r"\1", cause.splitlines()[0])[:200]
    for file, line in re.findall(r'File "(.+?)", line (\d+)', cause):
        for function in functions:
            code = function.__code__
            lines = {number for _, _, number in code.co_lines()}
            if Path(code.co_filename).name == Path(file).name and int(line) in lines:
                return f"{function.__qualname__} ({file}:{line}) cannot be compiled: {headline}"
    return f"A part cannot be compiled: {headline}"
