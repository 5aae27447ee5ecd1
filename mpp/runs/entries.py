"""What a folder holds under each stem, read from the heads of its files."""

import hashlib
import json
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mpp.core.errors import InputError
from mpp.result.head import Head, read_head
from mpp.result.origin import Origin
from mpp.result.result_file import SUFFIX
from mpp.runs.naming import Plane

FAILURE = ".mpp-failure.json"


class Failure(msgspec.Struct):
    """STEM.mpp-failure.json. The `image` is relative to it."""

    image: str
    plane: int
    planes: int
    error: str


class Entry(NamedTuple):
    """A result, a failure, or both if the image of an edited result has since broken.

    checksum  of the result file; empty if there is none
    head      None if there is no result file, or one that cannot be read
    plane     where the image is looked for; None for a simulation or an array
    folder    the name of the image's folder, with as many above it as tell it from the others
    """

    stem: str
    checksum: str = ""
    head: Head | None = None
    origin: Origin | None = None
    plane: Plane | None = None
    folder: str = ""
    error: str = ""

    @property
    def edits(self) -> int:
        return len(self.head.pool.edits) if self.head and self.head.pool else 0

    @property
    def is_unreadable(self) -> bool:
        return bool(self.checksum) and self.head is None

    @property
    def settings(self) -> str:
        """A code that is the same for results of the same model, channel and projection."""
        if not (self.head and self.head.run.request):
            return ""
        code = fingerprint(self.head.run.request, self.head.image.channel, self.head.image.project)
        return f"s{code[:7]}"  # A spreadsheet would take 1234e56 for a number.


def fingerprint(*facts: Any) -> str:
    text = json.dumps(msgspec.to_builtins(facts), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_entries(folder: Path) -> dict[str, Entry]:
    """All entries, in the order of their images' paths, and those with no result last."""
    stems = {
        path.name.removesuffix(suffix)
        for suffix in (SUFFIX, FAILURE)
        for path in folder.glob(f"[!.]*{suffix}")
    }
    entries = sorted((read_entry(folder, stem) for stem in stems), key=_order)
    names = _folder_names(entries)
    return {
        entry.stem: entry._replace(folder=names[entry.folder, _parent(entry)]) for entry in entries
    }


def read_entry(folder: Path, stem: str) -> Entry:
    entry, result, failure = Entry(stem), folder / (stem + SUFFIX), folder / (stem + FAILURE)
    try:
        failed = msgspec.convert(json.loads(failure.read_bytes()), Failure)
        path = (folder / failed.image).parent.resolve() / Path(failed.image).name
        plane = Plane(path, failed.plane, failed.planes)
        entry = entry._replace(plane=plane, folder=path.parent.name, error=failed.error)
    except FileNotFoundError:
        pass
    except (OSError, ValueError):
        entry = entry._replace(error=f"{failure.name} cannot be read. Delete it.")
    try:
        head, checksum = latest_head(result)
    except FileNotFoundError:
        return entry
    except InputError as error:
        return entry._replace(checksum="unreadable", error=str(error))
    origin = head.image.seen_from(folder)
    return Entry(stem, checksum, head, origin, Plane.of(origin), origin.folder, entry.error)


def latest_head(path: Path) -> tuple[Head, str]:
    """As `read_head`, but a file is read again only once it has changed."""
    state = path.stat()
    return _head(path, state.st_ino, state.st_size, state.st_ctime_ns)


@lru_cache(maxsize=4096)
def _head(path: Path, *state: int) -> tuple[Head, str]:
    return read_head(path)


def _order(entry: Entry) -> tuple[Any, ...]:
    place = (entry.plane.path.parts, entry.plane.number) if entry.plane else ((), 0)
    return entry.head is None, place, entry.head.seed if entry.head else 0, entry.stem


def _parent(entry: Entry) -> tuple[str, ...]:
    return entry.plane.path.parent.parts if entry.plane else ()


def _folder_names(entries: list[Entry]) -> dict[tuple[str, tuple[str, ...]], str]:
    """For each name and path of a folder, the shortest end of the path that no namesake has."""
    namesakes = defaultdict(set)
    for entry in entries:
        namesakes[entry.folder].add(_parent(entry))
    names = dict[tuple[str, tuple[str, ...]], str]()
    for name, paths in namesakes.items():
        depth = 1
        while len({path[-depth:] for path in paths}) < len(paths):
            depth += 1
        names |= {(name, p): name if depth == 1 else Path(*p[-depth:]).as_posix() for p in paths}
    return names
