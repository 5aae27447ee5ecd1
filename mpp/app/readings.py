"""The report's numbers, in units that a reader can compare and say aloud."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mpp.app.cards import Card
from mpp.core.words import unit_label
from mpp.figures.catalogue import Tables, diameters_by_unit
from mpp.io.units import METRES
from mpp.result.dimensions import factor

AREAS = {"nm²": 1e-18, "µm²": 1e-12, "mm²": 1e-6, "cm²": 1e-4, "m²": 1.0, "ha": 1e4, "km²": 1e6}


def readable(value: float | None, unit: str = "") -> str:
    """Three digits or all before the point, and never an exponent; nothing for what is unknown."""
    if value is None or math.isnan(value):
        return ""
    plain = isinstance(value, int) or not value
    decimals = 0 if plain else max(2 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{decimals}f} {unit}".rstrip()


class Column(NamedTuple):
    """`of` gives a card's value and its unit, which the cell names only if it is not the usual."""

    heading: str
    unit: str
    of: Callable[[Card], tuple[Any, str]]

    def cell(self, card: Card) -> tuple[str, str, float | str]:
        """The text, and the unit and the value by which it is sorted."""
        value, unit = self.of(card)
        odd = "" if unit == self.unit else unit
        return (text := readable(value, odd)), odd, value if text else ""


class Units:
    """All real lengths are given in the commonest unit. Pixels stay pixels."""

    def __init__(self, summaries: list[dict[str, Any]]) -> None:
        own = Counter(summary["unit"] for summary in summaries)
        self._summaries = summaries
        self.unit = max(own, key=lambda unit: (unit in METRES, own[unit]), default="px")
        self.label = unit_label(self.unit)

    def pooled(self, tables: Tables) -> np.ndarray:
        """Rows of a diameter and its weight, of those that can be given in the common unit."""
        pools = diameters_by_unit(tables).items()
        rows = np.vstack([np.empty((0, 2)), *(p * (factor(own, self.unit), 1) for own, p in pools)])
        return rows[np.isfinite(rows[:, 0])]

    def length(self, name: str) -> Column:
        def of(card: Card) -> tuple[float, str]:
            value, own = card.summary[name], card.summary["unit"]
            times = factor(own, self.unit)
            return (value, unit_label(own)) if math.isnan(times) else (value * times, self.label)

        return Column(name.upper(), self.label, of)

    def density(self) -> Column:
        """Per the smallest area that usually holds a tenth of an object."""
        densities = [s["density"] / factor(s["unit"], self.unit) ** 2 for s in self._summaries]
        usual = np.median([density for density in densities if density > 0] or [1])
        areas = _areas(self.unit)
        name = next((name for name, area in areas.items() if usual * area >= 0.1), [*areas][-1])

        def of(card: Card) -> tuple[float, str]:
            own = _areas(card.summary["unit"])
            per = name if name in own else [*own][-1]
            return card.summary["density"] * own[per], f"per {per}"

        return Column("Density", f"per {name}", of)


def _areas(unit: str) -> dict[str, float]:
    """Areas by name, in the square of `unit`, from the smallest."""
    if unit in METRES:
        return {name: area / METRES[unit] ** 2 for name, area in AREAS.items()}
    return {f"{unit_label(unit)}²": 1.0, f"million {unit_label(unit)}²": 1e6}
