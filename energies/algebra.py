"""Arithmetic on energy terms: unary minus and + - * / %, with numbers on either side.

A term is a part with `unary(shape)` or `binary(first, second)`. It may also state

    bounds()  its least and greatest value, which lets the chain reject a proposal early
    reach()   the gap between two bounding circles beyond which it is constant; by default 0
    far()     that constant; by default 0

and the operators carry all three through an expression.
"""

import math
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from energies.body import Body
from mpp.core.compiling import Class, inlined, part, require
from mpp.core.errors import InputError

Term = Any  # Any class decorated here; NamedTuples cannot share a base class.
Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)


def unary(cls: Class) -> Class:
    """Make a NamedTuple with `unary(self, shape)` an energy of one object."""
    require(cls, "unary", "shape")
    return _term(cls, arity=lambda self: "unary")


def binary(cls: Class) -> Class:
    """Make a NamedTuple with a symmetric `binary(self, first, second)` an energy of a pair."""
    require(cls, "binary", "first", "second")
    return _term(cls, arity=lambda self: "binary")


def as_term(value: Term | float) -> Term:
    if isinstance(value, Real):
        return ConstantTerm(float(value))
    if not hasattr(value, "arity"):
        raise InputError(f"A {type(value).__name__} is not an energy: use a term or a number.")
    return value


def constant(value: float) -> Term:
    """The same energy for every object, or for every pair however far apart."""
    return ConstantTerm(float(value))


def _term(cls: Class, **defaults: Callable[..., Any]) -> Class:
    part(cls)
    defaults = {
        "bounds": lambda _: UNBOUNDED,
        "reach": lambda _: 0.0,
        "far": lambda _: 0.0,
    } | defaults
    for name, method in defaults.items():
        if name in cls._fields:  # type: ignore[attr-defined]
            raise InputError(f"{cls.__name__}.{name} is a method of every term: rename the field.")
        if name not in vars(cls):
            setattr(cls, name, method)
    for name, operation in _OPERATORS.items():
        setattr(cls, name, operation)
    return cls


def _combine(node: Callable[[Term, Term], Term], left: Term, right: Term) -> Term:
    left, right = as_term(left), as_term(right)
    if {left.arity(), right.arity()} == {"unary", "binary"}:
        raise InputError(
            "A unary energy (of one object) and a binary one (of a pair) cannot be combined: "
            "give the first as `unary` and the second as `binary`."
        )
    if node is Product and isinstance(right, ConstantTerm):
        left, right = right, left
    return node(left, right)


_OPERATORS = {
    "__array_ufunc__": None,  # Or np.float64(2) * term would be an array.
    "__neg__": lambda term: -1 * term,
    "__pos__": lambda term: term,
    "__add__": lambda term, other: _combine(Sum, term, other),
    "__radd__": lambda term, other: _combine(Sum, other, term),
    "__sub__": lambda term, other: _combine(Difference, term, other),
    "__rsub__": lambda term, other: _combine(Difference, other, term),
    "__mul__": lambda term, other: _combine(Product, term, other),
    "__rmul__": lambda term, other: _combine(Product, other, term),
    "__truediv__": lambda term, other: _combine(Quotient, term, other),
    "__rtruediv__": lambda term, other: _combine(Quotient, other, term),
    "__mod__": lambda term, other: _combine(Remainder, term, other),
    "__rmod__": lambda term, other: _combine(Remainder, other, term),
}


def _node(operation: Callable[[Any, Any], Any]) -> Callable[[Class], Class]:
    """A decorator that makes a term whose value is `operation` of its `left` and `right`."""

    def unary(self: Term, shape: Body) -> float:
        return operation(self.left.unary(shape), self.right.unary(shape))

    def binary(self: Term, first: Body, second: Body) -> float:
        return operation(self.left.binary(first, second), self.right.binary(first, second))

    def far(self: Term) -> float:
        with np.errstate(all="ignore"):
            return float(operation(np.float64(self.left.far()), self.right.far()))

    return lambda cls: _term(
        cls,
        unary=inlined(unary),
        binary=inlined(binary),
        far=far,
        arity=lambda self: self.left.arity() or self.right.arity(),
        reach=lambda self: max(self.left.reach(), self.right.reach()),
    )


@inlined
def _times(left: float, right: float) -> float:
    return left * right if left and right else 0.0


def _span(left: Bounds, right: Bounds) -> Bounds:
    products = [_times(one, other) for one in left for other in right]
    return min(products), max(products)


@_term
class ConstantTerm(NamedTuple):
    value: float

    def unary(self, shape: Body) -> float:
        return self.value

    def binary(self, first: Body, second: Body) -> float:
        return self.value

    def arity(self) -> None:
        return None

    def bounds(self) -> Bounds:
        return self.value, self.value

    def far(self) -> float:
        return self.value


@_node(operator.add)
class Sum(NamedTuple):
    left: Term
    right: Term

    def bounds(self) -> Bounds:
        (a, b), (c, d) = self.left.bounds(), self.right.bounds()
        return a + c, b + d


@_node(operator.sub)
class Difference(NamedTuple):
    left: Term
    right: Term

    def bounds(self) -> Bounds:
        (a, b), (c, d) = self.left.bounds(), self.right.bounds()
        return a - d, b - c


@_node(_times)
class Product(NamedTuple):
    """0 times ∞ is 0. Where the left factor is 0, the right one is not computed."""

    left: Term
    right: Term

    def unary(self, shape: Body) -> float:
        factor = self.left.unary(shape)
        return _times(factor, self.right.unary(shape)) if factor else 0.0

    def binary(self, first: Body, second: Body) -> float:
        factor = self.left.binary(first, second)
        return _times(factor, self.right.binary(first, second)) if factor else 0.0

    def bounds(self) -> Bounds:
        return _span(self.left.bounds(), self.right.bounds())


@_node(operator.truediv)
class Quotient(NamedTuple):
    left: Term
    right: Term

    def bounds(self) -> Bounds:
        low, high = self.right.bounds()
        return UNBOUNDED if low <= 0 <= high else _span(self.left.bounds(), (1 / high, 1 / low))


@_node(operator.mod)
class Remainder(NamedTuple):
    """As in Python, the result has the sign of the divisor."""

    left: Term
    right: Term

    def bounds(self) -> Bounds:
        low, high = self.right.bounds()
        return min(low, 0.0), max(high, 0.0)
