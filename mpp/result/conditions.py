"""Conditions on the columns of a table, as people type them: `area > 30um2 and not positive`."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.io.scale import Scale
from mpp.io.units import NUMBER, unit_named
from mpp.model.expression import OPERATORS, evaluate, parse
from mpp.result.dimensions import factor, power_of

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: np.abs(value),
    "sqrt": lambda value: np.sqrt(value),
    "log": lambda value: np.log(value),
}
SPELLINGS = {"=": "==", "≥": ">=", "≤": "<=", "≠": "!=", "<>": "!=", "=>": ">=", "=<": "<="}
SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "^": "**"}
SPELLINGS |= {word: word for word in ("and", "or", "not", *FUNCTIONS)}
SPELLINGS |= {"true": "True", "false": "False", "−": "-"}
KINDS = {0: "a bare number", 1: "a length, such as 8um", 2: "an area, such as 30um2"}


def holds(
    condition: str, table: Mapping[str, np.ndarray], scale: Scale, unit: str | None
) -> np.ndarray:
    """For each row, whether the condition is true. A comparison with a missing number is not.

    The table is in the unit of `scale`, and the bare numbers of the condition are in `unit`.
    """
    names, powers, words = dict[str, Any](), dict[str, int](), []
    try:
        for token in _tokens(condition, table):
            if token["unit"] and not unit_named(token["unit"]):
                raise InputError(f"{token['unit']!r} is no unit of length.")
            if token["unit"]:
                power, number = 2 if token["square"] else 1, float(token["number"])
                value: Any = number * (scale.to_pixels(f"1{token['unit']}") * scale.size) ** power
            elif column := _column(token, table):
                power, value = power_of(column), table[column]
                power *= value.dtype.kind == "f"
                value = value.astype(float) if value.dtype.kind in "iu" else value
            else:
                words.append(SPELLINGS.get(token[0].lower(), token[0]))
                continue
            if power:
                value = _in_unit(value, power, scale, unit)
            name = "_" * bool(token["unit"]) + re.sub(r"\W", "_", token[0], flags=re.ASCII)
            while name in names or not name.isidentifier():
                name = f"_{name}"
            names[name], powers[name] = value, power
            words.append(name)
        text = " ".join(words)
        _check_units(parse(text, names, FUNCTIONS, ON_COLUMNS), powers, names)
        with np.errstate(all="ignore"):
            verdicts = evaluate(text, names, FUNCTIONS, ON_COLUMNS)
        if isinstance(verdicts, tuple) or np.asarray(verdicts).dtype != bool:
            raise InputError("it is not true or false. Compare, as in 'solidity > 0.9'.")
    except InputError as error:
        raise InputError(f"In {condition[:80]!r}: {error}") from error
    return np.broadcast_to(verdicts, len(next(iter(table.values())))).copy()


def column_named(word: str, columns: Collection[str]) -> str:
    """The column that `word` means, whatever its case and with _ for a space or a dash."""
    alike = [name for name in columns if _folded(name) == _folded(word)]
    if word in alike or len(alike) == 1:
        return word if word in alike else alike[0]
    hint = suggest(word, {name.lower() for name in columns})
    for name in columns:
        hint = hint.replace(repr(name.lower()), repr(name))
    raise InputError(f"there is no column {word!r}. {hint}")


def _in_unit(size: Any, power: int, scale: Scale, unit: str | None) -> Any:
    if np.isnan(times := factor(scale.unit, unit)):
        raise InputError(
            f"sizes are meant in {unit}, and this image has them in {scale.unit}. "
            "Detect again with --pixel-size where an image has none."
        )
    return size * times**power


def _folded(name: str) -> str:
    return re.sub(r"[ -]", "_", name.casefold())


def _tokens(text: str, columns: Collection[str]) -> Iterator[re.Match[str]]:
    """A column's name is one token whatever it holds, and the longest name comes first."""
    longest = sorted(map(_folded, columns), key=len, reverse=True)
    names = "|".join(re.escape(name).replace("_", "[ _-]") for name in longest) or "(?!)"
    return re.finditer(
        rf"""'[^']*'|"[^"]*"|`?(?P<column>{names})(?!\w)`?|(?P<word>[^\W\d]\w*)"""
        rf"|(?P<number>{NUMBER})(?:\s*(?!and\b|or\b)(?P<unit>[^\W\d²]+)(?P<square>\^?2|²)?)?"
        r"|[<>=!]=|=[<>]|<>|&&|\|\||\*\*|\S",
        text,
        re.IGNORECASE,
    )


def _column(token: re.Match[str], columns: Collection[str]) -> str | None:
    word = token["column"] or token["word"]
    if not word or (token["word"] and word.lower() in SPELLINGS):
        return None
    return column_named(word, columns)


def _check_units(tree: ast.expr, powers: Mapping[str, int], names: Mapping[str, Any]) -> None:
    """Refuse a column that is compared with a quantity of another kind."""
    for node in ast.walk(tree):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        for pair in pairwise(getattr(side, "id", "") for side in sides):
            for column, quantity in (pair, pair[::-1]) if set(pair) <= set(names) else ():
                mixed = np.ndim(names[column]) > np.ndim(names[quantity])
                if mixed and powers[column] != powers[quantity]:
                    raise InputError(f"compare {column} with {KINDS[powers[column]]}.")


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    """Or `area and solidity > 0.9` would quietly mean `solidity > 0.9`."""

    def on_truths(*values: Any) -> Any:
        if any(np.asarray(value).dtype != bool for value in values):
            raise TypeError("and, or and not join whole comparisons")
        return function(*values)

    return on_truths


def _comparing(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        if tuple in (type(left), type(right)):
            raise TypeError("write numbers with a decimal point")
        if len({np.asarray(side).dtype.kind in "OU" for side in (left, right)}) > 1:
            raise TypeError("text is compared with a number")
        return function(left, right) & (left == left) & (right == right)

    return compare


ON_COLUMNS = OPERATORS | {
    ast.Pow: operator.pow,
    ast.And: _logical(np.logical_and),
    ast.Or: _logical(np.logical_or),
    ast.Not: _logical(np.logical_not),
    ast.Lt: _comparing(operator.lt),
    ast.LtE: _comparing(operator.le),
    ast.Eq: _comparing(operator.eq),
    ast.NotEq: _comparing(operator.ne),
    ast.GtE: _comparing(operator.ge),
    ast.Gt: _comparing(operator.gt),
}
