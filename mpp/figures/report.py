"""The HTML report of a batch of results."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mpp.core.words import counted, unit_label
from mpp.figures import catalogue as figures
from mpp.figures.overlay_file import image_if_any, name_of, picture_of, shapes_of
from mpp.io.atomic import atomic
from mpp.plot.report import card, page
from mpp.result.result import Result
from mpp.result.result_file import load
from mpp.result.summary import summarise

PICTURE_BYTES = 10_000_000  # For all pictures together.
SUMMARY = ("count", "count_low", "count_high", "unit", "d10", "d50", "d90", "density")
POOLED_COLUMNS = ("id", "unit", figures.DIAMETER, "orientation", "length", "width")


def write_report(results: Sequence[Result | Path], path: str | Path) -> None:
    """Write the page. Result files are loaded one at a time."""
    rows: list[dict[str, Any]] = []
    cards, tables = [], []
    for given in results:
        result = given if isinstance(given, Result) else load(given)
        name = f"{result.origin.folder}/{name_of(result)}".lstrip("/")
        picture = picture_of(result, image_if_any(result))
        facts, budget = figures.facts(result), PICTURE_BYTES // len(results)
        title = f"{name}: {counted(len(result))}"
        cards.append(card(title, picture, shapes_of(result), facts, budget))
        rows.append({"image": name} | _summary(result))
        tables.append({column: result.measurements[column] for column in POOLED_COLUMNS})
    images = f"{len(rows):,} image{'' if len(rows) == 1 else 's'}"
    title = f"{counted(sum(row['count'] for row in rows))} in {images}"
    with atomic(path) as draft:
        draft.write_text(page(title, rows, _charts(tables), cards), "utf-8")


def _summary(result: Result) -> dict[str, Any]:
    summary = summarise(result) | {"unit": unit_label(result.origin.scale.unit)}
    headings = {"density": "count per unit²", "d10": "D10", "d50": "D50", "d90": "D90"}
    return {headings.get(name, name): summary[name] for name in SUMMARY if name in summary}


def _charts(tables: figures.Tables) -> list[Figure]:
    pools = figures.diameters_by_unit(tables)
    charts = [
        _chart(f"Sizes of {counted(len(pool))}", partial(figures.size_histogram, pool, unit))
        for unit, pool in pools.items()
    ]
    return [*charts, _chart("Orientations", partial(figures.orientations, tables))] if pools else []


def _chart(title: str, draw: Callable[..., Any]) -> Figure:
    figure = Figure((5.6, 4), layout="constrained", label=title)
    draw(figure.add_subplot(title=title))
    return figure
