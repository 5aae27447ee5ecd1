"""Edits from a user's files, and a result's files after edits."""

import math
from collections.abc import Callable
from pathlib import Path

from mpp.core.errors import InputError, suggest
from mpp.editing.places import Place
from mpp.io.masks import POLYGON_SUFFIXES
from mpp.io.tables import read_csv
from mpp.result.result import Result
from mpp.result.result_file import load, stem_of, write_result
from mpp.runs.folder import Folder

ACTIONS = ("pin", "forbid", "check")


def read_places(text: str, result: Result) -> list[Place]:
    """The places in "X,Y", in "LEFT,TOP,RIGHT,BOTTOM" or in a file of points and polygons."""
    if Path(text).suffix.lower() in POLYGON_SUFFIXES:
        import shapely

        from mpp.io.vectors import read_geometries

        _, geometries = read_geometries(text, result.origin.scale, result.origin.window)
        if not len(geometries):
            raise InputError(
                f"Nothing in {text} lies on {result.origin.name}. Check its coordinates."
            )
        return list(shapely.get_parts(geometries))
    try:
        return [tuple(float(number) for number in text.split(","))]
    except ValueError:
        raise InputError(
            f"{text!r} is no place. Write X,Y or LEFT,TOP,RIGHT,BOTTOM in pixels, or name a file "
            f"of polygons ({', '.join(sorted(POLYGON_SUFFIXES))}). A table goes with --edits."
        ) from None


def read_edits(path: str | Path) -> list[tuple[str, Place]]:
    """The rows of a table with the columns action, x and y, and x2 and y2 for boxes."""
    table = read_csv(path, ("action", "x", "y"))
    actions = [action.lower() for action in table["action"]]
    for action, line in zip(actions, table.lines, strict=True):
        if action not in ACTIONS:
            hint = suggest(action, ACTIONS)
            raise InputError(f"{table.path.name}, line {line}: {action!r} is no action. {hint}")
    corners = [table.numbers(name, empty=math.nan) for name in ("x2", "y2") if name in table]
    rows = zip(table.numbers("x"), table.numbers("y"), *corners, strict=True)
    places = [tuple(float(value) for value in row if not math.isnan(value)) for row in rows]
    for place, line in zip(places, table.lines, strict=True):
        if len(place) == 3:
            raise InputError(f"{table.path.name}, line {line}: a box needs both x2 and y2.")
    return list(zip(actions, places, strict=True))


def edit_file(path: Path, change: Callable[[Result], Result]) -> Result:
    """The result in a file after `change`, with the outputs and tables beside it up to date."""
    folder, stem = Folder(path.parent), stem_of(path)
    if path == folder.file(stem):
        result = folder.update(stem, change)
        folder.refresh()
        return result
    with folder.lock():  # Saved under a name of the user's, with no outputs beside it.
        write_result(result := change(load(path)), path)
    return result
