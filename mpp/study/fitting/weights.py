"""Which parameters of a model are weights: the energy is linear in all of them together."""

import ast
from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from mpp.model.expression import parse
from mpp.model.model import Model
from mpp.model.vocabulary import BUILT_IN_NAMES, EnergyFunctions


def unary_weights(model: Model) -> dict[str, float]:
    """The weights that `fit` learns, with their values."""
    unary, binary = _weights_of_summands(model)
    return {name: float(model.parameters[name]) for name in unary if name and name not in binary}


def weighted(model: Model, weights: Mapping[str, float]) -> Model:
    return replace(model, parameters={**model.parameters, **weights})


def is_scalable(model: Model) -> bool:
    """Whether every summand has a weight, so that they can give the energy another unit."""
    return all(map(all, _weights_of_summands(model)))


def scaled(model: Model, factor: float) -> Model:
    """The same process and search, with the energy and the temperatures `factor` times as large."""
    unary, binary = _weights_of_summands(model)
    names = filter(None, unary + binary)
    weights = {name: rounded(factor * float(model.parameters[name])) for name in names}
    search = model.search
    start, end = (given and rounded(factor * given) for given in (search.start, search.end))
    return replace(weighted(model, weights), search=replace(search, start=start, end=end))


def rounded(value: float) -> float:
    """Short enough to read in a model file."""
    return float(f"{value:.3g}")


def _weights_of_summands(model: Model) -> tuple[list[str], list[str]]:
    """For the unary and the binary energy, the weight of each summand, or "" if it has none."""
    names, functions = [*BUILT_IN_NAMES, *model.parameters], EnergyFunctions(None)
    texts = [model.unary, model.binary, model.births or "", *model.measures.values()]
    trees = [parse(str(text), names, functions) for text in texts]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name) and node not in called)
    numbers = [name for name, value in model.parameters.items() if not isinstance(value, str)]
    factors = Counter(name for tree in trees[:2] for name in _factors(tree, numbers))
    weights = [name for name in numbers if factors[name] == uses[name]]
    return _factors(trees[0], weights), _factors(trees[1], weights)


def _factors(node: ast.expr, names: Collection[str]) -> list[str]:
    """For each summand, the first of `names` that multiplies it, or else ""."""
    match node:
        case ast.Constant(value=0):
            return []
        case ast.Name(id=name) if name in names:
            return [name]
        case ast.BinOp(op=ast.Add() | ast.Sub(), left=left, right=right):
            return _factors(left, names) + _factors(right, names)
        case ast.BinOp(op=ast.Mult(), left=left, right=right):
            return first if any(first := _factors(left, names)) else _factors(right, names)
        case ast.BinOp(op=ast.Div(), left=inner) | ast.UnaryOp(operand=inner):
            return _factors(inner, names)
    return [""]
