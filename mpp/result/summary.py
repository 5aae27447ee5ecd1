"""Figures for a whole image, and the tables of a batch."""

import csv
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from mpp.io.tables import Columns, as_text, rows_of, write_rows
from mpp.result.result import Result

SUMMARY, OBJECTS, REGIONS = BATCH_TABLES = ("summary.csv", "objects.csv", "regions.csv")
PERCENTILES = (10, 50, 90)
STALE = "%s is not as mpp wrote it, and lacks this edit. Repeat mpp detect to write it again."

log = logging.getLogger("mpp")


def size_statistics(diameters: np.ndarray) -> dict[str, float]:
    """Mean, standard deviation, and D10, D50 and D90 by number and by the volume of spheres."""
    names = [f"d{percent}{by}" for by in ("", "_volume") for percent in PERCENTILES]
    if not len(diameters):
        return dict.fromkeys(["diameter_mean", "diameter_sd", *names], np.nan)
    by_number = np.percentile(diameters, PERCENTILES)
    by_volume = np.percentile(diameters, PERCENTILES, weights=diameters**3, method="inverted_cdf")
    return {
        "diameter_mean": float(diameters.mean()),
        "diameter_sd": float(diameters.std(ddof=1)) if len(diameters) > 1 else np.nan,
        **dict(zip(names, [*by_number.tolist(), *by_volume.tolist()], strict=True)),
    }


def summarise(result: Result) -> dict[str, Any]:
    """A result's row of summary.csv."""
    table, scale, area = result.measurements, result.origin.scale, result.measured.searched.area
    row: dict[str, Any] = {"count": len(result)}
    if interval := result.count_interval:
        row["count_low"], row["count_high"] = interval
    if not result.origin.checksum:  # A study of a simulation compares its seeds.
        row |= {"seed": result.seed, "energy": result.run.get("energy")}
    row |= {"unit": scale.unit, "pixel_size": scale.size, **_density(len(result), area)}
    if "pixels" in table:
        covered = table["pixels"] @ np.linalg.det(scale.matrices(result.layout.centres))
        row["covered_fraction"] = float(covered / area) if area else np.nan
    return row | size_statistics(table["equivalent_diameter_area"])


def summarise_regions(result: Result) -> list[dict[str, Any]]:
    """A row for each polygon of the mask, over the objects whose centre it holds."""
    regions = result.origin.regions()
    if regions is None:
        return []
    diameters = result.measurements["equivalent_diameter_area"]
    members = regions.members(result.layout.centres)
    return [
        {"region": name, "count": len(rows), "unit": result.origin.scale.unit}
        | _density(len(rows), area)
        | size_statistics(diameters[rows])
        for name, rows, area in zip(
            regions.names, members, result.measured.searched.regions, strict=True
        )
    ]


def write_batch_tables(
    folder: str | Path,
    results: Iterable[tuple[str, Result]],
    failures: Iterable[tuple[str | Path, str]] = (),
) -> None:
    """Write summary.csv, objects.csv and, if masks had polygons, regions.csv.

    results   the stem of each result's files, and the result; they may be loaded one by one
    failures  each image that gave no result, and why
    """
    parts: dict[str, list[Columns]] = {name: [] for name in BATCH_TABLES}
    for stem, result in results:
        for name, columns in _batch_rows(stem, result).items():
            parts[name].append(columns)
    for path, error in failures:
        place = {"folder": Path(path).resolve().parent.name, "file": Path(path).name}
        parts[SUMMARY].append(_as_columns([place | {"error": error}]))
    for name, tables in parts.items():
        header = list(dict.fromkeys(chain(*tables))) or ["id", "shape", "x", "y"]
        path = Path(folder, name)
        if tables or name != REGIONS:
            write_rows(path, header, chain(*(_under(header, table) for table in tables)))
        elif {"result", "region"} <= next(_old_rows(path), {}).keys():
            path.unlink()  # It describes an earlier run.


def listed_results(folder: str | Path) -> dict[str, int]:
    """The place of each result in the folder's summary, under its stem as written there."""
    return {row.get("result", ""): k for k, row in enumerate(_old_rows(Path(folder, SUMMARY)))}


def update_batch_tables(folder: str | Path, stem: str, result: Result) -> None:
    """Replace one result's rows in the batch tables of `folder`, if it has rows there."""
    order = listed_results(folder)
    if list(order) == [""]:
        log.warning(STALE, Path(folder, SUMMARY))
    if as_text(stem) not in order:
        return
    for name, columns in _batch_rows(stem, result).items():
        path = Path(folder, name)
        if not path.exists():
            continue
        with _opened(path) as file:
            old = next(csv.reader(file), [])
        if "result" not in old:
            log.warning(STALE, path)
            continue
        header = list(dict.fromkeys([*old, *columns]))
        write_rows(path, header, _spliced(path, header, columns, order, order[as_text(stem)]))


def _spliced(
    path: Path, header: list[str], columns: Columns, order: dict[str, int], place: int
) -> Iterator[Sequence[str]]:
    """The file's rows, with new ones for the result at `place` in the summary's `order`."""
    new = _under(header, columns)
    for row in _old_rows(path):
        rank = order.get(row.get("result", ""), -1)
        if rank >= place:
            yield from new
        if rank != place:
            yield [row.get(name, "") for name in header]
    yield from new


def _old_rows(path: Path) -> Iterator[dict[str, str]]:
    if path.exists():
        with _opened(path) as file:
            yield from csv.DictReader(file)


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def _batch_rows(stem: str, result: Result) -> dict[str, Columns]:
    origin = result.origin
    place = {"folder": origin.folder, "file": origin.name, "plane": origin.plane, "result": stem}
    place |= {axis.lower(): index for axis, index in origin.position.items()}
    place |= {"title": origin.title} if origin.title else {}
    tables: dict[str, Columns] = {
        SUMMARY: _as_columns([place | summarise(result)]),
        OBJECTS: result.measurements
        | {name: [value] * len(result) for name, value in place.items()},
    }
    if regions := summarise_regions(result):
        tables[REGIONS] = _as_columns([place | row for row in regions])
    return tables


def _under(header: list[str], columns: Columns) -> Iterator[tuple[str, ...]]:
    """The rows of a table under a header that may name more columns than it has."""
    blank = [None] * len(next(iter(columns.values())))
    yield from rows_of({name: columns.get(name, blank) for name in header})


def _as_columns(rows: list[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]}


def _density(count: int, area: float) -> dict[str, float]:
    return {"searched_area": area, "density": count / area if area else np.nan}
