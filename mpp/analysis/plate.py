"""Which condition each image is of: the table of `--layout`, and wells in the names of files."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path
from unicodedata import normalize

import msgspec

from mpp.core.errors import InputError
from mpp.io.raster import warn_once
from mpp.io.tables import Table, read_csv
from mpp.io.units import NUMBER
from mpp.result.origin import Origin

WELLS = ("well", "wells", "well id", "well_id", "wellid", "well name", "metadata_well", "position")
FILES = ("file", "filename", "file name", "file_name", "image", "image name", "image_name")
VAGUE = ("sample", "name", "result", "id")  # They name images only if no other column does.
NO_CONDITIONS = re.compile(r"(replicate|rep|repeat|plate|field|site|note|comment|remark)s?|")
GRIDS = [(f"{k:0{digits}}", f"{k + 1:0{digits}}") for k in range(1, 24) for digits in (1, 2)]
WELL = re.compile(r"(?:(?<![^\W_])|(?<=well))([a-p])(?: - |[/ ]?)(\d\d?)(?!\d)", re.IGNORECASE)
OPERA_WELL = re.compile(r"(?<![^\W_])r(0[1-9]|1[0-6])c(\d\d)", re.IGNORECASE)

Keys = tuple[str, str, str, str]
"""The well, file, folder and plate that a row names, or nothing for any."""


class Plate(msgspec.Struct, frozen=True, dict=True):
    """A layout as it was read: the names of the conditions, and their values for some images."""

    name: str
    columns: list[str]
    rows: list[tuple[Keys, list[str]]]

    @cached_property
    def _index(self) -> dict[tuple[str, str, str], list[tuple[str, list[str]]]]:
        index = defaultdict(list)
        for keys, values in self.rows:
            index[keys[:3]].append((keys[3], values))
        return index

    def conditions(self, origin: Origin, stem: str) -> dict[str, str] | None:
        """None if no row is for the image. Raises InputError if rows disagree about it."""
        folders = [part.casefold() for part in Path(origin.path or "").parent.parts]
        ends = ["/".join(folders[k:]) for k in range(len(folders))]
        for files in _names(origin, stem, ends):
            keys = product(["", *wells_of(origin)], files, ["", *ends])
            if rows := [row for key in keys for row in self._index.get(key, ())]:
                break
        else:
            return None
        if len({plate for plate, _ in rows}) > 1:
            path = "/".join([*folders, origin.name.casefold()])
            named = r"(?<![^\W_])(p|plate)?[ _-]?0*{}(?![^\W_])"
            rows = [row for row in rows if re.search(named.format(re.escape(row[0])), path)] or rows
        first, *others = dict.fromkeys(tuple(values) for _, values in rows)
        if others:
            raise InputError(
                f"{self.name} gives {origin.name} both {', '.join(first)!r} and "
                f"{', '.join(others[0])!r}. Leave one row, or add a column file or folder."
            )
        return dict(zip(self.columns, first, strict=True))


def wells_of(origin: Origin) -> list[str]:
    """The wells, such as A01, that an image's title, name or folder most plainly names.

    Capitals and two digits tell a well from the marks of channels and fields, as in A01_f01_d1.
    """
    found = defaultdict(list)
    for place, text in enumerate((origin.title, origin.name, origin.folder)):
        text = OPERA_WELL.sub(lambda well: f"{chr(64 + int(well[1]))}{well[2]}", text)
        for match in WELL.finditer(text):
            if 1 <= int(match[2]) <= 24:
                found[match[1].islower(), len(match[2]) < 2, place].append(_well(*match.groups()))
    return list(dict.fromkeys(found[min(found)])) if found else []


def read_plate(path: str | Path) -> Plate:
    """A row for each well, file or folder, or else a grid with the plate's rows and columns."""
    keys = [(name,) for name in (*WELLS, *FILES, "folder", *VAGUE)]
    wanted = "well, file or folder beside those of the conditions, or 1, 2, 3 as on a plate"
    table = read_csv(path, *keys, ("row", "column"), ("row", "col"), *GRIDS, wanted=wanted)
    is_grid = any(set(pair) <= set(table.header) for pair in GRIDS)
    columns, rows = _grid(table) if is_grid else _listed(table)
    if not (columns and rows):
        raise InputError(f"{table.path.name} names no condition. Add a column such as treatment.")
    typed = zip(*(values for _, values in rows), strict=True)
    cleaned = zip(*(_spelt_alike(cells, table.path.name) for cells in typed), strict=True)
    return Plate(
        table.path.name, columns, [(k, list(v)) for (k, _), v in zip(rows, cleaned, strict=True)]
    )


def _spelt_alike(cells: Iterable[str], source: str) -> list[str]:
    """Equal numbers get one spelling. Words do not, since Aa is not aa: they get a warning."""
    firsts, cleaned = dict[object, str](), []
    for cell in (" ".join(cell.split()) for cell in cells):
        plain = normalize("NFKC", cell).casefold().replace(" ", "").rstrip(".")
        # "1,000" could be a thousand or one.
        number = re.fullmatch(NUMBER, pointed := re.sub(r",(?!\d{3}$)", ".", plain))
        first = firsts.setdefault(float(pointed) if number else plain, cell)
        if first != cell and not number:
            warn_once(Path(source), f"{first!r} and {cell!r} count as two conditions.")
        cleaned.append(first if number else cell)
    return cleaned


def _listed(table: Table) -> tuple[list[str], list[tuple[Keys, list[str]]]]:
    def first(*names: str) -> str | None:
        return next((name for name in names if name in table), None)

    well, file, folder, plate = first(*WELLS), first(*FILES), first("folder"), first("plate")
    across = first("column", "col") if "row" in table else None
    file = file or (None if well or folder or across else first(*VAGUE))
    used = {well, file, folder, across, across and "row", "result", "id"}
    names = [
        n for n in table.header if not (n.lower() in used or NO_CONDITIONS.fullmatch(n.lower()))
    ]
    rows = []
    for k, line in enumerate(table.lines):
        cell = {name: table[name][k] if name else "" for name in (well, file, folder, plate)}
        text = table["row"][k] + "/" + table[across][k] if across and not well else cell[well]
        values = [table[name.lower()][k] for name in names]
        place = [cell[name].casefold().replace("\\", "/").strip("/") for name in (file, folder)]
        if any(values) and (text.strip("/") or any(place)) and values != names:
            wells = _wells(text, f"{table.path.name}, line {line}") if text else [""]
            number = cell[plate].casefold().lstrip("0")
            rows += [((each, place[0], place[1], number), values) for each in wells]
    return names, rows


def _grid(table: Table) -> tuple[list[str], list[tuple[Keys, list[str]]]]:
    numbers = {k: name for k, name in enumerate(table.header) if name.isdecimal()}
    rows, seen = [], set()
    for line, cells in zip(table.lines, table.rows, strict=True):
        letter = "".join(cells[: min(numbers)][-1:]).upper()
        if letter in seen or not re.fullmatch("[A-P]", letter):
            raise InputError(
                f"{table.path.name}, line {line}: each row of a plate starts with a letter of its "
                "own, left of the first number. For more than one grid, write a row for each well."
            )
        seen.add(letter)
        filled = ((name, cells[k]) for k, name in numbers.items() if any(cells[k : k + 1]))
        rows += [((_well(letter, name), "", "", ""), [value]) for name, value in filled]
    return ["condition"], rows


def _wells(text: str, where: str) -> list[str]:
    """Those in "A1", "A1, B1", or the block "A1-B6"."""
    one, wells = r"([a-p]|\d\d?(?=/))[ /_-]?(\d\d?)", []
    for part in re.split(r"[,;+]", text):
        if not (match := re.fullmatch(rf"\s*{one}(?:\s*[-–:]\s*{one})?\s*", part, re.IGNORECASE)):
            raise InputError(f"{where}: {text!r} is no well. Write A1, A01 or a block, A1-B6.")
        letters, numbers = [match[1], match[3] or match[1]], [match[2], match[4] or match[2]]
        top, bottom = sorted(64 + int(a) if a.isdecimal() else ord(a.upper()) for a in letters)
        left, right = sorted(map(int, numbers))
        block = product(range(top, bottom + 1), range(left, right + 1))
        wells += [_well(chr(row), column) for row, column in block]
    return wells


def _well(letter: str, number: str | int) -> str:
    return f"{letter.upper()}{int(number):02}"


def _names(origin: Origin, stem: str, folders: list[str]) -> list[list[str]]:
    """What a row may call the image: in full, else by some words of its name, else not at all."""
    files = [Path(name.casefold()) for name in (origin.name, *origin.parts)]
    plain = [
        name for file in files for name in (file.name, file.stem, file.stem.removesuffix(".ome"))
    ]
    placed = [f"{folder}/{name}" for folder in folders for name in plain]
    words = list(re.finditer(r"[^\W_]+", name := files[0].stem))
    parts = [name[a.start() : b.end()] for k, a in enumerate(words) for b in words[k:]]
    titles = [origin.title.casefold()] if origin.title else []
    return [titles, [stem.casefold(), *placed], plain, parts, [""]]
