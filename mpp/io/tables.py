"""CSV: written for spreadsheets and scripts alike, and read as people save it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.io.atomic import atomic
from mpp.io.readers import existing_file

Columns = Mapping[str, Any]
"""Arrays or lists of equal length, by name."""

SEPARATORS = ",;\t| "
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 10_000
HEADER_WITHIN = 50


def write_csv(path: str | Path, columns: Columns) -> None:
    """Write a table. A missing number is an empty cell."""
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(header_line(columns))
        file.writelines(lines_of(columns))


def header_line(names: Iterable[str]) -> bytes:
    return f"{','.join(map(_cell, names))}\n".encode(errors="replace")


def lines_of(columns: Columns) -> Iterator[bytes]:
    """The rows of a table as CSV, some thousands at a time."""
    for part in batches(len(next(iter(columns.values()), ()))):
        formats, cells = zip(*(_cells(values[part]) for values in columns.values()), strict=True)
        line = ",".join(formats) + "\n"
        yield "".join(map(line.__mod__, zip(*cells, strict=True))).encode(errors="replace")


def batches(rows: int) -> Iterator[slice]:
    """Slices that take the rows of a table some thousands at a time."""
    return (slice(start, start + ROWS_AT_ONCE) for start in range(0, rows, ROWS_AT_ONCE))


def as_text(text: str) -> str:
    """`text` in a form that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def _cells(values: Any) -> tuple[str, list[Any]]:
    """A format for a column, and what to fill in."""
    if isinstance(values, np.ndarray):
        kind, values = values.dtype.kind, values.tolist()
        if kind in "biu" or (kind == "f" and not math.isnan(sum(values))):
            return "%.10g" if kind == "f" else "%s", values
    if values.count(values[0]) == len(values):
        return "%s", [_cell(values[0])] * len(values)
    return "%s", list(map(_cell, values))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        text = as_text(value)
        return '"{}"'.format(text.replace('"', '""')) if re.search('[,"\r\n]', text) else text
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Table:
    """A user's table: the text of each column, under its name in lower case.

    `header` has the names as they were typed, and `rows` the cells under them.
    """

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str
    header: list[str]
    rows: list[list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> list[str]:
        return self.columns[name]

    def numbers(self, name: str, *, empty: float | None = None) -> np.ndarray:
        """A column as finite numbers. An empty cell is an error unless `empty` stands for it."""
        cells = self.columns[name]
        commas = [cell for cell in cells if "," in cell]
        # "1,234" alone could be a thousand or one; "1,5" beside it settles the matter.
        unclear = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
        if self._decimal_commas or not (unclear or any("." in cell for cell in cells)):
            # A point then groups thousands, or is a slip: either way it is no number.
            values = np.array([_number(cell.replace(".", "?").replace(",", ".")) for cell in cells])
        else:
            values = np.array([_number(cell) for cell in cells])
        for row in np.flatnonzero(~np.isfinite(values)):
            if cells[row] or empty is None:
                raise InputError(
                    f"{self.path.name}, line {self.lines[row]}: {name} is {cells[row]!r}. "
                    f"Write a plain number, such as 1234{',' if self._decimal_commas else '.'}5."
                )
            values[row] = empty
        return values

    @cached_property
    def _decimal_commas(self) -> bool:
        """As a European spreadsheet saves a table."""
        cells = chain(*self.columns.values())
        return self.separator == ";" and any(re.fullmatch(r"[-+−]?\d*,\d+", c) for c in cells)


def read_csv(path: str | Path, *required: Sequence[str], wanted: str = "") -> Table:
    """Read the table whose header has all the names of one of the `required` sets.

    That header settles the separator, and whatever stands above it is a title. Letter case,
    spaces around cells and empty rows do not matter. `wanted` puts the sets in words.
    """
    path = existing_file(path)
    try:
        text = re.sub(r"(?m)^# ", "", path.read_text(encoding="utf-8-sig"))  # As NumPy heads it.
        for separator in SEPARATORS:
            rows = _filled_rows(text, separator)
            for _, (_, cells) in zip(range(HEADER_WITHIN), rows, strict=False):
                if any(set(names) <= set(map(str.lower, cells)) for names in required):
                    return _table(path, cells, list(rows), separator)
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(
            f"{path.name} cannot be read ({error}). Save it as CSV in UTF-8."
        ) from error
    wanted = wanted or " or ".join(",".join(names) for names in required)
    raise InputError(
        f"{path.name} has no header with the columns {wanted}. Add one above the rows."
    )


def _filled_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _table(
    path: Path, typed: list[str], rows: list[tuple[int, list[str]]], separator: str
) -> Table:
    header = [name.lower() for name in typed]
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path.name} has two columns named {twice[0]!r}. Rename or remove one.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path.name}, line {line}: there are more cells than column names. "
                "Write numbers with a decimal point, and put text with separators in quotes."
            )
    columns = {
        name: [cells[k] if k < len(cells) else "" for _, cells in rows]
        for k, name in enumerate(header)
    }
    return Table(
        path, columns, [line for line, _ in rows], separator, typed, [cells for _, cells in rows]
    )


def _number(cell: str) -> float:
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return math.nan
