"""What a sweep leaves: its table, its figures, and the best model."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpp.core.errors import InputError, suggest
from mpp.core.words import counted
from mpp.figures.overlay_file import image_if_any, picture_of, shapes_of
from mpp.io.atomic import prepare_folder
from mpp.io.tables import write_csv
from mpp.model.model import Model
from mpp.model.model_file import changed, model_toml
from mpp.plot import charts, sweeps
from mpp.plot.marks import Shapes
from mpp.plot.style import FORMATS, own_style, plain, save
from mpp.result.result_file import load
from mpp.runs.outputs import PNG, format_names
from mpp.runs.written import LEFT, Written
from mpp.study.sweeping.runs import RUNS
from mpp.study.sweeping.settings import Setting

MOST_SHEETS, MOST_PANELS, MOST_TRACES, MOST_SEEDS = 10, 36, 12, 10
TABLE, BEST = "sweep.csv", "best.toml"
SIGNATURES = {TABLE: rb"^image,setting,", BEST: rb"^# Setting \d+ of a sweep"}

log = logging.getLogger("mpp")


class SweepFiles:
    """They lie in `folder`, and the figures in each of the `formats`."""

    def __init__(self, folder: Path, formats: str | Iterable[str]) -> None:
        self._folder, self._formats = folder, format_names(formats, [f[1:] for f in FORMATS])
        self._written = Written(folder, ".sweep", self._guess)
        self.paths = [folder / name for name in self._written.files]

    def prepare(self, stems: Sequence[str], scored: bool) -> None:
        """Before any work."""
        figures = ["sweep", "sweep-trace", *(f"{stem}.sweep" for stem in stems[:MOST_SHEETS])]
        names = [f"{figure}.{form}" for figure in figures for form in self._formats]
        self._written.refuse_foreign([TABLE, *[BEST] * scored, *names])
        prepare_folder(self._folder)
        with self._written:
            self._written.save()

    def write(self, table: pandas.DataFrame, model: Model, tried: Sequence[Setting]) -> None:
        with self._written, own_style():
            self._write(TABLE, partial(write_csv, columns={k: table[k].tolist() for k in table}))
            if table["error"].notna().all():
                return
            if "f1" in table and (best := _best(table, tried)):
                setting, note = best
                chosen = self._with_own_weights(changed(model, setting))
                text = note + model_toml(chosen, self._folder)
                self._write(BEST, lambda path: path.write_text(text, "utf-8"))
            for name, figure in self._figures(table):
                for form in FORMATS:  # Also those of an earlier sweep, so that none is stale.
                    if form[1:] in self._formats or self._written.has(name + form):
                        self._write(name + form, partial(save, figure))

    def _with_own_weights(self, model: Model) -> Model:
        """The model with a copy of any fitted weights in the folder, as `mpp fit` leaves them."""
        if not (checksum := model.network.sha256):
            return model
        name = f"best-{checksum[:12]}.onnx"
        self._write(name, partial(shutil.copyfile, str(model.network.weights)))
        return changed(model, {"network.weights": name})

    def _guess(self) -> dict[str, bytes]:
        figures = {path.name: PNG for path in self._folder.glob("*sweep.png")}
        return SIGNATURES | figures if (self._folder / RUNS).exists() else {}

    def _write(self, name: str, write: Callable[[Path], object]) -> None:
        if self._written.is_foreign(name):
            log.warning(LEFT.format(self._folder / name))
        else:
            self._written.write(name, write)

    def _figures(self, table: pandas.DataFrame) -> Iterator[tuple[str, Figure]]:
        yield "sweep", _overview(table)
        done = table[table["error"].isna()]
        yield "sweep-trace", _traces(done[done["image"] == done["image"].iloc[0]], self._folder)
        for stem in table["image"].unique()[:MOST_SHEETS]:
            rows = table[(table["image"] == stem) & (table["seed"] == table["seed"].min())]
            if rows["error"].isna().any():
                yield f"{stem}.sweep", _sheet(rows, self._folder)


def plot_sweep(
    table: pandas.DataFrame, measure: str = "count", key: str | None = None, ax: Axes | None = None
) -> Axes:
    """A measure against one `key`, or by default as a heat map if two keys make a grid."""
    runs, keys = pooled(table), varied(table)
    for word, known in ((measure, runs.columns.difference([*keys, "seed"])), (key, keys)):
        if word and word not in known:
            raise InputError(f"This sweep has no {word!r} to plot. {suggest(word, known)}")
    if key is None and _is_grid(runs, keys):
        return sweeps.heat_map(runs, keys, measure, ax)
    key = key or keys[0]
    # Spread points differ in every key, and a line through them would only zigzag.
    scattered = len(keys) > 1 and runs[key].astype(str).nunique() == runs.index.nunique()
    return sweeps.curve(runs, key, measure, not scattered, ax)


def varied(table: pandas.DataFrame) -> list[str]:
    columns = list(table)
    return columns[columns.index("setting") + 1 : columns.index("seed")]


def pooled(table: pandas.DataFrame) -> pandas.DataFrame:
    """A row for each setting and seed, over the objects of all images.

    A row is blank if an image failed there that did not fail everywhere.
    """
    table = table[table["count"].notna().groupby(table["image"]).transform("any")]
    groups = table.groupby(["setting", "seed"])
    totals = ["count", "energy", "seconds", "true", "predicted", "matched"]
    runs = groups[[name for name in totals if name in table]].sum(
        min_count=table["image"].nunique()
    )
    if "matched" in runs:
        runs["precision"] = runs["matched"] / runs["predicted"].clip(lower=1)
        runs["recall"] = runs["matched"] / runs["true"].clip(lower=1)
        runs["f1"] = 2 * runs["matched"] / (runs["true"] + runs["predicted"]).clip(lower=1)
    return groups[varied(table)].first().join(runs).reset_index("seed")


def _is_grid(runs: pandas.DataFrame, keys: list[str]) -> bool:
    counts = runs[keys].astype(str).nunique()
    return len(keys) == 2 and counts.min() > 1 and counts.prod() == runs.index.nunique()


def _best(table: pandas.DataFrame, tried: Sequence[Setting]) -> tuple[Setting, str] | None:
    """The setting of the highest F1 and, among equals, of the best outlines; and a note on it."""
    f1 = pooled(table).groupby("setting")["f1"].mean(skipna=False).dropna()
    if f1.empty:
        log.warning(f"No setting ran on every image, so {BEST} was not written.")
        return None
    fit = table["mean_f1"].astype(float).fillna(0).groupby(table["setting"]).mean()
    best = max(f1.index, key=lambda setting: (f1[setting], fit[setting]))
    words = ", ".join(f"{key}={value}" for key, value in tried[best - 1].items())
    log.info(f"The best of {len(tried):,} settings, with F1 {f1[best]:.3f}, is {words}")
    note = f"# Setting {best} of a sweep. Its F1 on the images that chose it: {f1[best]:.3f}.\n"
    return tried[best - 1], note


def _overview(table: pandas.DataFrame) -> Figure:
    """A row of panels for each key, or one of heat maps."""
    measures = ["f1", "precision", "recall", "count"] if "f1" in table else ["count", "energy"]
    keys = varied(table)
    panels = [(m, None) for m in measures]
    if not _is_grid(pooled(table), keys):
        panels = [(measure, key) for key in keys for measure in measures]  # type: ignore[misc]
    columns = len(measures) if len(panels) > len(measures) else 2
    rows = len(panels) // columns
    figure = Figure((6.2 * columns, 4.4 * rows + 0.4), 110, layout="constrained")
    for (measure, key), ax in zip(panels, np.ravel(figure.subplots(rows, columns)), strict=True):
        plot_sweep(table, measure, key, ax)
    counts = {name: table[name].nunique() for name in ("setting", "seed", "image")}
    figure.suptitle(", ".join(counted(n, name) for name, n in counts.items()))
    return figure


def _traces(rows: pandas.DataFrame, folder: Path) -> Figure:
    """One image's annealing, for settings spread evenly over the sweep."""
    settings, keys = rows["setting"].unique(), varied(rows)
    shown = rows[rows["setting"].isin(settings[_spread(len(settings), MOST_TRACES)])]
    shown = shown.groupby("setting").head(MOST_SEEDS)
    courses = [load(folder / path).run.get("trace", {}) for path in shown["result"]]
    labels = [", ".join(f"{key} = {row[key]}" for key in keys) for _, row in shown.iterrows()]
    figure = Figure((8 + min(max(map(len, labels)), 60) / 15, 7), 150, layout="constrained")
    some = f", {shown['setting'].nunique()} of {len(settings):,} settings"
    title = plain(rows["image"].iloc[0]) + some * (len(settings) > MOST_TRACES)
    charts.trace(courses, figure.add_subplot(), labels).set_title(title)
    return figure


def _spread(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def _sheet(rows: pandas.DataFrame, folder: Path) -> Figure:
    """One image's overlays, for settings spread evenly over the sweep."""
    keys = varied(rows)
    shown = rows.iloc[_spread(len(rows), MOST_PANELS)]
    sample = load(folder / rows["result"][rows["count"].idxmax()])
    panels: list[tuple[list[str], Shapes]] = []
    for _, row in shown.iterrows():
        lines = [f"{key} = {row[key]}" for key in keys]
        if pandas.notna(row["error"]):
            panels.append(([*lines, f"#{row['setting']} failed"], np.empty(0, object)))
            continue
        score = f", F1 {row['f1']:.2f}" if "f1" in row else ""
        lines.append(f"#{row['setting']}: {counted(int(row['count']))}{score}")
        panels.append((lines, shapes_of(load(folder / row["result"]))))
    across = (
        rows[keys[-1]].astype(str).nunique() if len(keys) > 1 and len(shown) == len(rows) else 0
    )
    return sweeps.contact_sheet(picture_of(sample, image_if_any(sample), 800), panels, across)
