"""summary.csv, objects.csv and regions.csv: the rows of every result file in a folder, in one unit.

The list of written files knows where each entry's rows lie, so those that still hold are copied.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.core.errors import InputError
from mpp.core.words import counted, unit_label
from mpp.io.atomic import atomic
from mpp.io.tables import Columns, as_text, rows_of
from mpp.io.units import METRES
from mpp.result.result_file import SUFFIX, load_with_checksum
from mpp.result.summary import OBJECTS, REGIONS, SUMMARY, summarise, summarise_regions
from mpp.runs.entries import Entry, fingerprint, read_entries
from mpp.runs.written import HIDDEN, LEFT, Written

SIGNATURE = rb"\A(\xef\xbb\xbf)?(folder,file,|id,shape,x,y)"
TABLES = {SUMMARY: ["folder", "file"], OBJECTS: ["id", "shape", "x", "y"], REGIONS: []}  # If empty.
POWERS = {  # Of the unit of length.
    1: r"pixel_size|perimeter|length|width|d\d0(_volume)?|equivalent_diameter_area"
    r"|diameter_(mean|sd)|feret_diameter_m..|axis_m...r_length",
    2: r"area|searched_area",
    -2: r"density",
}


class Settings(msgspec.Struct):
    """The folder's own choices, on which every row depends."""

    unit: str | None = None


class Part(NamedTuple):
    """An entry's rows in a table: what they were made from, which columns, and their bytes."""

    key: str
    columns: int
    size: int


class Source(msgspec.Struct):
    """A table as it was written: the bytes of its header, and its parts in their order."""

    start: int
    columns: list[list[str]]
    parts: list[Part]


class Tables:
    """A folder has them from its first batch on."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._settings = folder, folder / HIDDEN / ".settings"
        self.written = Written(folder, ".tables", self._guess)

    @property
    def settings(self) -> Settings:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._settings.read_bytes(), type=Settings)
        return Settings()

    def keep(self, **settings: Any) -> None:
        """Have tables from now on, with these settings changed."""
        with self.written, atomic(self._settings) as draft:
            self.written.save()
            changed = msgspec.structs.replace(self.settings, **settings)
            draft.write_bytes(msgspec.json.encode(changed))

    def withdraw(self) -> None:
        """Before a batch replaces results: if it is killed, no table is better than a wrong one."""
        if self.written.is_listed and self.written.files:
            with self.written:
                for name in list(self.written.files):
                    self.written.remove(name)

    def refresh(self) -> list[str]:
        """The problems met in bringing the tables up to date."""
        if not (self.written.is_listed or self.written.files):
            return []
        with self.written:
            entries, settings = list(read_entries(self._folder).values()), self.settings
            units = Counter(entry.origin.scale.unit for entry in entries if entry.origin)
            if settings.unit not in units:
                settings.unit = max(units, key=units.__getitem__, default=None)
            rows = _Rows(self._folder, settings)
            problems = [self._renew(name, entries, rows) for name in TABLES]
        problems += [entry.error for entry in entries if entry.is_unreadable]
        if odd := [e.stem for e in entries if e.origin and math.isnan(rows.factor(e))]:
            problems.append(
                f"The tables are in {unit_label(str(settings.unit))}, so they have no sizes for "
                f"{counted(len(odd), 'result')}, such as {odd[0]}. Give --pixel-size where an "
                "image has none, or write to another folder."
            )
        return [*filter(None, problems), *rows.problems]

    def _guess(self) -> dict[str, bytes]:
        return dict.fromkeys(TABLES if any(self._folder.glob(f"*{SUFFIX}")) else (), SIGNATURE)

    def _renew(self, name: str, entries: list[Entry], rows: "_Rows") -> str | None:
        path, old = self._folder / name, Source(0, [], [])
        with suppress(msgspec.ValidationError):
            old = msgspec.convert(self.written.source(name), Source)
        keys = [rows.key(entry) for entry in entries]
        if old.start and keys == [part.key for part in old.parts]:
            return None
        if name == REGIONS and not any(_has_regions(entry) for entry in entries):
            self.written.remove(name)
            return None
        if self.written.is_foreign(name):
            return LEFT.format(path)
        known = {part.key: old.columns[part.columns] for part in old.parts}
        columns = [
            known[key] if key in known else list(rows.of(entry)[name])
            for key, entry in zip(keys, entries, strict=True)
        ]
        header, new = list(dict.fromkeys(chain(*columns))) or TABLES[name], Source(0, [], [])
        starts = accumulate((part.size for part in old.parts), initial=old.start)
        kept = {part.key: (at, part.size) for part, at in zip(old.parts, starts, strict=False)}
        if header != list(dict.fromkeys(chain(*old.columns))):
            kept = {}

        def write(target: Path) -> None:
            with atomic(target) as draft, draft.open("wb") as file, ExitStack() as stack:
                earlier: Any = kept and stack.enter_context(path.open("rb"))
                new.start = file.write(_encoded([list(map(as_text, header))]))
                for key, entry, own in zip(keys, entries, columns, strict=True):
                    if key in kept:
                        earlier.seek(kept[key][0])
                        text = earlier.read(kept[key][1])
                    else:
                        text = _encoded(_under(header, rows.of(entry)[name]))
                        key = rows.key(entry)
                    new.columns += [] if own in new.columns else [own]
                    new.parts.append(Part(key, new.columns.index(own), file.write(text)))

        self.written.write(name, write, new)
        return None


class _Rows:
    """Each entry's rows in every table. A result is loaded only when they are asked for."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._tables: dict[str, dict[str, Columns]] = {}
        self._loaded: dict[str, str] = {}
        self.problems: list[str] = []

    def key(self, entry: Entry) -> str:
        """Changes whenever the rows would. The file that was loaded may be newer than `entry`."""
        checksum = self._loaded.get(entry.stem, entry.checksum)
        return fingerprint(entry.stem, checksum, entry.folder, entry.error, self._settings)

    def factor(self, entry: Entry) -> float:
        """Turns the entry's lengths into the tables' unit; NaN if nothing does."""
        own, unit = entry.origin.scale.unit if entry.origin else "", str(self._settings.unit)
        return 1.0 if own == unit else METRES.get(own, math.nan) / METRES.get(unit, math.nan)

    def of(self, entry: Entry) -> dict[str, Columns]:
        if entry.stem not in self._tables:
            try:
                tables = self._measured(entry) if entry.head else _failed(entry)
            except InputError as error:
                self.problems.append(str(error))
                self._loaded[entry.stem] = "unreadable"
                tables = _failed(entry._replace(error=str(error)))
            self._tables[entry.stem] = {name: tables.get(name, {}) for name in TABLES}
        return self._tables[entry.stem]

    def _measured(self, entry: Entry) -> dict[str, Columns]:
        result, self._loaded[entry.stem] = load_with_checksum(self._folder / (entry.stem + SUFFIX))
        place = _place(entry) | {axis.lower(): k for axis, k in result.origin.position.items()}
        place |= {"title": result.origin.title} if result.origin.title else {}
        notes = {"settings": entry.settings} | ({"error": entry.error} if entry.error else {})
        tables = {
            SUMMARY: _as_columns([place | summarise(result) | notes]),
            OBJECTS: result.measurements | {k: [v] * len(result) for k, v in place.items()},
            REGIONS: _as_columns([place | row for row in summarise_regions(result)]),
        }
        if (factor := self.factor(entry)) == 1:
            return tables
        unit = None if math.isnan(factor) else self._settings.unit
        return {name: _converted(table, factor, unit) for name, table in tables.items()}


def _has_regions(entry: Entry) -> bool:
    return bool(entry.origin and entry.origin.mask and entry.origin.mask.regions)


def _place(entry: Entry) -> dict[str, Any]:
    plane = entry.plane
    name = entry.origin.name if entry.origin else plane and plane.path.name
    number = plane.number if plane else 1
    return {"folder": entry.folder, "file": name, "plane": number, "result": entry.stem}


def _failed(entry: Entry) -> dict[str, Columns]:
    return {SUMMARY: _as_columns([_place(entry) | {"error": entry.error}])}


def _converted(table: Columns, factor: float, unit: str | None) -> Columns:
    converted = {"unit": [unit] * len(table["unit"])} if table else {}
    for power, names in POWERS.items():
        for name in filter(re.compile(names).fullmatch, table):
            converted[name] = np.multiply(table[name], factor**power)
    return {**table, **converted}


def _under(header: list[str], columns: Columns) -> Iterable[Sequence[str]]:
    """The rows of a table under a header that may name more columns than it has."""
    blank = [None] * len(next(iter(columns.values()), ()))
    return rows_of({name: columns.get(name, blank) for name in header})


def _encoded(rows: Iterable[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")


def _as_columns(rows: list[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}
