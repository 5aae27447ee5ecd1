"""`mpp.show`: a figure in a file or a window, or a report."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mpp.core.errors import InputError, suggest
from mpp.core.words import counted
from mpp.figures import catalogue as figures
from mpp.plot.style import FORMATS, own_style, save
from mpp.result.head import read_head
from mpp.result.result import Result
from mpp.result.result_file import find_results, load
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

    output  a .png, .svg or .pdf file for one figure, or .html for a report; by default a window
    plot    one of `figures.PLOTS`: by default the overlay of one result, or the sizes of several
    colour  the column of the table that colours an overlay
    truth   shows hits, misses and false objects instead
    at      the point (x, y) that terms and evidence explain
    """
    given = {"colour": colour, "truth": truth, "at": at}
    options = {name: value for name, value in given.items() if value is not None}
    sources = _sources(results)
    if output:
        spare(Path(output), _inputs(sources, truth))
    if output and Path(output).suffix.lower() == ".html":
        from mpp.figures.report import write_report

        if plot or options:
            raise InputError("A report takes no --plot, --colour, --truth or --at. Write a .png.")
        with own_style():
            return write_report(sources, output)
    plot = plot or ("sizes" if len(sources) > 1 and not options else "overlay")
    _check(plot, options, output and Path(output))
    if len(sources) > 1 and plot not in figures.POOLED:
        raise InputError(
            f"The plot {plot} shows one result, and {len(sources)} were given. "
            "Name one, or see them all with -o report.html."
        )
    found = [source if isinstance(source, Result) else load(source) for source in sources]
    paint, size = _painter(plot, found, options), SIZES.get(plot, (6.4, 4.8))
    with own_style():
        if not output:
            return _open_window(found[0], sources[0], paint, size, editable=plot == "overlay")
        figure = Figure(size, DPI, layout="constrained")
        paint(found[0], ax=figure.add_subplot())
        return save(figure, output, bbox_inches="tight")


def _inputs(sources: list[Result | Path], truth: str | Path | None) -> Iterator[Path]:
    for source in sources:
        if isinstance(source, Result):
            yield from source.origin.files
        else:
            yield from (source, *read_head(source)[0].image.seen_from(source.parent).files)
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


def _sources(results: Results) -> list[Result | Path]:
    given = [results] if isinstance(results, Result | str | Path) else results
    if not given:
        raise InputError("There is no result to show. Give at least one.")
    files = find_results(item for item in given if not isinstance(item, Result))
    return [*(item for item in given if isinstance(item, Result)), *files]


def _painter(plot: str, results: list[Result], options: dict[str, Any]) -> Callable[..., Any]:
    """What draws the plot, called as `paint(result, ax=)`."""
    if "truth" in options:
        from mpp.study.scoring.errors_plot import plot_errors

        return partial(plot_errors, **options)
    if len(results) == 1:
        return partial(figures.plot, kind=plot, **options)
    title = f"{counted(sum(map(len, results)))} in {len(results)} images"
    title = counted(len(results), "run") if plot == "trace" else title
    return lambda _, ax: figures.POOLED[plot](results, ax).set_title(title)


def _open_window(
    result: Result,
    source: Result | Path,
    paint: Callable[..., Any],
    size: Any,
    editable: bool,
) -> None:
    from matplotlib import pyplot

    figure = pyplot.figure("mpp", size, layout="constrained", clear=True)
    if not figure.canvas.required_interactive_framework:
        pyplot.close(figure)
        raise InputError(
            "No window can open: there is no display, or Python has neither Tk nor Qt. "
            "Write a file with -o figure.png or -o report.html."
        )
    if not (editable and isinstance(source, Path)):
        paint(result, ax=figure.add_subplot())
        pyplot.show()
        return
    from mpp.study.window import ResultWindow

    window = ResultWindow(figure, result, paint, source)
    pyplot.show(block=True)
    if commands := window.unsaved():
        logging.getLogger("mpp").warning("\n".join(["Not saved. To keep the edits:", *commands]))
