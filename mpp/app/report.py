"""One HTML page for a batch, to send or to print. It needs no other file and no network."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import bottle
import numpy as np
from matplotlib.figure import Figure

from mpp.app.cards import Card, card_of, failed
from mpp.app.readings import Column, Units, readable
from mpp.app.stack_rows import headline, stack_rows
from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.figures import catalogue as figures
from mpp.figures.overlay_file import data_url
from mpp.result.border import WEIGHT
from mpp.result.dimensions import DIAMETER
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load, stem_of
from mpp.result.summary import size_statistics
from mpp.runs.entries import Entry
from mpp.runs.folder import Folder
from mpp.runs.tables import Tables

PAGE = Path(__file__).with_name("page")
SCRIPTS = ("outlines.js", "steering.js", "viewer.js", "report.js")
PICTURE_BYTES = 10_000_000  # For all pictures together.
POOLED_COLUMNS = ("id", "unit", DIAMETER, "orientation", "length", "width", WEIGHT)
BINS = 24


class Group(NamedTuple):
    """The images of a folder. `dots` and `bars` go from 0 to 1, on scales that all groups share."""

    name: str
    images: int
    total: int
    per_image: str
    d50: str
    dots: list[float]
    bars: list[float]


def report(sources: Sequence[Result | Path]) -> str:
    """The page for results, result files and folders. These are loaded one at a time."""
    subjects = list(_subjects(sources))
    cards = [_card(entry, source, PICTURE_BYTES // len(subjects)) for entry, source in subjects]
    sound = [card for card in cards if not card.error]
    units, total = Units([card.summary for card in sound]), sum(c.summary["count"] for c in sound)
    groups, axes = _groups(sound, units)
    script = "".join(_text(name) for name in SCRIPTS)
    stacks = [each for folder in _folders(sources) for each in stack_rows(folder)]
    return bottle.SimpleTemplate(_text("report.html")).render(
        title=headline(stacks, len(sound), total),
        stacks=stacks,
        cards=cards,
        notices=list(_notices(cards)),
        groups=groups,
        axes=axes,
        columns=_columns(sound, units),
        charts=[*_measured(sources), *_charts([card.table for card in sound])],
        example=min(sound, key=lambda card: card.standing["corrections"], default=None),
        version=version("mpp-detect"),
        counted=counted,
        style=_text("base.css") + _text("report.css"),
        script=re.sub(r"^import .*\n", "", script, flags=re.MULTILINE),
    )


def _text(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def _folders(sources: Sequence[Result | Path]) -> list[Path]:
    return [s for s in dict.fromkeys(s for s in sources if isinstance(s, Path)) if s.is_dir()]


def _subjects(sources: Sequence[Result | Path]) -> Iterator[tuple[Entry, Result | Path]]:
    seen = set[Path]()
    for source in sources:
        if isinstance(source, Path) and source.is_dir():
            folder = Folder(source)
            found = [(entry, folder.file(stem)) for stem, entry in folder.entries().items()]
        elif isinstance(source, Path) and source.is_file() and source.name.endswith(SUFFIX):
            found = [(Folder(source.parent).entry(stem_of(source)), source)]
        else:
            result = source if isinstance(source, Result) else load(source)
            origin = result.origin
            yield Entry(origin.name, origin=origin, folder=origin.folder), result
            continue
        yield from (each for each in found if each[1] not in seen)
        seen.update(path for _, path in found)


def _card(entry: Entry, source: Result | Path, budget: int) -> Card:
    if entry.error:
        return failed(entry, entry.error)
    try:
        result = source if isinstance(source, Result) else load(source)
    except InputError as error:
        return failed(entry, str(error))
    card = card_of(result, entry, budget)
    card.table = {name: card.table[name] for name in POOLED_COLUMNS if name in card.table}
    return card


def _notices(cards: list[Card]) -> Iterator[tuple[str, str, str, list[int]]]:
    """What a reader must know before the numbers: its kind, a heading, the words, and the cards."""

    def those(test: Callable[[Card], Any]) -> list[int]:
        return [k for k, card in enumerate(cards) if test(card)]

    if some := those(lambda card: card.error):
        words = (
            "They are in no total and no figure." if some[1:] else "It is in no total or figure."
        )
        yield "failed", f"{counted(len(some), 'image')} failed", words, some
    if some := those(lambda card: card.summary.get("doubtful")):
        words = "The model is unsure of so much here that the count may be far off."
        yield "doubtful", f"{counted(len(some), 'count')} in doubt", words, some
    if some := those(lambda card: card.standing.get("corrections")):
        words = "Objects were added, removed or redrawn after the search."
        yield "edited", f"{counted(len(some), 'count')} edited", words, some
    if excluded := sum(card.summary.get("excluded", 0) for card in cards):
        words = "They are drawn in grey, and are in no count or size. The method below says why."
        yield "edited", f"{excluded:,} excluded", words, []
    if len({card.request for card in cards if card.request}) > 1:
        words = "The images were not all searched with one model, so compare them with care."
        yield "doubtful", "Mixed settings", words, []
    if sizes := sorted({float(card.estimate) for card in cards if card.estimate}):
        words = f"No diameter was given. The search took {sizes[0]:g} px as typical."
        if len(sizes) > 1:
            words = (
                f"No diameter was given, so it was estimated per image, from {sizes[0]:g} to "
                f"{sizes[-1]:g} px. To compare like with like, detect with one --diameter."
            )
        yield "doubtful" if len(sizes) > 1 else "edited", "Size estimated", words, []


def _columns(cards: list[Card], units: Units) -> list[Column]:
    def plain(heading: str, value: Callable[[Card], Any]) -> Column:
        return Column(heading, "", lambda card: (value(card), ""))

    names = dict.fromkeys(name for card in cards for name in card.summary)
    columns = [plain("Unsure", lambda card: card.unsure)]
    for name in filter(re.compile("excluded|(count|percent)_(?!low$|high$).*").fullmatch, names):
        kind, _, own = name.partition("_")
        heading = {"excluded": "Excluded", "count": own, "percent": f"% {own}"}[kind]
        columns.append(plain(heading, partial(lambda name, card: card.summary.get(name), name)))
    return [*columns, units.density(), *(units.length(f"d{p}") for p in (10, 50, 90))]


def _groups(cards: list[Card], units: Units) -> tuple[list[Group], tuple[str, str]]:
    """The folders, and the ends of the scales of their counts and of their sizes."""
    members = defaultdict(list)
    for card in cards:
        members[card.folder].append(card)
    sizes = {name: units.pooled([card.table for card in own]) for name, own in members.items()}
    most = max((card.summary["count"] for card in cards), default=0) or 1
    known = np.concatenate([[], *(pool[:, 0] for pool in sizes.values())])
    largest = 1.15 * np.quantile(known, 0.995) if len(known) else 1.0
    groups = []
    for name, own in members.items():
        counts = np.array([card.summary["count"] for card in own])
        spread = f" ± {readable(counts.std(ddof=1))}" if len(own) > 1 else ""
        diameters, weights = sizes[name].T
        median = size_statistics(diameters, weights)["d50"]
        bars = np.histogram(diameters.clip(0, largest), BINS, (0, largest), weights=weights)[0]
        numbers = readable(counts.mean()) + spread, readable(median, units.label)
        shares = (counts / most).tolist(), (bars / (bars.max() or 1)).tolist()
        groups.append(Group(name or "All", len(own), int(counts.sum()), *numbers, *shares))
    return groups, (f"{most:,}", readable(largest, units.label))


def _measured(sources: Sequence[Result | Path]) -> Iterator[tuple[str, str]]:
    """A caption and a picture for each figure that `mpp measure` keeps in the folders."""
    for folder in _folders(sources):
        written = Tables(folder).written
        for name in filter(written.has, written.files):
            if named := re.fullmatch(r"(.*)\.plot\.(png|svg)", name):
                form = named[2].replace("svg", "svg+xml")
                yield f"From mpp measure: {named[1]}", data_url(form, (folder / name).read_bytes())


def _charts(tables: figures.Tables) -> Iterator[tuple[str, str]]:
    """A caption and a picture for each figure of all objects together."""
    pools = figures.diameters_by_unit(tables)
    for unit, pool in pools.items():
        caption = f"Sizes of {counted(len(pool))}, with D10, D50 and D90 by number"
        yield caption, _svg(partial(figures.size_histogram, pool, unit))
    if pools:
        yield "Directions of the elongated objects", _svg(partial(figures.orientations, tables))


def _svg(draw: Callable[..., Any]) -> str:
    figure = Figure((5.6, 3.7), layout="constrained")
    draw(ax := figure.add_subplot())
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return data_url("svg+xml", file.getvalue())
