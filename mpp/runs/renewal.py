"""The result files of a folder, brought in line with what `mpp measure` and `mpp link` ask."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.io.atomic import atomic
from mpp.result.result import Result
from mpp.result.result_file import load_with_checksum
from mpp.runs.analysis import Analysis, Lot
from mpp.runs.entries import Entry
from mpp.runs.rows import FolderRows
from mpp.runs.written import HIDDEN, locked

FAULTS_TOLD = 3


class Owner(Protocol):
    @property
    def path(self) -> Path: ...
    def file(self, stem: str) -> Path: ...
    def entries(self) -> dict[str, Entry]: ...
    def replace(
        self, stem: str, checksum: str, result: Result, looks_alike: bool
    ) -> str | None: ...
    def render(self, stem: str, *, loaded: tuple[Result, str]) -> list[str]: ...


class Renewal:
    """A result that is loaded for this gives its outputs and its `rows` before it is let go.

    A hidden file has the stamps of the lots that are done, so that no others are loaded.
    """

    def __init__(self, owner: Owner, at_hand: Mapping[str, Result]) -> None:
        self._owner, self._at_hand, self._stamps = owner, at_hand, owner.path / HIDDEN / ".analysed"
        self.analysis, self.rows = Analysis(owner.path), FolderRows(owner.path)
        self.failed: list[str] = []
        self._faults: list[str] = []
        self._problems: list[str] = []

    def run(self) -> list[str]:
        """The problems met."""
        if not (self.analysis.measuring or self.analysis.settings.linking or self._stamps.exists()):
            return []
        with locked(self._owner.path, ".analysed"):
            self.analysis, entries, known = Analysis(self._owner.path), self._owner.entries(), set()
            self.rows.follow(self.analysis, entries)
            with suppress(OSError, ValueError, TypeError):
                known = set(json.loads(self._stamps.read_bytes()))
            stamps = set()
            for lot in self.analysis.lots(entries.values()):
                own = [entries[stem] for stem in lot.stems]
                try:
                    stamp = self.analysis.stamp(own)
                    stamps.add(stamp if stamp in known else self._renew(lot, own))
                except InputError as error:
                    self._fail(lot.stems, error)
            with atomic(self._stamps) as draft:
                draft.write_text(json.dumps(sorted(stamps - {""})))
        faults = list(dict.fromkeys(self._faults))
        rest = [f"{counted(len(faults) - FAULTS_TOLD, 'other result')} failed too."]
        return faults[:FAULTS_TOLD] + rest * (len(faults) > FAULTS_TOLD) + self._problems

    def _renew(self, lot: Lot, entries: list[Entry]) -> str:
        """The lot's stamp, or nothing if it is to be tried again."""
        saved, results, failures = [], [], len(self.failed)
        for entry in entries:
            old, checksum = None, entry.checksum
            if (result := self._at_hand.get(checksum)) is None:
                old, checksum = load_with_checksum(self._owner.file(entry.stem))
                result = old
            try:
                result = self.analysis.measured(result)
            except InputError as error:
                self._fail([entry.stem], error)
            saved.append((old, checksum, result is old or (_is_plain(old) and _is_plain(result))))
            results.append(result)
        results, done, owner = self.analysis.linked(lot, results), [], self._owner
        for entry, (old, checksum, alike), result in zip(entries, saved, results, strict=True):
            now = checksum if result is old else owner.replace(entry.stem, checksum, result, alike)
            if now is None:  # Whoever changed it refreshes the folder next.
                return ""
            self._problems += owner.render(entry.stem, loaded=(result, now))
            self.rows.offer(entry.stem, result, now)
            done.append(entry._replace(checksum=now))
        if lot.stack:
            self.rows.offer_stack(lot.stack, results)
        return self.analysis.stamp(done) if len(self.failed) == failures else ""

    def _fail(self, stems: list[str], error: InputError) -> None:
        self.failed += stems
        self._faults.append(str(error))


def _is_plain(result: Result | None) -> bool:
    return result is not None and not (result.choices.filters or result.choices.classes)
