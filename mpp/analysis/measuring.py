"""A result under the choices of `mpp measure`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from mpp.core.errors import InputError
from mpp.io.units import parse_length
from mpp.result.border import WEIGHT
from mpp.result.choices import Choices
from mpp.result.pixels import with_probes
from mpp.result.probes import Probes
from mpp.result.result import Result

WIDEST_RING = 500  # pixels
# Tables, or the formats that they are written in, have these beside a result's own columns.
RESERVED = {"folder", "file", "plane", "result", "series", "title", "z", "t", "well", "count"}
RESERVED |= {"parent", "track", WEIGHT, "fid", "geom", "low", "high", "mean", "sd"}
RESERVED |= {"and", "or", "not", "true", "false", "name", "measurements", "classification"}
EXAMPLE = "'positive=intensity_mean > 20'"


def choices_of(
    exclude_border: bool,
    keep: str | Iterable[str],
    classes: Mapping[str, str] | Iterable[str],
    ring: str | float | None,
    unit: str | None,
) -> Choices:
    """What the user typed, checked as far as that needs no result."""
    conditions = [text.strip() for text in ([keep] if isinstance(keep, str) else keep)]
    if isinstance(classes, Mapping):
        classes = [f"{name}={condition}" for name, condition in classes.items()]
    named: dict[str, str] = {}
    for text in [classes] if isinstance(classes, str) else classes:
        if not (match := re.fullmatch(r"\s*([^\W\d_][\w +-]*?)\s*=(?!=)\s*(\S.*?)\s*", text, re.S)):
            raise InputError(f"--class {text!r} needs a name and a condition, as in {EXAMPLE}.")
        if match[1].casefold() in map(str.casefold, named):
            raise InputError(f"Two classes are named {match[1]!r}. Rename one.")
        named[match[1]] = match[2]
    if ring is not None and parse_length(ring)[0] <= 0:
        raise InputError(f"--ring {ring} has no width. Give one such as 3 (pixels) or 2um.")
    width = None if ring is None else str(ring).strip()
    return Choices(exclude_border, conditions, named, width, unit if conditions or named else None)


def measured(
    result: Result, choices: Choices, columns: Iterable[str] = (), parents: np.ndarray | None = None
) -> Result:
    """The result under `choices`, with all that they and `columns` name; itself if it is so.

    parents  the column `parent`, for every row
    """
    try:
        probes, pixels = _probes(result, choices, columns), result.measured
        if probes != pixels.probes:
            image = None if probes == Probes() else result.open_image()
            if image is None and probes != Probes():
                raise InputError("it was not found in a file, so it has no pixels to measure.")
            pixels = with_probes(pixels, image, result.whole_layout, probes)
        new = with_column(result.chosen(choices, pixels), "parent", parents)
        if choices == result.choices and new.measured is result.measured:
            return result
        _check(new)
    except InputError as error:
        name = result.origin.name
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from error
    return new


def with_column(result: Result, name: str, values: np.ndarray | None) -> Result:
    """The result with a value for every row under `name`, or with none; itself if it is so."""
    old = result.measured.columns
    if name not in old if values is None else np.array_equal(old.get(name, [-1]), values):
        return result
    columns = {k: v for k, v in (old | {name: values}).items() if v is not None}
    return result.chosen(result.choices, replace(result.measured, columns=columns))


def _probes(result: Result, choices: Choices, columns: Iterable[str]) -> Probes:
    words = " ".join([*choices.keep, *choices.classes.values(), *columns]).casefold()
    had, own = result.measured.probes.stains, result.measured.columns
    coloured = all(f"intensity_mean_{hue}" in own for hue in ("red", "green", "blue"))
    lacks_stains = had or (coloured and "intensity_mean_dab" not in own)
    stains = lacks_stains and bool(re.search(r"_(ha?ematox|eosin|dab)", words))
    if choices.ring is None:
        if re.search(r"\bring_(mean|ratio)", words):
            raise InputError("a ring needs a width. Add --ring, such as --ring 2um.")
        return Probes(stains, 0.0 if re.search(r"\bbackground", words) else None)
    ring = result.origin.scale.to_pixels(choices.ring)
    if not 1 <= round(ring, 6) <= WIDEST_RING:
        raise InputError(
            f"--ring {choices.ring} is {ring:.3g} px wide. It may be from 1 to {WIDEST_RING} px."
        )
    return Probes(stains, ring)


def _check(result: Result) -> None:
    own = result.whole_geometry | result.measured.columns
    if result.choices.exclude_border and "touches_border" not in own:
        raise InputError("a simulation has no border to touch. Use --keep, with x and y.")
    for name in result.choices.classes:
        if name.casefold() in RESERVED | {column.casefold() for column in own}:
            raise InputError(f"the name {name!r} is taken. Give the class another.")
    _ = result.kept
