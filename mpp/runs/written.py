"""The list of the files that mpp derived in a folder. It replaces no others."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock

from mpp.core.errors import InputError
from mpp.io.atomic import atomic, writing
from mpp.io.raster import checksum

HIDDEN = ".mpp"
GUESSED = "guessed"
SIGNATURE_WITHIN = 1 << 17
FOREIGN = "{} was not written by mpp, or has been changed since"
LEFT = FOREIGN + ", so it is left as it was. Move it to get a new one."


class Listed(NamedTuple):
    """`source` tells what a file was made from. It has two `checksums` while being replaced."""

    checksums: list[str]
    source: Any = None


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Wait for other threads and processes. A process that is killed lets go of its locks."""
    lock = FileLock(folder / HIDDEN / f"{name}.lock")
    with writing(folder):
        lock.acquire(poll_interval=0.005)
    try:
        yield
    finally:
        lock.release()


class Written:
    """A group of files, such as the outputs of one result. To change them, use it in `with`.

    guess  is asked if there is no list, as in a folder from release 0.1.0, for the files that may
           be mpp's and a pattern near the start of each. If one is replaced, a copy is kept.
    """

    def __init__(
        self, folder: Path, group: str, guess: Callable[[], Mapping[str, bytes]] = dict
    ) -> None:
        self.folder, self._group, self._guess = folder, group, guess
        self._list = folder / HIDDEN / f"{group}.list"
        self.files = self._read()

    def __enter__(self) -> "Written":
        self._lock = locked(self.folder, self._group)
        self._lock.__enter__()
        self.files = self._read()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.__exit__(None, None, None)

    @property
    def is_listed(self) -> bool:
        return self._list.exists()

    def has(self, name: str) -> bool:
        return name in self.files and (self.folder / name).exists()

    def source(self, name: str) -> Any:
        """What the file was made from; None if it has gone, or was being replaced."""
        return self.files[name].source if self.has(name) else None

    def is_foreign(self, name: str) -> bool:
        path, listed = self.folder / name, self.files.get(name)
        return path.exists() and not (listed and _checksum(path) in listed.checksums)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        suspects = list(filter(self.is_foreign, names))
        with self if suspects and self.is_listed else nullcontext():  # Another run may be writing.
            for name in filter(self.is_foreign, suspects):
                raise InputError(
                    f"{FOREIGN.format(self.folder / name)}, and would be overwritten. "
                    "Move it, or write to another folder."
                )

    def write(self, name: str, write: Callable[[Path], Any], source: Any = None) -> None:
        """Replace a file. Wherever this is stopped, the list knows the file that is there."""
        draft, old = self.folder / HIDDEN / name, self.files.get(name, Listed([]))
        with writing(self.folder / name):
            write(draft)
            self._keep_if_guessed(name)
            new = [checksum(draft)]
            self.note(name, Listed(old.checksums + new))
            draft.replace(self.folder / name)
        self.note(name, Listed(new, source))

    def remove(self, name: str) -> None:
        """Delete a file if it is mpp's, and forget it."""
        if name in self.files:
            with writing(self.folder / name):
                if not self.is_foreign(name):
                    self._keep_if_guessed(name)
                    (self.folder / name).unlink(missing_ok=True)
            del self.files[name]
            self.save()

    def note(self, name: str, listed: Listed) -> None:
        self.files[name] = listed
        self.save()

    def save(self) -> None:
        with atomic(self._list) as draft:
            draft.write_text(json.dumps(self.files, sort_keys=True, default=msgspec.to_builtins))

    def _read(self) -> dict[str, Listed]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            listed = json.loads(self._list.read_bytes())
            return {name: Listed(*each) for name, each in listed.items() if Path(name).name == name}
        return {
            name: Listed([_checksum(self.folder / name)], GUESSED)
            for name, signature in self._guess().items()
            if _shows(self.folder / name, signature)
        }

    def _keep_if_guessed(self, name: str) -> None:
        if self.source(name) == GUESSED:
            (copies := self.folder / HIDDEN / "replaced").mkdir(exist_ok=True)
            shutil.copyfile(self.folder / name, copies / name)


def _checksum(path: Path) -> str:
    with suppress(OSError):
        return checksum(path)
    return ""


def _shows(path: Path, signature: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(signature, file.read(SIGNATURE_WITHIN), re.DOTALL))
    return False
