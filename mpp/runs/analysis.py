"""What a folder's settings ask of each of its results."""

import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from mpp.analysis.measuring import measured, with_column
from mpp.analysis.parents import parent_ids, plane_key
from mpp.analysis.stacks import Stack, stacks_of
from mpp.core.errors import InputError
from mpp.io.paths import beside
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load
from mpp.runs.entries import Entry, fingerprint, read_entries, read_entry
from mpp.runs.settings import Settings, read_settings


class Lot(NamedTuple):
    """Results that are analysed together: those of a stack, or one alone."""

    stems: list[str]
    stack: Stack | None = None


class Analysis:
    """With the settings and the parents as they are now.

    stem  of the one result that this is for: a namesake among the parents spares listing them all
    """

    def __init__(self, folder: Path, settings: Settings | None = None, stem: str = "") -> None:
        self.folder, self._stem = folder, stem
        self.settings = settings = settings or read_settings(folder)
        self.measuring, within = (
            settings.measuring,
            settings.measuring and settings.measuring.within,
        )
        self.within = beside(folder, within) if within else None
        self.key = fingerprint(settings.measuring, settings.linking)
        self._latest: dict[str, Result] = {}

    def children(self) -> list[Path]:
        """The folders whose parents these results still are."""
        folders = (beside(self.folder, child) for child in self.settings.children)
        return [folder for folder in folders if Analysis(folder).within == self.folder.resolve()]

    def lots(self, entries: Iterable[Entry]) -> list[Lot]:
        origins = {entry.stem: entry.origin for entry in entries if entry.origin}
        stacks = stacks_of(origins, self.settings.linking) if self.settings.linking else []
        stacked = {stem for stack in stacks for stem in stack.stems}
        alone = [Lot([stem]) for stem in origins if stem not in stacked]
        return [Lot(stack.stems, stack) for stack in stacks] + alone

    def stamp(self, entries: Sequence[Entry]) -> str:
        """Changes whenever the analysis of these results might."""
        parents = (entry.origin and self.parent(entry.origin) for entry in entries)
        own = [(entry.stem, entry.checksum) for entry in entries]
        return fingerprint(self.key, own, [parent and parent.checksum for parent in parents])

    def measured(self, result: Result) -> Result:
        """The result as `mpp measure` was last told to make it; itself if it is so."""
        if self.measuring is None:
            return result
        parents = parent_ids(result, self.parents(result.origin)) if self.within else None
        return measured(result, self.measuring.choices, self.measuring.plots, parents)

    def measured_if_possible(self, result: Result) -> Result:
        """A result is saved whatever the choices. What hinders them is told at the refresh."""
        with suppress(InputError):
            return self.measured(result)
        return result

    def linked(self, lot: Lot, results: list[Result]) -> list[Result]:
        if lot.stack is None:
            return [with_column(result, "track", None) for result in results]
        from mpp.analysis.linking import linked

        return linked(lot.stack, results)

    def parent(self, origin: Origin) -> Entry | None:
        """The parents' result of the same pixels. Of several, that of the same file."""
        if self.within and self._stem:
            guess = read_entry(self.within, self._stem)
            if guess.origin and (plane_key(guess.origin), guess.origin.path) == (
                plane_key(origin),
                origin.path,
            ):
                return guess
        alike = self.parent_entries.get(plane_key(origin), [])
        return max(alike, key=lambda entry: _shared_end(entry, origin), default=None)

    def parents(self, origin: Origin) -> Result:
        assert self.within
        if not self.within.is_dir():
            raise InputError(f"The parents' folder {self.within} has gone. Run mpp measure again.")
        if (entry := self.parent(origin)) is None:
            raise InputError(
                f"{self.within.name} has no result for {origin.name}. Detect the parents in the "
                "same image; if each channel is a file, give both searches the same --channels."
            )
        if entry.stem not in self._latest:
            self._latest = {entry.stem: load(self.within / (entry.stem + SUFFIX))}
        return self._latest[entry.stem]

    @cached_property
    def parent_entries(self) -> dict[Hashable, list[Entry]]:
        found = defaultdict(list)
        for entry in read_entries(self.within).values() if self.within else ():
            if entry.origin and entry.origin.checksum:
                found[plane_key(entry.origin)].append(entry)
        return dict(found)


def _shared_end(entry: Entry, origin: Origin) -> int:
    """How many of the last names in their paths agree."""
    own, other = (Path(str(each and each.path)).parts[::-1] for each in (entry.origin, origin))
    return len(list(takewhile(bool, map(operator.eq, own, other))))
