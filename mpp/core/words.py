"""Numbers, units and names as people read them."""

import math


def counted(count: int, thing: str = "object") -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def unit_label(unit: str) -> str:
    return {"um": "µm", "angstrom": "Å", "map": "map units"}.get(unit, unit)


def number(value: object) -> str:
    """A cell of a table, for reading: four digits, no exponent above 1, and a gap for NaN."""
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def shortened(text: object, limit: int) -> str:
    """A user's text, printable and without its middle if it is over `limit` letters."""
    words = str(text).encode(errors="replace").decode()  # File names may hold any bytes.
    return words if len(words) <= limit else f"{words[: limit // 2 - 1]}…{words[-(limit // 2) :]}"
