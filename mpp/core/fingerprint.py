"""A digest of all the code and constants that a compiled function can reach."""

import hashlib
import inspect
import sys
from collections.abc import Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Their code is not compiled from source, and Numba keys its cache on its own version.
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


class Fingerprint:
    """Follows a function's globals, and the methods of the parts among its arguments.

    digest      changes whenever the machine code could
    importable  false if a part lives in a script or notebook, where no later run can find it
    functions   every function reached
    """

    def __init__(self, function: Any, signature: tuple[Any, ...], salt: str) -> None:
        self.importable = True
        self.functions: list[FunctionType] = []
        self._hash = hashlib.sha256(f"{signature}{salt}".encode())
        self._seen: set[Any] = set()
        self._value(function)
        self._parts(signature)
        self.digest = self._hash.hexdigest()[:20]

    def _parts(self, kinds: Iterable[Any]) -> None:
        """Follow the classes in these Numba types."""
        for kind in kinds:
            self._value(getattr(kind, "instance_class", None))
            self._parts(getattr(kind, "types", ()))

    def _value(self, value: Any, names: tuple[str, ...] = ()) -> None:
        value = getattr(value, "py_func", value)  # A function that the user gave to Numba.
        if isinstance(value, ModuleType):
            if _is_source(value.__name__) and self._first((value, names)):
                self._names(vars(value), names)
        elif isinstance(value, type | FunctionType):
            self._hash.update(f"{value.__module__}.{value.__qualname__}".encode())
            if _is_source(value.__module__) and self._first(value):
                self._class(value) if isinstance(value, type) else self._function(value)
        elif isinstance(value, tuple):
            self._value(type(value))
            for item in value:
                self._value(item)
        elif isinstance(value, np.ndarray):
            self._hash.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, CodeType):
            self._hash.update(value.co_code + repr(value.co_names).encode())
            self._value(value.co_consts)
        elif isinstance(value, frozenset):
            self._value(tuple(sorted(value, key=repr)))
        elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
            self._hash.update(f"{value!r},".encode())
        elif isinstance(value, BuiltinFunctionType | np.ufunc):
            self._hash.update(value.__name__.encode())
        elif hasattr(value, "__wrapped__"):
            self._value(value.__wrapped__)

    def _class(self, cls: type) -> None:
        if cls.__module__ == "__main__" or "<locals>" in cls.__qualname__:
            self.importable = False
        self._value((getattr(cls, "_fields", ()), *getattr(cls, "_field_defaults", {}).values()))
        for name, member in vars(cls).items():
            if inspect.isfunction(member) and not name.startswith("_"):
                self._value((name, member))

    def _function(self, function: FunctionType) -> None:
        self.functions.append(function)
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        self._value((function.__code__, function.__defaults__, cells))
        self._names(function.__globals__, _names_in(function.__code__))

    def _names(self, namespace: dict[str, Any], names: tuple[str, ...]) -> None:
        for name in names:
            if name in namespace:
                self._value(namespace[name], names)

    def _first(self, key: Any) -> bool:
        first = key not in self._seen
        self._seen.add(key)
        return first


def _is_source(module: str | None) -> bool:
    return module == "__main__" or (module or "").partition(".")[0] not in _LIBRARIES


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return sum(nested, code.co_names)
