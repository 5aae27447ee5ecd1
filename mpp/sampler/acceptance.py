"""Acceptance rules.

A rule accepts with a probability p(R, ΔU, T) that falls as ΔU grows. The uniform u is drawn
first, and `budget` solves u < p for the largest ΔU accepted. So the chain can stop summing
energies once that budget is spent, and nothing overflows, as ΔU is never exponentiated.

R is the Green ratio of the reference process, and d = ΔU / T.
"""

import math
from typing import Any, NamedTuple

from mpp.core.compiling import inlined, part, require
from mpp.core.errors import InputError

Rule = Any


@part
class Metropolis(NamedTuple):
    """p = R exp(−d). The stationary law is the reference times exp(−U / T)."""

    unused: int = 0

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * math.log(ratio * (1 / u))  # The division need not wait for R.


@part
class Barker(NamedTuple):
    """p = R / (R + exp(d)), with the stationary law of Metropolis."""

    unused: int = 0

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * math.log(ratio * (1 - u) / u)


@part
class SzuHartley(NamedTuple):
    """p = R / (1 + exp(d)). It has that law only if R is always 1."""

    unused: int = 0

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * math.log(ratio / u - 1) if u < ratio else -math.inf


@part
class Tsallis(NamedTuple):
    """Tsallis and Stariolo: p = R b^(1 / (1 − q)), b = 1 − (1 − q) d; R alone downhill."""

    q: float = 0.9

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * _deformed_budget(u, ratio, self.q)


@part
class FranzHoffmann(NamedTuple):
    """The rule of Tsallis with b = 1 − d (1 − q) / (2 − q), for q below 2."""

    q: float = 0.9

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * (2 - self.q) * _deformed_budget(u, ratio, self.q)


@part
class DueckScheuer(NamedTuple):
    """A threshold: p = 1 if ΔU ≤ T (ln R + 1), else 0."""

    unused: int = 0

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        return temperature * (math.log(ratio) + 1)


@inlined
def _deformed_budget(u: float, ratio: float, q: float) -> float:
    if u >= ratio:
        return -math.inf
    log = math.log(u / ratio)
    return -log if q == 1 else -math.expm1((1 - q) * log) / (1 - q)


RULES = {
    "metropolis": Metropolis,
    "barker": Barker,
    "szu_hartley": SzuHartley,
    "tsallis": Tsallis,
    "franz_hoffmann": FranzHoffmann,
    "dueck_scheuer": DueckScheuer,
}


def checked(rule: Rule) -> Rule:
    """The rule, ready to be compiled."""
    require(type(rule), "budget", "u", "ratio", "temperature")
    if not isinstance(rule, Tsallis | FranzHoffmann):
        return rule
    if not -math.inf < rule.q < (2 if isinstance(rule, FranzHoffmann) else math.inf):
        raise InputError(f"{rule} accepts no uphill move by its formula: choose q near 1.")
    return rule._replace(q=float(rule.q))
