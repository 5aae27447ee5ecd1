"""How far apart the planes of a stack are: "Z" in metres and "T" in seconds."""

import math
import re
from contextlib import suppress
from typing import Any

from mpp.core.errors import InputError
from mpp.io.units import METRES, NUMBER, unit_named

Spacing = dict[str, float]

_SECONDS = {
    1e-6: "us μs microsecond",
    1e-3: "ms msec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86400.0: "d day",
}
SECONDS = {word: seconds for seconds, words in _SECONDS.items() for word in words.split()}


def stated(depth: tuple[Any, ...] = (0, ""), time: tuple[Any, ...] = (0, "")) -> Spacing:
    """The steps that a file gives as (size, unit), if these are a length and a duration."""
    spacing = {}
    for axis, size, factor in [
        ("Z", depth[0], METRES.get(unit_named(str(depth[1])) or "", 0)),
        ("T", time[0], _seconds_in(str(time[1]))),
    ]:
        with suppress(TypeError, ValueError):  # An image opens whatever it says of its steps.
            if 0 < (step := abs(float(size)) * factor) < math.inf:
                spacing[axis] = step
    return spacing


def parse_duration(duration: str | float) -> float:
    """The seconds in "30s", "5 min" or a bare number of them."""
    match = re.fullmatch(rf"\s*({NUMBER})\s*(.*)", str(duration))
    if not (match and float(match[1]) > 0 and (found := stated(time=(match[1], match[2] or "s")))):
        raise InputError(f"{str(duration)!r} is not a duration. Write 200ms, 30s, 5min or 1.5h.")
    return found["T"]


def _seconds_in(unit: str) -> float:
    word = unit.strip().casefold()
    return SECONDS.get(word) or SECONDS.get(word.removesuffix("s"), 0)
