"""The settings that a sweep tries: a grid, or points spread evenly over ranges."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from mpp.core.errors import InputError
from mpp.io.units import NUMBER
from mpp.model.model import Model
from mpp.model.model_file import changed, full_key

MAX_RUNS = 100_000

Setting = dict[str, Any]

_NUMBER = rf"\s*([-+]?{NUMBER})\s*([^\W\d]*)\s*"
_RANGE = re.compile(rf"{_NUMBER}:{_NUMBER}(?::\s*(\d+)\s*)?")


class Range(NamedTuple):
    """`length` even steps from `low` to `high`. Some entries take only `whole` numbers."""

    low: float
    high: float
    unit: str
    length: int
    whole: bool

    def at(self, share: float) -> float | str:
        # Rounded, so that typing what the table shows gives the same model.
        value = self.low + share * (self.high - self.low)
        value = round(value) if self.whole else float(f"{value:.6g}")
        return f"{value:g}{self.unit}" if self.unit else value


def settings_of(
    vary: Mapping[str, str | Iterable[Any]], model: Model, points: int | None, repeats: int
) -> list[Setting]:
    """The values of the keys at each point, of which each will be run `repeats` times."""
    paths = [full_key(model, key) for key in vary]
    if not paths or len(set(paths)) < len(paths):
        raise InputError("Name each entry to vary once, such as --vary cost=150,200.")
    axes = [_axis(key, values, model) for key, values in vary.items()]
    if points is None:
        _check_size(math.prod(map(_length, vary, axes)), repeats)
        rows: Iterable[Any] = product(*map(_steps, axes))
    else:
        _check_size(points, repeats)
        rows = (map(_pick, axes, shares) for shares in _sobol(len(axes), points))
    unique = {repr(values): values for values in map(tuple, rows)}
    return [dict(zip(vary, values, strict=True)) for values in unique.values()]


def _axis(key: str, values: str | Iterable[Any], model: Model) -> Range | list[Any]:
    if isinstance(values, str) and (match := _RANGE.fullmatch(values)):
        low, first_unit, high, unit, count = match.groups()
        if first_unit not in ("", unit) or not math.isfinite(float(low) - float(high)):
            raise InputError(f"{key}={values} is no range. Give both ends in the same unit.")
        whole = _is_whole(key, model)
        return Range(float(low), float(high), unit, int(count or 0), whole)
    listed = [_typed(item) for item in _items(values)] if isinstance(values, str) else list(values)
    if not listed:
        raise InputError(f"There are no values for {key}. Write {key}=A,B,C or {key}=LOW:HIGH:N.")
    return listed


def _items(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, as in "barker,tsallis(q=0.9)"."""
    items, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


def _typed(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            if abs(value := kind(text)) < math.inf:
                return value
    return text


def _is_whole(key: str, model: Model) -> bool:
    with suppress(InputError):
        entries: Any = changed(model, {key: 1}).to_dict()
        return type(reduce(dict.get, full_key(model, key).split("."), entries)) is int
    return False


def _length(key: str, axis: Range | list[Any]) -> int:
    if isinstance(axis, list):
        return len(axis)
    if not axis.length:
        raise InputError(
            f"The range of {key} needs a number of values, LOW:HIGH:N, or else --points. "
            "To try one value that has a colon, end it with a comma."
        )
    return axis.length


def _steps(axis: Range | list[Any]) -> list[Any]:
    if isinstance(axis, list):
        return axis
    return [axis.at(k / max(axis.length - 1, 1)) for k in range(axis.length)]


def _pick(axis: Range | list[Any], share: float) -> Any:
    return axis[int(share * len(axis))] if isinstance(axis, list) else axis.at(share)


def _sobol(dimensions: int, points: int) -> list[list[float]]:
    """Always the same sequence, so that a longer sweep begins with the runs of a shorter one."""
    from scipy.stats import qmc

    powers = qmc.Sobol(dimensions, seed=0).random_base2(math.ceil(math.log2(points)))
    return powers[:points].tolist()


def _check_size(points: int, repeats: int) -> None:
    if not 1 <= points * repeats <= MAX_RUNS:
        raise InputError(
            f"This sweep has {points:,} settings and {points * repeats:,} runs; it may have from "
            f"1 to {MAX_RUNS:,} runs. Use fewer values, or sample the ranges with --points."
        )
