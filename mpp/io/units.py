"""Lengths as people and files spell them."""

import math
import re

from mpp.core.errors import InputError

METRES = {
    "pm": 1e-12,
    "angstrom": 1e-10,
    "nm": 1e-9,
    "um": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "inch": 0.0254,
    "ft": 0.3048,
    "m": 1.0,
    "km": 1e3,
}
PIXELS = "px"
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_SPELLINGS = {
    "": PIXELS,
    "pixel": PIXELS,
    "a": "angstrom",
    "å": "angstrom",
    "ångström": "angstrom",
    "picometer": "pm",
    "μm": "um",  # Case folding turns the micro sign into this Greek letter.
    "μ": "um",
    "micron": "um",
    "nanometer": "nm",
    "micrometer": "um",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
    "kilometer": "km",
    "in": "inch",
    "inche": "inch",
    "feet": "ft",
    "foot": "ft",
}


def unit_named(spelling: str) -> str | None:
    """Our name for a unit of length, "px" included, or None if it is not one."""
    # ImageJ writes what is not ASCII as Java's escapes.
    spelling = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), spelling)
    word = spelling.strip().casefold().replace("metre", "meter")
    word = word.removesuffix("s") if len(word) > 3 else word
    unit = _SPELLINGS.get(word, word)
    return unit if unit in METRES or unit == PIXELS else None


def parse_length(length: str | float) -> tuple[float, str]:
    """Split "8um" into (8.0, "um"). A bare number is in pixels, "px"."""
    match = re.fullmatch(rf"\s*([-+]?{NUMBER})(.*)", str(length))
    unit = unit_named(match[2]) if match else None
    if not match or not unit or not math.isfinite(float(match[1])):
        raise InputError(
            f"{str(length)!r} is not a length. Write a number with a decimal point and "
            f"perhaps a unit, such as 24, 0.65um or 12m. Units: {', '.join(METRES)}."
        )
    return float(match[1]), unit
