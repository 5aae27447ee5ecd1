"""The figures of a result, by name."""

import html
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from mpp.core.errors import InputError, suggest
from mpp.core.words import number, unit_label
from mpp.figures.comparisons import cumulative, pairs
from mpp.figures.overlay_file import (
    data_url,
    image_if_any,
    overlay_of,
    picture_of,
    shapes_of,
    title_of,
)
from mpp.io.units import METRES
from mpp.plot import charts
from mpp.plot.overlay import overlay
from mpp.plot.style import plain
from mpp.result.border import WEIGHT
from mpp.result.dimensions import DIAMETER, factor, label_of
from mpp.result.result import Result
from mpp.result.summary import PERCENTILES, size_statistics

BY_TILE = ("trace", "evidence", "terms")
ELONGATED = 1.05  # Length over width. The direction of a rounder object is noise.

Tables = Sequence[dict[str, np.ndarray]]


def plot(result: Result, kind: str = "overlay", ax: Axes | None = None, **options: Any) -> Axes:
    """Draw one of `PLOTS`, and return its Axes."""
    if kind not in PLOTS:
        raise InputError(f"There is no plot {kind!r}. {suggest(kind, PLOTS)}")
    with rc_context({"image.origin": "upper"}):  # Any other would flip it under its outlines.
        ax = PLOTS[kind]([result] if kind in POOLED else result, ax=ax, **options)
    tiles = result.run.get("tiles", 1)
    part = f" (one tile of {tiles:,})" if tiles > 1 and kind in BY_TILE else ""
    ax.set_title(ax.get_title() or plain(title_of(result)) + part)
    return ax


def outlines(result: Result, ax: Axes | None = None, colour: str | None = None) -> Axes:
    """Outlines over the image, coloured by a column of the table."""
    table = result.measurements
    if colour is None:
        mixed = len(set(table["shape"])) > 1
        colour = "probability" if "probability" in table else "shape" if mixed else "score"
    colour = {"type": "shape", "diameter": DIAMETER}.get(colour, colour)
    if colour not in table:
        hint = "Detect with --confidence." if colour == "probability" else suggest(colour, table)
        raise InputError(f"The table has no column {colour!r}. {hint}")
    picture = picture_of(result, image_if_any(result))
    label = label_of(colour, result.origin.scale.unit)
    ax = overlay(picture, shapes_of(result), table[colour], label, ax)
    if colour == "probability":
        ax.collections[-1].set_clim(0, 1)
    return ax


def sizes(tables: Tables, ax: Axes | None = None) -> Axes:
    """The histogram of the diameters in some tables, with D10, D50 and D90 by number."""
    pools = diameters_by_unit(tables) or {"px": np.empty((0, 2))}
    if len(pools) > 1:
        raise InputError(
            f"Sizes in {' and in '.join(pools)} cannot be pooled. "
            "Detect again with --pixel-size where an image has none."
        )
    [(unit, pool)] = pools.items()
    return size_histogram(pool, unit, ax)


def size_histogram(pool: np.ndarray, unit: str, ax: Axes | None = None) -> Axes:
    diameters, weights = pool.T
    figures, unit = size_statistics(diameters, weights), unit_label(unit)
    marks = {f"D{p} {number(figures[f'd{p}'])} {unit}": figures[f"d{p}"] for p in PERCENTILES}
    ax = charts.histogram(diameters, f"diameter of equal area ({unit})", marks, ax, weights)
    if len(diameters) > 1:
        mean, deviation = number(figures["diameter_mean"]), number(figures["diameter_sd"])
        ax.set_xlabel(f"{ax.get_xlabel()}\nN {len(diameters):,}, mean {mean}, SD {deviation}")
    return ax


def diameters_by_unit(tables: Tables) -> dict[str, np.ndarray]:
    """Rows of a diameter and its weight, with those of every real unit in the first such unit."""
    pools: dict[str, list[np.ndarray]] = {}
    for table in filter(lambda table: len(table["id"]), tables):
        own = table["unit"][0]
        unit = next((unit for unit in pools if unit in METRES and own in METRES), own)
        diameters = table[DIAMETER] * factor(own, unit)
        weights = table.get(WEIGHT, np.ones(len(table["id"])))
        pools.setdefault(unit, []).append(np.column_stack([diameters, weights]))
    return {unit: np.concatenate(parts) for unit, parts in pools.items()}


def orientations(tables: Tables, ax: Axes | None = None) -> Axes:
    """The rose of the elongated objects in some tables."""
    angles = [
        table["orientation"][table["length"] > ELONGATED * table["width"]] for table in tables
    ]
    return charts.rose(np.concatenate(angles), ax)


def traces(results: Sequence[Result], ax: Axes | None = None) -> Axes:
    """The annealing of each result, labelled by the entries in which their models differ."""
    models = [dict(_entries(result.model, result.run.get("estimated", ()))) for result in results]
    keys = dict.fromkeys(key for model in models for key in model)
    varied = [key for key in keys if len({str(model.get(key)) for model in models}) > 1]
    settings = [[model.get(key, "auto") for key in varied] for model in models]
    order = sorted(range(len(results)), key=lambda k: [(str(type(v)), v) for v in settings[k]])
    labels = [
        ", ".join(f"{key[-1]} = {number(v)}" for key, v in zip(varied, settings[k], strict=True))
        for k in order
    ]
    return charts.trace([results[k].run.get("trace", {}) for k in order], ax, labels)


def _entries(table: dict[str, Any], estimated: Sequence[str]) -> Iterator[tuple[tuple, Any]]:
    """What was asked of a model, each entry under its path."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (((key, *path), inner) for path, inner in _entries(value, ["typical"]))
        elif key not in estimated:
            yield (key,), value


def notebook_html(result: Result) -> str:
    overlay_of(result, image_if_any(result), 640).save(file := io.BytesIO(), "png")
    source = data_url("png", file.getvalue())
    table = result.table.to_html(max_rows=6, index=False, border=0)
    return f'<img alt="{html.escape(title_of(result))}" src="{source}">{table}'


def _explained(kind: str) -> Callable[..., Axes]:
    def draw(result: Result, **options: Any) -> Axes:
        from mpp.figures import explain  # It loads the engine, which other plots do without.

        return getattr(explain, kind)(result, **options)

    return draw


POOLED: dict[str, Callable[..., Axes]] = {
    "sizes": lambda results, ax: sizes([r.measurements for r in results], ax),
    "orientations": lambda results, ax: orientations([r.measurements for r in results], ax),
    "cumulative": lambda results, ax: cumulative({"": results}, ax),
    "pairs": pairs,
    "trace": traces,
}
PLOTS: dict[str, Callable[..., Axes]] = {
    "overlay": outlines,
    **POOLED,
    "evidence": _explained("evidence"),
    "terms": _explained("terms"),
}
