"""Which columns hold lengths or areas, their labels, and tables in another unit."""

import math
import re
from functools import cache

import numpy as np

from mpp.core.words import unit_label
from mpp.io.tables import Columns
from mpp.io.units import METRES

DIAMETER = "equivalent_diameter_area"
POWERS = {  # Of the unit of length.
    1: r"pixel_size|perimeter|length|width|d\d0(_volume)?|equivalent_diameter_(area|volume)"
    r"|diameter_(mean|sd)|feret_diameter_m..|axis_m...r_length|depth|distance|displacement|speed",
    2: r"area|area_mean|area_max|searched_area",
    3: r"volume",
    -2: r"density",
}


@cache
def power_of(column: str) -> int:
    return next((power for power, names in POWERS.items() if re.fullmatch(names, column)), 0)


def factor(own: str, unit: str | None) -> float:
    """Turns lengths in `own` into `unit`, if there is one; NaN if nothing does."""
    if unit in (own, None):
        return 1.0
    return METRES.get(own, math.nan) / METRES.get(str(unit), math.nan)


def converted(table: Columns, own: str, unit: str | None) -> Columns:
    """The table in `unit`. Sizes that cannot be converted are missing."""
    if (times := factor(own, unit)) == 1 or "unit" not in table:
        return table
    numbers = (name for name in table if np.asarray(table[name][:1]).dtype.kind == "f")
    sizes = {n: np.multiply(table[n], times ** power_of(n)) for n in numbers if power_of(n)}
    return {**table, **sizes, "unit": [None if math.isnan(times) else unit] * len(table["unit"])}


def label_of(column: str, unit: str | None) -> str:
    powers = {1: "{}", 2: "{}²", 3: "{}³", -2: "per {}²"}
    own = powers.get(power_of(column), "").format(unit_label(str(unit)))
    own = {"orientation": "rad", "x": "px", "y": "px", "speed": f"{own} per s or frame"}.get(
        column, own
    )
    name = "diameter" if column == DIAMETER else column
    return f"{name} ({own})" if own else name
