"""A table that is written in parts.

The list of written files knows where each part's rows lie, so those that still hold are copied.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mpp.io.atomic import atomic
from mpp.io.tables import Columns, header_line, lines_of
from mpp.runs.written import LEFT, Written


class Piece(NamedTuple):
    """`key` changes whenever the `rows` would, and may do so as they are made."""

    key: Callable[[], str]
    rows: Callable[[], Columns]


class Part(NamedTuple):
    """A piece as it was written: what it was made from, which columns, and its bytes."""

    key: str
    columns: int
    size: int


class Source(msgspec.Struct):
    """A table as it was written: the bytes of its header, and its parts in their order."""

    start: int
    columns: list[list[str]]
    parts: list[Part]


def splice(written: Written, name: str, pieces: list[Piece], if_empty: list[str]) -> str | None:
    """The problem met in bringing a table up to date, if any."""
    path, old = written.folder / name, Source(0, [], [])
    with suppress(msgspec.ValidationError):
        old = msgspec.convert(written.source(name), Source)
    keys = [piece.key() for piece in pieces]
    if old.start and keys == [part.key for part in old.parts]:
        return None
    if written.is_foreign(name):
        return LEFT.format(path)
    known = {part.key: old.columns[part.columns] for part in old.parts}
    columns = [
        known[key] if key in known else list(piece.rows())
        for key, piece in zip(keys, pieces, strict=True)
    ]
    header, new = list(dict.fromkeys(chain(*columns))) or if_empty, Source(0, [], [])
    starts = accumulate((part.size for part in old.parts), initial=old.start)
    kept = {part.key: (at, part.size) for part, at in zip(old.parts, starts, strict=False)}
    if header != list(dict.fromkeys(chain(*old.columns))):
        kept = {}

    def write(target: Path) -> None:
        with atomic(target) as draft, draft.open("wb") as file, ExitStack() as stack:
            earlier: Any = kept and stack.enter_context(path.open("rb"))
            new.start = file.write(header_line(header))
            for key, piece, own in zip(keys, pieces, columns, strict=True):
                if key in kept:
                    earlier.seek(kept[key][0])
                    text = earlier.read(kept[key][1])
                else:
                    text, key = _under(header, piece.rows()), piece.key()
                new.columns += [] if own in new.columns else [own]
                new.parts.append(Part(key, new.columns.index(own), file.write(text)))

    written.write(name, write, new)
    return None


def _under(header: list[str], columns: Columns) -> bytes:
    """The rows of a table under a header that may name more columns than it has."""
    blank = [None] * len(next(iter(columns.values()), ()))
    return b"".join(lines_of({name: columns.get(name, blank) for name in header}))
