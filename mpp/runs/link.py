"""`mpp.link`."""

from __future__ import annotations

import csv
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpp.analysis.stacks import Linking, Stack, stacks_of
from mpp.core.errors import InputError
from mpp.io.tables import as_text
from mpp.result.result import Result
from mpp.result.summary import OBJECTS, SUMMARY, TRACKS
from mpp.runs.analysis import Analysis
from mpp.runs.folder import Folder
from mpp.runs.measure import listed, opened, read_frame
from mpp.runs.tables import Tables

if TYPE_CHECKING:
    import pandas

log = logging.getLogger("mpp")


def link(
    results: str | Path | Sequence[Result],
    over: str | None = "z",
    *,
    z_step: str | float | None = None,
    frame_time: str | float | None = None,
    max_step: str | float | None = None,
) -> pandas.DataFrame:
    """The tracks of a results folder, or of a list of results, for which nothing is written.

    over        "z" or "t"; None takes a folder's links back
    z_step      between planes: 2 (pixels) or "0.5um"; by default the file's
    frame_time  30 (seconds) or "5min"; by default the file's
    max_step    how far an object may be from where it is expected: 20 (pixels) or "8um"
    """
    import pandas

    if isinstance(results, str | Path):
        stacks = link_folder(Path(results), over, z_step, frame_time, max_step)
        return read_frame(Path(results) / TRACKS) if stacks else pandas.DataFrame()
    from mpp.analysis.linking import linked
    from mpp.analysis.tracks import track_table

    named = {f"{Path(r.origin.name).stem}.p{k}": r for k, r in enumerate(results)}
    linking, tables = Linking.checked(over, z_step, frame_time, max_step), []
    for stack in _stacks({name: result.origin for name, result in named.items()}, linking):
        log.info(f"{stack.name}: {stack.describe()}")
        table = track_table(stack, linked(stack, [named[name] for name in stack.stems]))
        tables.append(pandas.DataFrame({"stack": stack.name} | table))
    return pandas.concat(tables, ignore_index=True)


def link_folder(path: Path, over: str | None, *steps: str | float | None) -> list[Stack]:
    """The folder's stacks, once they are linked."""
    (folder, entries), linking, stacks = opened(path), None, []
    if over is not None:
        linking = Linking.checked(over, *steps)
        stacks = _stacks({stem: entry.origin for stem, entry in entries.items()}, linking)
        Tables(path).written.refuse_foreign([SUMMARY, OBJECTS, TRACKS])
    Tables(path).keep(linking=linking)
    if failures := folder.refresh():
        raise InputError(f"{listed(failures)} could not be linked.")
    return stacks


def tracks_by_stack(path: Path) -> list[tuple[Stack, list[dict[str, str]]]]:
    """Each linked stack of a folder, with its rows of tracks.csv."""
    lots = Analysis(path).lots(Folder(path).entries().values())
    stacks, rows = [lot.stack for lot in lots if lot.stack], defaultdict(list)
    if not (stacks and Tables(path).written.has(TRACKS)):
        return []
    with (path / TRACKS).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows[row["stack"]].append(row)
    return [(stack, rows[as_text(stack.name)]) for stack in stacks]


def _stacks(origins: Mapping[str, Any], linking: Linking) -> list[Stack]:
    if not (stacks := stacks_of(origins, linking)):
        raise InputError("There are no two planes to link. Detect a stack, without --project.")
    for stack in stacks:
        for length in filter(None, (linking.z_step, linking.max_step)):
            stack.origin.scale.to_pixels(length)
    return stacks
