"""Distributions of measurements, the course of an annealing, and the parts of an energy."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from mpp.plot.marks import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from mpp.plot.style import axes, plain, say

_MOST_BINS = 60
_PETALS = 18
_MOST_DOTS = 500
_MOST_KEYS = 24
_TRACED = ("energy", "count", "temperature")
_LINES, _DASHES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION), ("-", "--", ":")


def histogram(
    values: np.ndarray,
    label: str,
    marks: Mapping[str, float],
    ax: Axes | None = None,
    weights: np.ndarray | None = None,
) -> Axes:
    """How many objects have each value, with a line at each of up to three named `marks`."""
    ax = axes(ax)
    if not len(values):
        return say(ax, "No objects")
    ax.set(xlabel=plain(label), ylabel="objects")
    low, high = values.min(), values.max()
    margin = max(0.01 * abs(high) - (high - low), 0)  # Equal values get a narrow bar of their own.
    bins = int(np.clip(np.sqrt(2 * len(values)), 9, _MOST_BINS))
    ax.hist(
        values,
        bins,
        range=(low - margin, high + margin),
        weights=weights,
        color=SKY,
        edgecolor="white",
        lw=0.5,
    )
    for (name, value), dashes in zip(marks.items(), (":", "-", "--"), strict=False):
        ax.axvline(value, ymax=0.9, color=VERMILION, linestyle=dashes, label=name)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.margins(y=0.15)
    if marks:
        ax.legend(loc="upper center", ncols=3, fontsize="small", framealpha=1, columnspacing=1)
    return ax


def rose(orientations: np.ndarray, ax: Axes | None = None) -> Axes:
    """Directions of long axes, in radians from the row axis, pointing as they do in the image.

    A petal's area, not its length, is in proportion to its count.
    """
    ax = axes(ax)
    ax.set_axis_off()
    if not len(orientations):
        return say(ax, "No elongated objects")
    width = np.pi / _PETALS
    counts = np.bincount(np.round(orientations / width).astype(int) % _PETALS, minlength=_PETALS)
    polar: Any = ax.inset_axes((0, 0.12, 1, 0.8), projection="polar")
    polar.set_theta_zero_location("S")
    petals = np.arange(2 * _PETALS) * width
    polar.bar(petals, np.sqrt(np.tile(counts, 2)), width, color=SKY, edgecolor="white", lw=0.5)
    degrees = np.arange(0, 360, 30)
    polar.set_thetagrids(degrees, [f"{90 - (90 - angle) % 180}°" for angle in degrees])
    levels = MaxNLocator(4, integer=True).tick_values(0, counts.max())[1:]
    emptiest = np.sum([np.roll(counts, shift) for shift in range(-2, 3)], axis=0).argmin()
    polar.set_rgrids(np.sqrt(levels), [f"{n:,.0f}" for n in levels], emptiest * 180 / _PETALS)
    polar.tick_params("y", labelsize="small")
    polar.set_ylim(0, 1.15 * np.sqrt(levels[-1]))
    polar.set_xlabel("orientation (rings: objects per 10°)")
    return ax


def trace(
    courses: Sequence[Mapping[str, Any]], ax: Axes | None = None, labels: Sequence[str] = ()
) -> Axes:
    """Energy, count, temperature and acceptance by step; a line for each run.

    labels  the setting of each run. If they differ, each has a colour, and kernels have none.
    """
    ax = axes(ax)
    ax.set_axis_off()
    pairs = zip(courses, labels or [""] * len(courses), strict=True)
    runs = [(course, label) for course, label in pairs if len(course.get("step", ()))]
    if not runs:
        return say(ax, "Nothing was annealed")
    courses, repeats = [course for course, _ in runs], Counter(label for _, label in runs)
    styles = dict(zip(repeats, line_styles(len(repeats)), strict=True))
    panels = [ax.inset_axes((0, 0.77 - 0.21 * k, 1, 0.18 + 0.05 * (k == 0))) for k in range(3)]
    panels.append(ax.inset_axes((0, 0, 1, 0.32)))
    for course, label in runs:
        values = [course[name] for name in _TRACED]
        if len(styles) > 1:
            rates = np.ma.masked_invalid(np.array(list(course["acceptance"].values()), float))
            values.append(rates.mean(axis=0).filled(np.nan))
        alpha = repeats[label] ** (-0.5 if len(styles) == 1 else -0.3)
        for panel, line in zip(panels, values, strict=False):
            panel.plot(course["step"], np.array(line, float), alpha=alpha, **styles[label])
    for panel, name in zip(panels, _TRACED, strict=False):
        panel.set(ylabel=name, xticklabels=[])
    panels[1].yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    if all(np.nanmin(np.array(course["temperature"], float)) > 0 for course in courses):
        panels[2].set_yscale("log")
    place: dict[str, Any] = {"frameon": False, "fontsize": "small"}
    if len(styles) == 1:
        _by_kernel(panels[3], courses, alpha)
        panels[3].set_yscale("symlog", linthresh=1e-3, linscale=0.5)
        panels[3].legend(loc="lower left", bbox_to_anchor=(1, 0), **place)
    else:
        keys = [Line2D([], [], label=plain(label), **style) for label, style in styles.items()]
        keys = keys[:: math.ceil(len(keys) / _MOST_KEYS)]
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), **place)
    share = "accepted share" + "\n(mean of the moves)" * (len(styles) > 1)
    panels[3].set(xlabel="step", ylabel=share, ylim=(0, 1.2 if len(styles) == 1 else None))
    panels[3].xaxis.set_major_formatter(EngFormatter())
    for panel in panels:
        panel.set_xlim(0, max(1, *(course["step"][-1] for course in courses)))
        panel.yaxis.set_label_coords(-0.14, 0.5)
    return ax


def line_styles(count: int) -> list[dict[str, Any]]:
    """Colours that can be told apart, with dashes once they run out, or else a ramp."""
    if count > len(_LINES) * len(_DASHES):
        return [{"color": colour} for colour in colormaps["viridis"](np.linspace(0, 0.9, count))]
    return [{"color": colour, "linestyle": dashes} for dashes in _DASHES for colour in _LINES][
        :count
    ]


def _by_kernel(ax: Axes, courses: Sequence[Mapping[str, Any]], alpha: float) -> None:
    kernels = dict.fromkeys(kernel for course in courses for kernel in course["acceptance"])
    for kernel, style in zip(kernels, line_styles(len(kernels)), strict=True):
        ax.plot([], [], label=plain(kernel), **style)
        for course in courses:
            if (rate := course["acceptance"].get(kernel)) is not None:
                ax.plot(course["step"], np.array(rate, float), alpha=alpha, **style)


def shares(terms: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Each term's value and their total: a bar at the mean, and a dot for each object."""
    ax = axes(ax)
    values = np.array(list(terms.values()))
    if not values.size:
        return say(ax, "No objects")
    values = np.vstack([values, values.sum(axis=0)])
    means, rows = values.mean(axis=1), np.arange(len(values))
    finite = np.where(np.isfinite(means), means, 0)
    ax.barh(rows, finite, 0.7, color=np.where(means < 0, SKY, VERMILION))
    if values.shape[1] > 1:
        dots = values[:, :: values.shape[1] // _MOST_DOTS + 1]
        spread = np.linspace(-0.25, 0.25, dots.shape[1])
        ax.plot(dots.ravel(), (rows[:, None] + spread).ravel(), ".", color="black", ms=2, alpha=0.5)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.axhline(rows[-1] - 0.5, color=GREY, linewidth=0.8)
    ax.set_yticks(rows, [plain(name, 44) for name in (*terms, "total")])
    ax.secondary_yaxis("right").set_yticks(rows, [f"{mean:+.3g}" for mean in means])
    ax.use_sticky_edges = False
    ax.set(xlabel="energy (below 0: in favour)", ylim=(rows[-1] + 0.5, -0.5))
    return ax
