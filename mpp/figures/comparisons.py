"""The figures of `mpp measure`, which compare groups of results."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpp.analysis.groups import Replicate, by_group, interval, mean, measures
from mpp.core.errors import InputError
from mpp.core.words import unit_label
from mpp.plot import comparisons as charts
from mpp.plot.style import axes, own_style, plain, save, say
from mpp.result.border import WEIGHT
from mpp.result.dimensions import DIAMETER, factor, label_of, power_of
from mpp.result.result import Result

SHOWN = (
    "percent_.*",
    "count_per_parent",
    "tracks",
    "volume",
    "speed",
    "count",
    "ring_ratio.*",
    "d50",
)
MOST_PANELS = 12
DPI = 150

Groups = Mapping[str, Sequence[Result]]


def write_figure(
    plot: str, images: list[Replicate], results: Callable[[], Groups], unit: str | None, path: Path
) -> None:
    """`plot` is one of those below, or else a column. Only some need the `results`."""
    with own_style():
        figure = Figure((6.4, 4.4), DPI, layout="constrained")
        if plot == "groups":
            _conditions(figure, images, unit)
        elif plot == "plate":
            _plates(figure, images, unit)
        elif plot == "pairs":
            panels = _panels(figure, len(results()), (4.4, 3.4))
            for ax, (name, own) in zip(panels, results().items(), strict=False):
                pairs(own, ax).set_title(plain(name, 40))
        elif plot == "cumulative":
            cumulative(results(), figure.add_subplot(), unit)
        else:
            column = DIAMETER if plot == "sizes" else plot
            values = {name: weighted(own, column, unit) for name, own in results().items()}
            charts.histograms(values, label_of(column, unit), figure.add_subplot())
        save(figure, path, bbox_inches="tight")


def cumulative(groups: Groups, ax: Axes | None = None, unit: str | None = None) -> Axes:
    """How many objects of at least each diameter there are in a unit of searched area."""
    unit, curves = unit or next(iter(groups.values()))[0].origin.scale.unit, {}
    for name, results in groups.items():
        area = sum(r.measured.searched.area * _factor(r, unit) ** 2 for r in results)
        diameters, weights = weighted(results, DIAMETER, unit)
        curves[name] = diameters, weights / (area or 1)
    return charts.cumulative(curves, label_of(DIAMETER, unit), f"{unit_label(unit)}²", ax)


def pairs(results: Sequence[Result], ax: Axes | None = None) -> Axes:
    """The pair correlation of the centres, within the searched areas."""
    from mpp.analysis.spatial import pair_correlation

    if (found := pair_correlation(results)) is None:
        return say(axes(ax), "No pairs of objects")
    band, label = np.array([found.low, found.high]), f"distance ({unit_label(found.unit)})"
    return charts.correlation(found.distances, found.g, band, label, axes(ax))


def weighted(
    results: Sequence[Result], column: str, unit: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The known values of a column, and their weights against the border."""
    parts = [np.empty((2, 0))]
    for result in (result for result in results if column in result.measurements):
        table, power = result.measurements, power_of(column)
        values = table[column] * (_factor(result, unit) ** power if power else 1)
        parts.append(np.array([values, table.get(WEIGHT, np.ones(len(values)))]))
    values, weights = np.hstack(parts)
    return values[np.isfinite(values)], weights[np.isfinite(values)]


def _factor(result: Result, unit: str | None) -> float:
    if math.isnan(times := factor(result.origin.scale.unit, unit)):
        raise InputError(
            f"Sizes in {result.origin.scale.unit} and in {unit} cannot be pooled. "
            "Detect again with --pixel-size where an image has none."
        )
    return times


def _shown(images: list[Replicate]) -> list[str]:
    return [name for kind in SHOWN for name in measures(images) if re.fullmatch(kind, name)]


def _conditions(figure: Figure, images: list[Replicate], unit: str | None) -> None:
    groups, names = by_group(images), _shown(images)
    size = float(np.clip(1 + 0.45 * len(groups), 3, 16)), 3.2
    for name, ax in zip(names, _panels(figure, len(names), size), strict=False):
        values = {
            k: [image.values.get(name, math.nan) for image in own] for k, own in groups.items()
        }
        intervals = np.array([interval(name, own) for own in groups.values()])[:, [0, 2, 3]]
        charts.dots(values, intervals, label_of(name, unit), ax)
    figure.supxlabel("A dot is an image. Bars: the mean and its 95 % interval.", fontsize="small")


def _plates(figure: Figure, images: list[Replicate], unit: str | None) -> None:
    """Folders are plates if they share a well."""
    name, images = _shown(images)[0], [image for image in images if image.well]
    several = len({(i.folder, i.well) for i in images}) > len({i.well for i in images})
    plates = defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    for image in images:
        plates[image.folder * several][image.well].append(image.values.get(name, math.nan))
    means = {k: {well: mean(values) for well, values in own.items()} for k, own in plates.items()}
    known = [value for own in means.values() for value in own.values() if not math.isnan(value)]
    limits = min(known, default=0), max(known, default=1)
    for (title, wells), ax in zip(
        means.items(), _panels(figure, len(means), (6, 3.8)), strict=False
    ):
        charts.plate_map(wells, label_of(name, unit), limits, ax).set_title(plain(title))


def _panels(figure: Figure, wanted: int, size: tuple[float, float]) -> list[Axes]:
    if (count := min(wanted, MOST_PANELS)) < wanted:
        figure.suptitle(f"The first {count} of {wanted}")
    rows = math.ceil(count / max(13 // size[0], 1))
    columns = math.ceil(count / rows)
    figure.set_size_inches(columns * size[0], rows * size[1])
    return [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
