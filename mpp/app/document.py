"""One result while it is under review: kept in memory with its image and maps, and saved."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from mpp.app.tiles import Tiles
from mpp.core.errors import InputError
from mpp.editing.doubts import Misses
from mpp.editing.edits import pool_of
from mpp.editing.reopen import Reopened
from mpp.result.result import Result
from mpp.runs.folder import Folder

Change = Callable[[Result], Result]

SAVED_FIRST = 5000  # A result with more shapes shows a change first, and is then saved.
PAUSE = 1.0  # Seconds. Saving slows a click down, so quick ones are saved together.


class Aids(NamedTuple):
    """What lasts from edit to edit. There are `tiles` unless there is a `problem`, or no image."""

    reopened: Reopened
    misses: Misses
    tiles: Tiles | None
    problem: str


class Document:
    """If another program writes the file, changes that are not yet saved are made again on that.

    failure  why the last changes could not be saved, and so were taken back
    """

    aids: Aids

    def __init__(self, folder: Folder, stem: str) -> None:
        self.stem, self.failure = stem, ""
        self._folder, self._lock, self._saving = folder, threading.RLock(), threading.Lock()
        self._unsaved: list[Change] = []
        self._state: tuple[int, ...] | None = None
        self._shown = self._stored = self._latest()

    @property
    def result(self) -> Result:
        with self._lock:
            if not self._unsaved:
                self._shown = self._latest()
            return self._shown

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    def change(self, change: Change) -> Result:
        """The result after a change, which is saved or about to be."""
        with self._lock:
            old, self.failure = self.result, ""
            if (new := change(old)) is old:
                return old
            measured = vars(old).get("measured", old.last_measured)  # It spares reading pixels.
            self._shown = new = replace(new, last_measured=measured)
            self._unsaved.append(change)
        if len(new.ids) > SAVED_FIRST:
            threading.Timer(PAUSE, self._save_if_last, [change]).start()
        else:
            self.save()
        return self.result

    def save(self) -> None:
        with self._saving:
            with self._lock:
                base, mine, changes = self._stored, self._shown, self._unsaved.copy()
            if not changes:
                return
            try:
                saved = _Remembering(self._folder.path, self).update(
                    self.stem, lambda latest: mine if latest is base else _after(changes, latest)
                )
                with self._lock:
                    self._stored, self._unsaved = saved, self._unsaved[len(changes) :]
                    if saved is not mine:
                        self._shown = _after(self._unsaved, saved)
            except InputError as error:
                with self._lock:
                    self._unsaved, self._state, self.failure = [], None, f"Not saved. {error}"

    def _save_if_last(self, change: Change) -> None:
        if self._unsaved[-1:] == [change]:
            self.save()

    def _latest(self) -> Result:
        """What the file holds. It is read only if it has changed."""
        with self._lock:
            if (state := self._file_state()) is None or state != self._state:
                self._stored = self._with_aids(self._folder.load(self.stem))
                self._state = state
            return self._stored

    def _file_state(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            state = self._folder.file(self.stem).stat()
            return state.st_ino, state.st_size, state.st_ctime_ns
        return None

    def _with_aids(self, result: Result) -> Result:
        result = replace(result, pool=pool_of(result))
        known = self.aids.reopened.result if hasattr(self, "aids") else None
        if known is not None and _search_of(known) == _search_of(result):
            return replace(result, source=known.source)
        problem = ""
        try:
            result = replace(result, source=result.open_image())
        except InputError as error:
            problem = str(error)
        reopened = Reopened(result)
        tiles = Tiles(result.source) if result.source else None
        self.aids = Aids(reopened, Misses(reopened), tiles, problem)
        return result


@dataclass(frozen=True)
class _Remembering(Folder):
    """A folder that does not read a document's file again after each of its own writes."""

    document: Document

    def load(self, stem: str) -> Result:
        return self.document._latest()

    @contextmanager
    def lock(self) -> Iterator[None]:
        with super().lock():
            yield
            self.document._state = self.document._file_state()


def _after(changes: list[Change], result: Result) -> Result:
    return reduce(lambda result, change: change(result), changes, result)


def _search_of(result: Result) -> tuple:
    return result.origin, result.model, result.seed, result.run.get("request")
