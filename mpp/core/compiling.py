"""Small Python parts, specialised by Numba into one function.

A part is a NamedTuple with ordinary methods. Compiled code counts no references, and so cannot
allocate: make arrays in Python and pass them in.
"""

import contextlib
import functools
import gc
import inspect
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from mpp.core import lowering
from mpp.core.errors import InputError
from mpp.core.fingerprint import Fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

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
    lowering.register(function, forceinline=True)
    return function


def called(function: Function) -> Function:
    """Like `inlined`, for a heavy function: its callers share one copy, and compile sooner."""
    lowering.register(function)
    return function


def summing(function: Function) -> Function:
    """Like `called`, for a long sum of finite numbers, which may be reordered to use vectors."""
    lowering.register(function, fastmath=True)
    return function


def part(cls: Class) -> Class:
    """Make the public methods of a NamedTuple callable from compiled code."""
    if not getattr(cls, "_fields", None):
        raise InputError(f"{cls.__name__} must be a NamedTuple with at least one field.")
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            inlined(method)
    return cls


def require(cls: type, method: str, *parameters: str) -> None:
    """Refuse a part that lacks `method(self, *parameters)`."""
    found = getattr(cls, method, None)
    if not inspect.isfunction(found) or found.__code__.co_argcount != len(parameters) + 1:
        wanted = ", ".join(("self", *parameters))
        raise InputError(f"{cls.__name__} needs the method {method}({wanted}).")


def type_key(value: Any) -> Any:
    """A key that values of one Numba type share. Making that type takes far longer."""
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
        self._programs: dict[tuple[Any, ...], Any] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any) -> Any:
        return self.specialise(*args)(*args)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def specialise(self, *args: Any) -> Callable[..., Any]:
        """The machine code for arguments of exactly these types, which it does not check."""
        return self._program(args).entry_point

    def address(self, *args: Any) -> int:
        """Where that code starts, for other compiled code to call."""
        program = self._program(args)
        return lowering.address(program.library, program.fndesc.llvm_func_name)

    def _program(self, args: tuple[Any, ...]) -> Any:
        key = type_key(args)
        with self._lock:
            if key not in self._programs:
                began = time.perf_counter()
                self._programs[key] = self._load_or_compile(tuple(map(numba.typeof, args)))
                _compile_seconds.append(time.perf_counter() - began)
        return self._programs[key]

    def _load_or_compile(self, signature: tuple[Any, ...]) -> Any:
        if numba.config.DISABLE_JIT:
            raise InputError("NUMBA_DISABLE_JIT is set, and mpp runs only compiled code. Unset it.")
        fingerprint = Fingerprint(self._function, signature, str(lowering.OPTIONS))
        twin = FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = f"{self._function.__name__}_{fingerprint.digest}"
        cache = None
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile each time.
            cache = lowering.Cache(twin) if fingerprint.importable else None
        if cache and (program := cache.load(signature)):
            return program
        try:
            with _compiling():
                program = lowering.program(twin, signature)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise InputError(_explain(str(error), fingerprint.functions)) from None
        if cache:
            cache.save(signature, program)
        return program


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Announce a compile, and put off full garbage collections, which would slow it."""
    _announce()
    with global_compiler_lock, event.trigger_event("numba:compile"):
        thresholds = gc.get_threshold()
        gc.set_threshold(20_000, 5, 10**6)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)


@functools.cache
def _announce() -> None:
    logging.getLogger("mpp.compiling").warning("Compiling, once for each kind of model.")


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
