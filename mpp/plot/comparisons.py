"""Groups side by side: images by condition, wells, distributions, and the pair correlation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from mpp.plot.charts import line_styles
from mpp.plot.marks import BLUE, GREY, SKY, VERMILION
from mpp.plot.style import axes, colour_bar, plain, say

PLATES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24))
MOST_KEYS = 18
MOST_STEPS = 2000

Weighted = Mapping[str, tuple[np.ndarray, np.ndarray]]
"""Values and their weights, for each group by its name."""


def dots(
    groups: Mapping[str, Sequence[float]], intervals: np.ndarray, label: str, ax: Axes
) -> Axes:
    """A dot for each value, and for each group a row of `intervals`: its mean, low and high."""
    for k, values in enumerate(groups.values()):
        spread = (np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5
        ax.plot(k + 0.45 * spread, values, "o", color=SKY, mec=BLUE, mew=0.5, ms=5, alpha=0.8)
    means, lows, highs = intervals.T
    places = np.arange(len(groups))
    ax.hlines(means, places - 0.3, places + 0.3, "black", zorder=3)
    ax.errorbar(
        places,
        means,
        [means - lows, highs - means],
        fmt="none",
        color="black",
        lw=1,
        capsize=4,
        zorder=3,
    )
    names = [plain(name, 24) for name in groups]
    slanted = len(names) * max(map(len, names)) > 30
    ax.set_xticks(
        places,
        names,
        rotation=45 * slanted,
        ha="right" if slanted else "center",
        rotation_mode="anchor",
    )
    ax.set(ylabel=plain(label), xlim=(-0.6, len(groups) - 0.4))
    return ax


def plate_map(
    wells: Mapping[str, float], label: str, limits: tuple[float, float], ax: Axes
) -> Axes:
    """The wells, named as A01, on the smallest usual plate that has them all."""
    places = np.array([(ord(well[0]) - ord("A"), int(well[1:]) - 1) for well in wells])
    shape = next(shape for shape in PLATES if (places < shape).all())
    grid = np.full(shape, np.nan)
    grid[*places.T] = list(wells.values())
    mesh = ax.pcolormesh(grid, vmin=limits[0], vmax=limits[1], edgecolors="white", linewidth=1)
    ax.set_xticks(np.arange(shape[1]) + 0.5, map(str, range(1, shape[1] + 1)))
    ax.set_yticks(np.arange(shape[0]) + 0.5, [chr(ord("A") + row) for row in range(shape[0])])
    ax.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=10 if shape[0] < 16 else 7)
    ax.set(ylim=(shape[0], 0), aspect=1, facecolor="#eeeeee")
    colour_bar(ax, mesh, label)
    return ax


def histograms(groups: Weighted, label: str, ax: Axes | None = None) -> Axes:
    """The share of each group's objects in each bin."""
    ax, every = axes(ax), np.concatenate([values for values, _ in groups.values()])
    if not len(every):
        return say(ax, "No objects")
    count = int(np.clip(np.sqrt(2 * len(every) / len(groups)), 9, 60))
    edges = np.histogram_bin_edges(every, count)
    if (every % 1 == 0).all():  # Bins of whole numbers hold equally many of them.
        width = np.ceil(edges[1] - edges[0])
        edges = np.arange(every.min() - 0.5, every.max() + width, width)
    for (name, (values, weights)), style in zip(
        groups.items(), line_styles(len(groups)), strict=True
    ):
        shares = np.histogram(values, edges, weights=weights)[0] / (weights.sum() or 1)
        ax.stairs(
            100 * shares, edges, label=f" {plain(name, 24)} ({len(values):,})", lw=1.5, **style
        )
    ax.set(xlabel=plain(label), ylabel="% of the group's objects")
    return _keyed(ax, len(groups))


def cumulative(groups: Weighted, label: str, per: str, ax: Axes | None = None) -> Axes:
    """The total weight of the objects of at least each size, on logarithmic axes."""
    ax = axes(ax)
    if not any(len(values) for values, _ in groups.values()):
        return say(ax, "No objects")
    for (name, (values, weights)), style in zip(
        groups.items(), line_styles(len(groups)), strict=True
    ):
        order = np.argsort(-values)
        shown = np.unique(np.geomspace(1, len(order) or 1, MOST_STEPS).round().astype(int) - 1)[
            : len(order)
        ]
        totals, key = np.cumsum(weights[order]), f" {plain(name, 24)} ({len(values):,})"
        ax.step(values[order][shown], totals[shown], where="post", label=key, **style)
    ax.set(
        xscale="log",
        yscale="log",
        xlabel=plain(label),
        ylabel=f"objects this large or more, per {per}",
    )
    ax.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.4)))
    ax.xaxis.set_major_formatter("{x:g}")
    return _keyed(ax, len(groups))


def correlation(
    distances: np.ndarray, g: np.ndarray, band: np.ndarray, label: str, ax: Axes
) -> Axes:
    ax.fill_between(distances, *band, color=GREY, alpha=0.2, lw=0, label="95 % of random patterns")
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.plot(distances, g, ".-", color=VERMILION, label="objects")
    ax.set(xlabel=plain(label), ylabel="pair correlation g", xlim=0)
    ax.set_ylim(0, 1.15 * max(g.max(initial=2), np.median(band[1]) if len(g) else 0))
    ax.legend(frameon=False, fontsize="small")
    return ax


def _keyed(ax: Axes, groups: int) -> Axes:
    if 1 < groups <= MOST_KEYS:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax
