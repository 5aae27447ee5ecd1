"""`mpp.show`: a figure or a report, in a file or in the browser."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpp.core.errors import InputError, suggest
from mpp.core.words import counted
from mpp.figures import catalogue as figures
from mpp.figures.overlay_file import data_url
from mpp.io.atomic import atomic
from mpp.plot.style import FORMATS, own_style, save
from mpp.result.head import read_head
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, find_results, load
from mpp.runs.outputs import spare

Results = Result | str | Path | Sequence[Result | str | Path]

SIZES = {"overlay": (9, 7), "evidence": (9, 7), "trace": (8, 7), "terms": (10, 5)}
DPI = 150
OPTIONS = {"colour": ["overlay"], "truth": ["overlay"], "at": ["terms", "evidence"]}


def show(
    results: Results,
    output: str | Path | None = None,
    *,
    plot: str | None = None,
    colour: str | None = None,
    truth: str | Path | None = None,
    at: Sequence[float] | None = None,
) -> None:
    """Draw results, result files or folders of them.

    output  a .png, .svg or .pdf file for one figure, or .html for a report. Without it the
            browser shows the figure asked for; else the review page of a folder or a file, or
            the report of anything else.
    plot    one of `figures.PLOTS`: by default the overlay of one result, or the sizes of several
    colour  the column of the table that colours an overlay
    truth   shows hits, misses and false objects instead
    at      the point (x, y) that terms and evidence explain
    """
    given = {"colour": colour, "truth": truth, "at": at}
    options = {name: value for name, value in given.items() if value is not None}
    named = [results] if isinstance(results, Result | str | Path) else results
    subjects = [item if isinstance(item, Result) else Path(item) for item in named]
    if not (output or plot or options) and len(subjects) == 1 and _is_reviewable(subjects[0]):
        from mpp.app.routes import review

        return review(Path(str(subjects[0])))
    sources = _sources(subjects)
    if output:
        spare(Path(output), _inputs(sources, truth))
    if Path(output).suffix.lower() == ".html" if output else not (plot or options):
        from mpp.app.report import report

        if plot or options:
            raise InputError("A report takes no --plot, --colour, --truth or --at. Write a .png.")
        with own_style():
            page = report(subjects)
        return _present(page, output)
    plot = plot or ("sizes" if len(sources) > 1 and not options else "overlay")
    _check(plot, options, output and Path(output))
    if len(sources) > 1 and plot not in figures.POOLED:
        raise InputError(
            f"The plot {plot} shows one result, and {len(sources)} were given. "
            "Name one, or see them all with -o report.html."
        )
    found = [source if isinstance(source, Result) else load(source) for source in sources]
    with own_style():
        figure = Figure(SIZES.get(plot, (6.4, 4.8)), DPI, layout="constrained")
        _draw(plot, found, options, figure.add_subplot())
        if output:
            return save(figure, output, bbox_inches="tight")
        page = _figure_page(figure, plot)
    return _present(page, None)


def _is_reviewable(subject: Result | Path) -> bool:
    """Whether it is a folder, or a result under the name that a folder knows it by."""
    if isinstance(subject, Result):
        return False
    return subject.is_dir() or (subject.is_file() and subject.name.endswith(SUFFIX))


def _inputs(sources: list[Result | Path], truth: str | Path | None) -> Iterator[Path]:
    for source in sources:
        if isinstance(source, Result):
            yield from source.origin.files
        else:
            yield source
            with suppress(InputError):  # It is reported in its turn.
                yield from read_head(source)[0].image.seen_from(source.parent).files
    if truth:
        yield from (Path(truth), *Path(truth).rglob("*"))


def _check(plot: str, options: dict[str, Any], output: Any) -> None:
    if plot not in figures.PLOTS:
        raise InputError(f"There is no plot {plot!r}. {suggest(plot, figures.PLOTS)}")
    if output and output.suffix.lower() not in FORMATS:
        raise InputError(f"{output} names no format. End it in {', '.join(FORMATS)} or .html.")
    if {"colour", "truth"} <= set(options):
        raise InputError("With --truth the colours tell hits from errors. Leave out --colour.")
    for name in options:
        if plot not in OPTIONS[name]:
            raise InputError(f"--{name} goes with --plot {' or '.join(OPTIONS[name])}.")


def _sources(given: list[Result | Path]) -> list[Result | Path]:
    if not given:
        raise InputError("There is no result to show. Give at least one.")
    files = find_results(item for item in given if not isinstance(item, Result))
    return [*(item for item in given if isinstance(item, Result)), *files]


def _draw(plot: str, results: list[Result], options: dict[str, Any], ax: Axes) -> None:
    if "truth" in options:
        from mpp.study.scoring.errors_plot import plot_errors

        plot_errors(results[0], options["truth"], ax)
    elif len(results) == 1:
        figures.plot(results[0], plot, ax, **options)
    else:
        title = f"{counted(sum(map(len, results)))} in {len(results)} images"
        title = counted(len(results), "run") if plot == "trace" else title
        figures.POOLED[plot](results, ax).set_title(title)


def _present(page: str, output: str | Path | None) -> None:
    if not output:
        from mpp.app.server import show_once

        show_once(page)
    else:
        with atomic(output) as draft:
            draft.write_text(page, "utf-8", errors="replace")


def _figure_page(figure: Figure, title: str) -> str:
    figure.savefig(file := io.BytesIO(), format="png", bbox_inches="tight")
    style = "display: block; max-width: 100%; max-height: 96vh; margin: auto"
    source = data_url("png", file.getvalue())
    return (
        f'<!doctype html><title>{title}</title><img alt="{title}" style="{style}" src="{source}">'
    )
