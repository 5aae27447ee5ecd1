"""A results folder while it is under review."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from mpp.app.document import Change, Document
from mpp.app.standing import standing
from mpp.app.teaching import Teaching
from mpp.core.errors import InputError
from mpp.result.result import Result
from mpp.runs.entries import Entry
from mpp.runs.folder import Folder

OPEN_DOCUMENTS = 3
CALM, CALM_EACH = 1.5, 3e-4  # Seconds without an edit, and more for each object, before a refresh.

log = logging.getLogger("mpp")


class Review:
    """Use it in `with`: leaving saves what is left, and brings the derived files up to date."""

    def __init__(self, path: Path) -> None:
        self.folder, self.finished = Folder(path), threading.Event()
        if not (entries := self.folder.entries()):
            raise InputError(f"{path} holds no result. Give the folder that mpp detect wrote.")
        self._stems = {as_text(stem): stem for stem in entries}
        self.teaching = Teaching(self.folder, self.save)
        self._documents: dict[str, Document] = {}
        self._opening = threading.Lock()
        self._refresh: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.teaching.stop()
        self.save()
        if self._refresh:
            self._refresh.cancel()
        self._derive()

    def images(self) -> list[dict[str, Any]]:
        """A row for each entry: the failed first, and then the doubtful that are not checked."""
        entries = self.folder.entries()
        self._stems = {as_text(stem): stem for stem in entries}
        rows = [_row(entry) for entry in entries.values()]
        return sorted(
            rows, key=lambda row: (not row["error"], row["checked"] or not row["doubtful"])
        )

    def document(self, name: str) -> Document:
        """Only what the folder lists is opened, so no request can name another file."""
        if (stem := self._stems.get(name)) is None:
            raise InputError("The folder has no such result.")
        with self._opening:
            document = self._documents.pop(stem, None) or Document(self.folder, stem)
            self._documents[stem] = document
            for old in list(self._documents.values())[:-OPEN_DOCUMENTS]:
                if old.is_saved:
                    del self._documents[old.stem]
        return document

    def preload(self, name: str) -> None:
        """Open a result, by default the page's first, while the browser starts."""
        with suppress(InputError):  # The page will tell.
            self.document(name or next((r["stem"] for r in self.images() if not r["error"]), ""))

    def change(self, document: Document, change: Change) -> Result:
        """The result after a change. The tables and pictures follow once the user pauses."""
        if self._refresh:
            self._refresh.cancel()
        try:
            return document.change(change)
        finally:
            pause = CALM + CALM_EACH * len(document.aids.reopened.result.ids)
            self._refresh = threading.Timer(pause, self._derive)
            self._refresh.daemon = True
            self._refresh.start()

    def save(self) -> None:
        for document in list(self._documents.values()):
            document.save()

    def _derive(self) -> None:
        try:
            self.folder.refresh()
        except InputError as error:
            if self._refresh:  # A folder that is only looked at may be read-only.
                log.warning(error)


def as_text(stem: str) -> str:
    """The page's name for a result: that of its file may hold bytes that are no text."""
    return stem.encode(errors="backslashreplace").decode()


def _row(entry: Entry) -> dict[str, Any]:
    plane, head, origin = entry.plane, entry.head, entry.origin
    name = origin.name if origin else plane.path.name if plane else entry.stem
    row: dict[str, Any] = {
        "stem": as_text(entry.stem),
        "name": name,
        "folder": entry.folder,
        "error": entry.error,
    }
    row |= {"plane": plane.number, "planes": plane.total} if plane else {}
    if not (head and origin):
        return row | {"checked": False, "doubtful": False}
    edits = head.pool.edits if head.pool else ()
    return row | {"count": head.count, "doubtful": head.run.doubtful} | standing(origin, edits)
