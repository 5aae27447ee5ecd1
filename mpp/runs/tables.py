"""The files that are of all the results in a folder. Its tables are in one unit."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from mpp.core.words import counted, unit_label
from mpp.result.dimensions import factor
from mpp.result.result_file import SUFFIX
from mpp.result.summary import OBJECTS, PARENTS, REGIONS, SUMMARY, TRACKS
from mpp.runs.analysis import Analysis
from mpp.runs.entries import Entry, read_entries
from mpp.runs.pooled import Pooled
from mpp.runs.rows import FolderRows
from mpp.runs.settings import change_settings
from mpp.runs.splicing import Piece, splice
from mpp.runs.written import Written

SIGNATURE = rb"\A(\xef\xbb\xbf)?(folder,file,|id,shape,x,y)"
TABLES = {  # With their headers if they are empty.
    SUMMARY: ["folder", "file"],
    OBJECTS: ["id", "shape", "x", "y"],
    REGIONS: [],
    PARENTS: ["folder", "file", "id", "count"],
    TRACKS: ["folder", "file", "track"],
}


class Tables:
    """A folder has them from its first batch on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.written = Written(folder, ".tables", self._guess)

    def keep(self, **settings: Any) -> None:
        """Have tables from now on, with these of the folder's `Settings` changed."""
        with self.written:
            self.written.save()
            change_settings(self._folder, **settings)

    def withdraw(self) -> None:
        """Before a batch replaces results: if it is killed, no table is better than a wrong one."""
        if self.written.is_listed and self.written.files:
            with self.written:
                for name in list(self.written.files):
                    self.written.remove(name)

    def refresh(self, rows: FolderRows) -> list[str]:
        """The problems met in bringing the tables up to date."""
        if not (self.written.is_listed or self.written.files):
            return []
        with self.written:
            rows.follow(Analysis(self._folder), read_entries(self._folder))
            pooled, pieces = Pooled(self.written, rows), _pieces(rows)
            problems = [splice(self.written, n, own, TABLES[n]) for n, own in pieces.items()]
            problems += pooled.refresh()
            for name in self.written.files.keys() - pieces.keys() - pooled.names:
                if name != PARENTS or not rows.analysis.within:  # The parents may be back.
                    self.written.remove(name)
        entries = rows.entries.values()
        problems += [entry.error for entry in entries if entry.is_unreadable]
        problems += _unlike(rows)
        return [*filter(None, problems), *rows.problems]

    def _guess(self) -> dict[str, bytes]:
        names = SUMMARY, OBJECTS, REGIONS
        return dict.fromkeys(names if any(self._folder.glob(f"*{SUFFIX}")) else (), SIGNATURE)


def _pieces(rows: FolderRows) -> dict[str, list[Piece]]:
    """For each table that the folder should have."""
    analysis, entries = rows.analysis, rows.entries
    names = [SUMMARY, OBJECTS, *[REGIONS] * any(map(_has_regions, entries.values()))]
    names += [PARENTS] if analysis.within and analysis.within.is_dir() else []
    pieces = {
        name: [Piece(partial(rows.key, stem), partial(rows.of, stem, name)) for stem in entries]
        for name in names
    }
    if analysis.settings.linking:
        stacks = [lot.stack for lot in analysis.lots(entries.values()) if lot.stack]
        pieces[TRACKS] = [
            Piece(partial(rows.stack_key, s), partial(rows.of_stack, s)) for s in stacks
        ]
    return pieces


def _has_regions(entry: Entry) -> bool:
    return bool(entry.origin and entry.origin.mask and entry.origin.mask.regions)


def _unlike(rows: FolderRows) -> list[str]:
    """Warnings of results whose rows do not go with the others'."""
    entries, problems = rows.entries.values(), []
    units = {entry.stem: entry.origin.scale.unit for entry in entries if entry.origin}
    if odd := [stem for stem, unit in units.items() if math.isnan(factor(unit, rows.unit))]:
        problems.append(
            f"The tables are in {unit_label(str(rows.unit))}, so they have no sizes for "
            f"{counted(len(odd), 'result')}, such as {odd[0]}. Give --pixel-size where an "
            "image has none, or write to another folder."
        )
    choices = {repr(entry.head.choices) for entry in entries if entry.head}
    if len(choices) > 1 and not rows.analysis.measuring:
        problems.append("The results were measured with different choices. Run mpp measure again.")
    return problems
