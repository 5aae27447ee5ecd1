"""The words that a model's expressions may use, and the check of a model against them."""

import inspect
import keyword
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import energies
from energies.scene import Scene
from mpp.annealing.schedules import SCHEDULES, Geometric
from mpp.core.errors import InputError, suggest
from mpp.io.units import parse_length
from mpp.model import plugins
from mpp.model.expression import Functions, parse
from mpp.model.model import EntryError, Model
from mpp.model.sizes import Ruler, span_ends
from mpp.sampler.counts import MOST_OBJECTS
from mpp.sampler.moves import MOVES

ARITHMETIC: Functions = {"min": lambda a, b: min(a, b), "max": lambda a, b: max(a, b)}
BUILT_IN_NAMES = ("radius", "pi")
SOURCES = ("image", "evidence")


class EnergyFunctions(Mapping[str, Callable[..., Any]]):
    """The functions of `energies` and of plugins, each imported when asked for.

    One whose first argument is an image is given `scene`, or the part of it that `on=` names.
    """

    def __init__(self, scene: Scene | None) -> None:
        self._scene, self._own = scene, {**ARITHMETIC, **plugins.WORDS}
        self._names = {*dir(energies), *self._own}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._names:
            raise KeyError(name)
        function = self._own.get(name) or getattr(energies, name)
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or parameters[0].name not in ("image", "maps"):
            return function

        def on_scene(*arguments: Any, on: str | None = None, **named: Any) -> Any:
            if self._scene is None:
                raise InputError(
                    f"{name}() reads an image, and there is none. Use `mpp detect IMAGE`."
                )
            if on not in (None, *SOURCES):
                raise InputError(f"{name}(on={on!r}) names no map. {suggest(str(on), SOURCES)}")
            return function(getattr(self._scene, on) if on else self._scene, *arguments, **named)

        source = inspect.Parameter("on", inspect.Parameter.KEYWORD_ONLY, default=None)
        ordered = sorted([*parameters[1:], source], key=lambda each: each.kind)
        vars(on_scene).update(__signature__=inspect.Signature(ordered))
        on_scene.__doc__ = function.__doc__
        return on_scene

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def glossary() -> dict[str, str]:
    """How each energy is called in a model file, and the first paragraph of its documentation."""
    functions, entries = EnergyFunctions(None), {}
    for name in sorted(functions.keys() - ARITHMETIC.keys()):
        parameters = inspect.signature(functions[name]).parameters.values()
        arguments = ", ".join(
            str(p.replace(annotation=p.empty)) for p in parameters if p.name != "on"
        )
        summary = (inspect.getdoc(functions[name]) or "").split("\n\n")[0]
        entries[f"{name}({arguments})"] = " ".join(summary.split())
    return entries


def values(model: Model, ruler: Ruler, radius: float) -> dict[str, float]:
    """What the names in an expression stand for. Lengths are in working pixels."""
    named = {"radius": radius, "pi": math.pi}
    for name, value in model.parameters.items():
        with entry(f"parameters.{name}"):
            named[name] = ruler.length(value) if isinstance(value, str) else value
    return named


def schedules(model: Model) -> Functions:
    """The schedules, each given those of the model's temperatures that it has a use for."""
    given: dict[str, Any] = {"start": model.search.start, "end": model.search.end}
    given["schedule"] = Geometric(**given)  # For a schedule that wraps another.

    def preset(schedule: Callable[..., Any]) -> Callable[..., Any]:
        known = inspect.signature(schedule).parameters
        return partial(schedule, **{k: v for k, v in given.items() if v and k in known})

    return {name: preset(schedule) for name, schedule in SCHEDULES.items()}


def check(model: Model) -> None:
    """Refuse whatever is wrong with `model` that shows without an image."""
    for shape in model.shapes:
        _require("shape", shape, plugins.SHAPES, plugins.HINT)
    for move in model.search.moves:
        _require(f"search.moves.{move}", move, MOVES)
    for name, value in model.parameters.items():
        _check_parameter(name, value)
    spans = {"sizes.length": model.sizes.length, "sizes.width": model.sizes.width}
    for key, span in ({"diameter": model.diameter} | spans).items():
        if span is not None:
            with entry(key):
                span_ends(span)
    for key, number, least, most in [
        ("sizes.aspect", model.sizes.aspect, 1, 1000),
        ("image.working_radius", model.image.working_radius, 1, 1000),
        ("count.mean", model.count.mean, 1e-9, MOST_OBJECTS),
    ]:
        if isinstance(number, float) and not least <= number <= most:
            raise EntryError(key, f"{number:g} is out of range. Give {least:g} to {most:g}.")
    if model.outline == "traced" and not model.trace:
        raise EntryError(
            "outline", "this model has no `trace`, so it gives only shapes. The default model has."
        )
    _check_count(model)
    _check_expressions(model)


@contextmanager
def entry(key: str) -> Iterator[None]:
    """Name the entry of the model that an error is about."""
    try:
        yield
    except InputError as error:
        raise EntryError(key, str(error)) from error


def _require(key: str, word: str, known: Collection[str], hint: str = "") -> None:
    if word not in known:
        raise EntryError(key, f"unknown {word!r}. {suggest(word, known)}{hint}")


def _check_parameter(name: str, value: float | str) -> None:
    with entry(f"parameters.{name}"):
        if not name.isidentifier() or keyword.iskeyword(name) or name in BUILT_IN_NAMES:
            raise InputError(f"{name!r} cannot name a parameter. Choose another word.")
        parse_length(value)


def _check_count(model: Model) -> None:
    count = model.count
    if count.law == "uniform" and not (count.range and count.range[0] <= count.range[1]):
        raise EntryError("count.range", "a uniform count needs range = [least, most].")
    if isinstance(count.mean, tuple) and len(count.mean) != len(model.shapes):
        raise EntryError("count.mean", f"give one number, or one for each of {model.shape}.")


def _check_expressions(model: Model) -> None:
    terms = EnergyFunctions(None)
    expressions = {
        "unary": (model.unary, terms),
        "binary": (model.binary, terms),
        "births": (model.births or "", terms),
        "process": (model.process or "", terms),
        "footprints.party_walls": (model.footprints.party_walls or "", terms),
        "trace": (model.trace or "", terms),
        "search.acceptance": (model.search.acceptance, plugins.RULES),
        "search.schedule": (model.search.schedule, schedules(model)),
    } | {f"measures.{name}": (text, terms) for name, text in model.measures.items()}
    for key, (text, functions) in expressions.items():
        with entry(key):
            parse(str(text), [*BUILT_IN_NAMES, *model.parameters], functions)
