"""A researcher's own terms, shapes and rules, as words of a model.

A plugin is code, so only the user loads one: never a model file or a result file.
"""

import hashlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import energies
from mpp.core.errors import InputError
from mpp.core.fingerprint import Fingerprint
from mpp.sampler import acceptance
from mpp.shapes.families import Circle, Ellipse, Rectangle, Shape

HINT = " A word of your own needs --plugin FILE.py."

WORDS: dict[str, Callable[..., Any]] = {}
SHAPES: dict[str, type[Shape]] = {"circle": Circle, "ellipse": Ellipse, "rectangle": Rectangle}
RULES: dict[str, Callable[..., Any]] = dict(acceptance.RULES)
LOADED: dict[Path, str] = {}  # Each file's checksum.

_BUILT_IN = {*dir(energies), *SHAPES, *RULES, "min", "max"}
_functions: dict[str, Callable[..., Any]] = {}


def load_plugin(path: str | Path) -> None:
    """Run a Python file, and let models use the functions, terms, shapes and rules it defines."""
    path = Path(path).resolve()
    name = "mpp_plugin_" + re.sub(r"\W", "_", path.stem)
    spec = importlib.util.spec_from_file_location(name, path)
    if not (spec and path.is_file()):
        raise InputError(f"The plugin {path} is not a Python file. Check the path.")
    source = path.read_bytes()
    checksum = hashlib.sha256(source).hexdigest()
    if LOADED.get(path) == checksum:
        return
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, path, "exec"), vars(module))  # Python's own cache misses quick edits.
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f", line {f.lineno}" for f in frames if f.filename == str(path)][-1:])
        raise InputError(f"{path.name}{line}: {type(error).__name__}: {error}") from error
    for word, value in vars(module).items():
        if callable(value) and getattr(value, "__module__", "") == name and word[0] != "_":
            _register(word, value, path)
    LOADED[path] = checksum


def entries_for(function: Callable[..., Any]) -> dict[str, Any]:
    """The model of a function from maps to a `Process`. Its numeric defaults are parameters."""
    name = f"own_{Fingerprint(function, (), '').digest}"

    def process(maps: Any, **numbers: float) -> Any:
        return function(maps, **numbers)

    first, *rest = inspect.signature(function).parameters.values()
    numbers = [
        each.replace(kind=each.KEYWORD_ONLY) for each in rest if type(each.default) in (int, float)
    ]
    vars(process)["__signature__"] = inspect.Signature([first.replace(name="maps"), *numbers])
    WORDS[name] = _functions[name] = process
    return {
        "description": getattr(function, "__name__", ""),
        "process": f"{name}({', '.join(f'{each.name}={each.name}' for each in numbers)})",
        "parameters": {each.name: each.default for each in numbers},
        "polarity": "bright",
    }


def loader() -> Callable[[], None]:
    """A function that gives another process the words that this one has."""
    return partial(_restore, list(LOADED), dict(_functions))


def _restore(paths: list[Path], functions: dict[str, Callable[..., Any]]) -> None:
    for path in paths:
        load_plugin(path)
    WORDS.update(functions)


def _register(word: str, value: Any, path: Path) -> None:
    table: dict[str, Any] = WORDS
    if inspect.isclass(value) and (issubclass(value, Shape) or hasattr(value, "budget")):
        table, word = SHAPES if issubclass(value, Shape) else RULES, word.lower()
    if word in _BUILT_IN:
        raise InputError(f"{path.name} defines {word}, which is a word of mpp. Rename yours.")
    table[word] = value
