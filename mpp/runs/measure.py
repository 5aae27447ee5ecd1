"""`mpp.measure`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from mpp.analysis.measuring import RESERVED, choices_of, measured
from mpp.analysis.parents import parent_ids, plane_key
from mpp.analysis.plate import Plate, read_plate
from mpp.core.errors import InputError, suggest
from mpp.core.words import counted
from mpp.io.paths import relative
from mpp.result.conditions import column_named
from mpp.result.result import Result
from mpp.result.result_file import find_results
from mpp.result.summary import GROUPS, OBJECTS, PARENTS, SUMMARY
from mpp.runs.analysis import Analysis
from mpp.runs.entries import Entry
from mpp.runs.folder import Folder
from mpp.runs.rows import table_unit
from mpp.runs.settings import Measuring, Settings, change_settings, read_settings
from mpp.runs.tables import Tables

if TYPE_CHECKING:
    import pandas

PLOTS = ("sizes", "cumulative", "pairs")
FIGURES = ("png", "svg", "pdf")
NAMES_SHOWN = 5
OTHER_COLUMNS = {"images", "objects", "settings", "error", "parents", "stack", "first", "last"}
OTHER_COLUMNS |= {"planes", "volume", "depth", "duration", "distance", "displacement", "speed"}

log = logging.getLogger("mpp")


def measure(
    results: str | Path | Result,
    *,
    exclude_border: bool = False,
    keep: str | Iterable[str] = (),
    classes: Mapping[str, str] | Iterable[str] = (),
    ring: str | float | None = None,
    within: str | Path | Result | None = None,
    layout: str | Path | None = None,
    plots: str | Iterable[str] = (),
    figures: str = "png",
) -> Any:
    """For a results folder, its summary as a DataFrame; for a `Result`, a new one.

    The choices take the place of all earlier ones, so a call with none takes those back.

    keep     conditions on the table's columns, such as "area > 30um2"
    classes  a condition for each name: {"positive": "intensity_mean_PH3 > 20"}
    ring     the width of a ring to measure around each object: 3 (pixels) or "2um"
    within   the parents: another folder, or for a `Result` another of the same image
    layout   a table of the conditions of each well, file or folder
    plots    further figures: "sizes", "cumulative", "pairs", or a column for its histogram
    figures  their format: "png", "svg" or "pdf"
    """
    if not isinstance(results, Result):
        if isinstance(within, Result):
            raise InputError("The parents of a folder are a folder. Give its path as within.")
        chosen = exclude_border, keep, classes, ring
        return read_frame(
            measure_folder(Path(results), *chosen, within, layout, plots, figures) / SUMMARY
        )
    if layout or plots:
        raise InputError("layout and plots go with a results folder. One result has plot().")
    choices = choices_of(exclude_border, keep, classes, ring, results.origin.scale.unit)
    if within is None:
        return measured(results, choices)
    if not isinstance(within, Result) or plane_key(within.origin) != plane_key(results.origin):
        raise InputError("The parents of a result are another Result of the same image.")
    return measured(results, choices, parents=parent_ids(results, within))


def measure_folder(
    path: Path,
    exclude_border: bool,
    keep: str | Iterable[str],
    classes: Mapping[str, str] | Iterable[str],
    ring: str | float | None,
    within: str | Path | None,
    layout: str | Path | None,
    plots: str | Iterable[str],
    figures: str,
) -> Path:
    """The folder, once it is measured. A slip in the choices is found before any change."""
    folder, entries = opened(path)
    old, plate = read_settings(path), read_plate(layout) if layout else None
    if figures not in FIGURES:
        raise InputError(f"{figures!r} is no format for figures. {suggest(figures, FIGURES)}")
    choices = choices_of(exclude_border, keep, classes, ring, table_unit(entries, old.unit))
    wanted = [
        name.strip()
        for text in ([plots] if isinstance(plots, str) else plots)
        for name in text.split(",")
    ]
    new = Measuring(choices, _parents_of(path, Path(within)) if within else None, plate, wanted)
    Tables(path).written.refuse_foreign([SUMMARY, OBJECTS, GROUPS, *[PARENTS] * bool(within)])
    analysis = Analysis(path, Settings(measuring=new))
    _check_images(entries, analysis, plate)
    sample = min(entries.values(), key=lambda entry: entry.head.count if entry.head else 0)
    result = analysis.measured(folder.load(sample.stem))
    wanted = [_plot_named(name, result) for name in wanted]
    new = Measuring(choices, new.within, plate and _renamed(plate, result), wanted, figures)
    if dropped := _dropped(old.measuring, new):
        log.warning(f"Taken back, as they were not given again: {', '.join(dropped)}.")
    if analysis.within:
        with suppress(InputError):  # Parents that cannot be written to will not change either.
            children = read_settings(analysis.within).children
            own = relative(path.resolve(), analysis.within)
            change_settings(analysis.within, children=sorted({*children, own}))
    Tables(path).keep(measuring=new)
    if failures := folder.refresh(at_hand={sample.checksum: result}):
        raise InputError(f"{listed(failures)} could not be measured.")
    return path


def opened(path: Path) -> tuple[Folder, dict[str, Entry]]:
    """A folder, and those of its entries that have a result."""
    if not path.is_dir():
        raise InputError(f"{path} is no folder. Give the folder that mpp detect wrote.")
    find_results([path])
    entries = Folder(path).entries()
    if not (readable := {stem: entry for stem, entry in entries.items() if entry.head}):
        raise InputError(next(entry.error for entry in entries.values() if entry.is_unreadable))
    return Folder(path), readable


def _parents_of(path: Path, within: Path) -> str:
    opened(within)
    above: Path | None = within.resolve()
    while above:
        if above.resolve() == path.resolve():
            raise InputError(f"{path} cannot be within itself. Give the parents' results folder.")
        above = Analysis(above).within
    return relative(within.resolve(), path)


def _check_images(entries: dict[str, Entry], analysis: Analysis, plate: Plate | None) -> None:
    origins = {stem: entry.origin for stem, entry in entries.items() if entry.origin}
    for origin in origins.values() if analysis.within else ():
        if not analysis.parent(origin):
            analysis.parents(origin)
    searched = set(map(plane_key, origins.values()))
    if alone := [
        e.stem for k, own in analysis.parent_entries.items() if k not in searched for e in own
    ]:
        log.warning(f"{PARENTS} leaves out {listed(alone)}, which only the parents' folder has.")
    if plate and (
        lacking := {
            f"{origin.folder}/{origin.name}{origin.title and ' ' + origin.title}": None
            for stem, origin in origins.items()
            if plate.conditions(origin, stem) is None
        }
    ):
        raise InputError(
            f"{plate.name} gives no condition for {listed(list(lacking))}. Add a row for each."
        )


def _plot_named(name: str, result: Result) -> str:
    numbers = [
        column for column, values in result.whole_table.items() if values.dtype.kind in "fiu"
    ]
    try:
        return column_named(name, [*PLOTS, *numbers])
    except InputError as error:
        raise InputError(f"--plot takes {', '.join(PLOTS)} or a column, and {error}") from error


def _renamed(plate: Plate, result: Result) -> Plate:
    """A condition must not take the name of a column of the tables."""
    taken = {*RESERVED, *result.whole_table, *result.summary, *OTHER_COLUMNS}
    names = [f"layout_{name}" if {name, name.lower()} & taken else name for name in plate.columns]
    return msgspec.structs.replace(plate, columns=names)


def _dropped(old: Measuring | None, new: Measuring) -> list[str]:
    def options(given: Measuring) -> dict[str, Any]:
        choices = given.choices
        own: dict[str, Any] = {"--exclude-border": choices.exclude_border, "--ring": choices.ring}
        own |= {"--within": given.within, "--layout": given.plate, "--keep": choices.keep}
        return own | {f"--class {name}": True for name in choices.classes}

    return (
        [name for name, was in options(old).items() if was and not options(new).get(name)]
        if old
        else []
    )


def listed(names: list[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {counted(more, 'other')}" if more > 0 else "")


def read_frame(path: Path) -> pandas.DataFrame:
    import pandas

    return pandas.read_csv(path, keep_default_na=False, na_values=[""])
