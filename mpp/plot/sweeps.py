"""Figures of a sweep, from a table with a row for each setting and seed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure

from mpp.core.words import number
from mpp.plot.marks import BLUE, SKY, Shapes
from mpp.plot.overlay import overlay
from mpp.plot.picture import Picture
from mpp.plot.style import axes, colour_bar, plain

_MOST_TICKS = 12
_MOST_WRITTEN = 8  # Cells along a side that have room for their numbers.
_PANEL_INCHES = 4.0
_LINE_INCHES = 0.19


def curve(
    runs: pandas.DataFrame, key: str, measure: str, joined: bool = True, ax: Axes | None = None
) -> Axes:
    """A dot for each run; if `joined`, a line through the means and a band from least to most."""
    ax = axes(ax)
    numeric = runs[key].dtype.kind in "fiu"
    runs = runs.dropna(subset=measure) if numeric else runs
    places, names = (runs[key].to_numpy(), None) if numeric else _places(runs[key])
    spread = runs[measure].groupby(places).agg(["min", "mean", "max"])
    ax.plot(places, runs[measure], ".", color=BLUE, alpha=0.5, label="run")
    if names is not None:
        ax.plot(spread["mean"], "_", color=BLUE, markersize=24, label="mean")
        _name_ticks(ax.xaxis, names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    elif joined:
        ax.fill_between(spread.index, spread["min"], spread["max"], color=SKY, alpha=0.3, lw=0)
        ax.plot(spread["mean"], color=BLUE, label="mean")
    if (
        numeric
        and len(places)
        and places.min() > 0
        and np.median(np.unique(places)) < places.max() / 5
    ):
        ax.set_xscale("log")
    ax.set(xlabel=plain(key), ylabel=measure)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    return ax


def heat_map(
    runs: pandas.DataFrame, keys: Sequence[str], measure: str, ax: Axes | None = None
) -> Axes:
    """The mean over seeds at each pair of values, written with its standard deviation if small."""
    ax = axes(ax)
    (rows, down), (columns, across) = (_places(runs[key]) for key in keys)
    cells = runs[measure].groupby([rows, columns])
    means, deviations = cells.mean().unstack().to_numpy(), cells.std().unstack().to_numpy()
    colours = ax.imshow(means, origin="lower", aspect="auto", cmap="viridis")
    several = np.isfinite(deviations).any()
    colour_bar(ax, colours, measure + (", mean over seeds" if several else ""))
    if max(means.shape) <= _MOST_WRITTEN:
        size = min(8.5, 48 / means.shape[1])
        shades = np.ma.filled(colours.norm(means), 1)
        for (row, column), mean in np.ndenumerate(means):
            words = _cell_text(mean, deviations[row, column])
            ink = "white" if shades[row, column] < 0.6 else "black"
            ax.text(column, row, words, color=ink, ha="center", va="center", size=size)
    elif several:
        ax.set_title(
            f"standard deviation over seeds: median {np.nanmedian(deviations):.2g}", size=10
        )
    _name_ticks(ax.xaxis, across)
    _name_ticks(ax.yaxis, down)
    ax.set(xlabel=plain(keys[1]), ylabel=plain(keys[0]))
    return ax


def contact_sheet(
    picture: Picture, panels: Sequence[tuple[Sequence[str], Shapes]], across: int = 0
) -> Figure:
    """The same picture under each set of outlines, titled by some lines, `across` to a row."""
    columns = across if 2 <= across <= 8 else math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    tall = _PANEL_INCHES * np.clip(picture.aspect, 0.25, 1.5)
    cell = tall + _LINE_INCHES * (len(panels[0][0]) + 2)  # With its title and its scale bar.
    figure = Figure((columns * _PANEL_INCHES, rows * cell), 100 if columns > 3 else 150)
    for k, (lines, shapes) in enumerate(panels):
        row, column = divmod(k, columns)
        left, bottom = (column + 0.01) / columns, 1 - (row + 1 - 1.3 * _LINE_INCHES / cell) / rows
        ax = figure.add_axes((left, bottom, 0.98 / columns, tall / cell / rows))
        overlay(picture, shapes, ax=ax).set_axis_off()
        ax.set_title("\n".join(plain(line, 44) for line in lines), size=10, pad=4, y=1)
    return figure


def _cell_text(mean: float, deviation: float) -> str:
    if np.isnan(mean):
        return "failed"
    words = f"{mean:.3g}" if abs(mean) < 100 else f"{mean:.0f}"
    return words if np.isnan(deviation) else f"{words}\n± {number(float(f'{deviation:.2g}'))}"


def _places(values: pandas.Series) -> tuple[np.ndarray, list[str]]:
    """Each value's rank in order of appearance, and the name of each rank."""
    places, names = values.astype(str).factorize()
    return places, [plain(name.removesuffix(".0"), 24) for name in names]


def _name_ticks(axis: Axis, names: Sequence[str]) -> None:
    every = math.ceil(len(names) / _MOST_TICKS)
    crowded = isinstance(axis, XAxis) and max(map(len, names)) * len(names[::every]) > 48
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    axis.set_ticks(range(0, len(names), every), names[::every], **slant)
