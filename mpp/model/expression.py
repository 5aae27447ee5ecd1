"""Expressions, of model files and on tables: parsed with `ast`, and run here, never by `eval`."""

import ast
import inspect
import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

from mpp.core.errors import InputError, suggest
from mpp.model.plugins import HINT

MAX_LENGTH = 4000
MAX_DEPTH = 50

Functions = Mapping[str, Callable[..., Any]]
Operators = Mapping[type, Callable[..., Any]]

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: lambda value: value,
}


def parse(
    text: str, names: Collection[str], functions: Functions, operators: Operators = OPERATORS
) -> ast.expr:
    """The tree of `text`, with its size, names and arguments checked. Nothing is called."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the expression has {len(text):,} characters; the limit is {MAX_LENGTH}.")
    try:
        tree = ast.parse(f"(\n{text.strip() or 0}\n)", mode="eval").body  # Lines may break freely.
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise InputError(f"cannot read the expression {text[:60]!r}: {cause}.") from error
    _check(tree, names, functions, operators, depth=0)
    return tree


def evaluate(
    text: str, names: Mapping[str, Any], functions: Functions, operators: Operators = OPERATORS
) -> Any:
    """The value of `text`: a number, an energy term, or whatever the functions return."""
    return _value(parse(text, names, functions, operators), names, functions, operators)


def _check(
    node: ast.expr, names: Collection[str], functions: Functions, operators: Operators, depth: int
) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"the expression is nested more than {MAX_DEPTH} deep. Simplify it.")
    children: list[ast.expr]
    match node:
        case ast.Constant(value=int() | float() | str()):
            children = []
        case ast.Name(id=name):
            if name not in names and name not in functions:
                hint = suggest(name, [*names, *functions])
                raise InputError(f"unknown name {name!r}. {hint}{HINT}")
            children = [] if name in names else [ast.Call(node, [], [])]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in operators:
            children = [operand]
        case ast.BinOp(op=op, left=left, right=right) if type(op) in operators:
            children = [left, right]
        case ast.BoolOp(op=op, values=items) if type(op) in operators:
            children = items
        case ast.Compare(left=left, ops=ops, comparators=items) if {*map(type, ops)} <= {
            *operators
        }:
            children = [left, *items]
        case ast.Tuple(elts=items) | ast.List(elts=items):
            children = items
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            _check_call(name, len(arguments), [keyword.arg for keyword in keywords], functions)
            children = [*arguments, *(keyword.value for keyword in keywords)]
        case _:
            words = (
                "columns, < <= == != >= > and or not"
                if ast.And in operators
                else "parameters, energies and"
            )
            raise InputError(
                f"{type(node).__name__} is not allowed in an expression. "
                f"Use numbers, {words} + - * / % **."
            )
    for child in children:
        _check(child, names, functions, operators, depth + 1)


def _check_call(name: str, count: int, keywords: list[str | None], functions: Functions) -> None:
    if name not in functions:
        raise InputError(f"unknown function {name!r}. {suggest(name, functions)}{HINT}")
    signature = inspect.signature(functions[name])
    for keyword in keywords:
        if keyword not in signature.parameters:
            hint = suggest(str(keyword), signature.parameters) if signature.parameters else ""
            raise InputError(f"{name}() has no argument {keyword or '**'!r}. {hint}".strip())
        if keywords.count(keyword) > 1:
            raise InputError(f"{name}() is given {keyword!r} twice. Remove one.")
    try:
        signature.bind(*range(count), **dict.fromkeys(map(str, keywords)))
    except TypeError as error:
        raise InputError(f"{name}({', '.join(signature.parameters)}): {error}.") from error


def _value(
    node: ast.expr, names: Mapping[str, Any], functions: Functions, operators: Operators
) -> Any:
    def of(child: ast.expr) -> Any:
        return _value(child, names, functions, operators)

    match node:
        case ast.Constant(value=value):
            return value if isinstance(value, str | bool) else _apply(node, float, value)
        case ast.Name(id=name):
            return names[name] if name in names else _apply(node, functions[name])
        case ast.UnaryOp(op=op, operand=operand):
            return _apply(node, operators[type(op)], of(operand))
        case ast.BinOp(op=op, left=left, right=right):
            return _apply(node, _combine, operators[type(op)], of(left), of(right))
        case ast.BoolOp(op=op, values=items):
            return _apply(node, reduce, operators[type(op)], list(map(of, items)))
        case ast.Compare(left=left, ops=ops, comparators=items):
            sides = zip(ops, pairwise(map(of, [left, *items])), strict=True)
            return reduce(operator.and_, (_apply(node, operators[type(o)], *s) for o, s in sides))
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(of, items))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            named = {str(keyword.arg): of(keyword.value) for keyword in keywords}
            return _apply(node, _call, functions[name], list(map(of, arguments)), named)


def _combine(op: Callable[..., Any], left: Any, right: Any) -> Any:
    # Python would repeat or format text and tuples. Terms are of subclasses of tuple.
    if {type(left), type(right)} & {str, tuple}:
        raise TypeError("text and tuples take no arithmetic")
    return op(left, right)


def _call(function: Callable[..., Any], arguments: list[Any], named: dict[str, Any]) -> Any:
    """Numbers are floats in an expression; an argument annotated `int` gets a whole number."""
    signature = inspect.signature(function)
    bound = signature.bind(*arguments, **named)
    for name, value in bound.arguments.items():
        if signature.parameters[name].annotation in (int, "int"):
            bound.arguments[name] = round(value)
    return function(*bound.args, **bound.kwargs)


def _apply(node: ast.expr, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        value = function(*arguments)
    except InputError:
        raise
    except (TypeError, ValueError, ArithmeticError, LookupError, MemoryError) as error:
        raise InputError(f"cannot compute {ast.unparse(node)[:60]!r}: {error}.") from error
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{ast.unparse(node)[:60]!r} is not a finite number.")
    return value
