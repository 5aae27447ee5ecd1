"""`mpp show`."""

import logging
from pathlib import Path
from typing import Any

import click

from . import options

PLOTS = "overlay, sizes, orientations, cumulative, pairs, trace, evidence or terms"


def _point(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        x, y = map(float, text.split(","))
    except ValueError as error:
        raise click.BadParameter("give x and y in pixels, such as 120,45.") from error
    return x, y


@click.command()
@click.argument("results", metavar="[RESULT...]", nargs=-1, type=Path)
@click.option(
    "-o", "--output", type=Path, metavar="FILE",
    help="A figure (.png, .svg, .pdf) or a report (.html). [default: the browser]",
)  # fmt: skip
@click.option("--plot", metavar="NAME", help=f"{PLOTS}. [default: overlay; sizes for several]")
@click.option(
    "--colour", "--color", metavar="COLUMN", help="Colour by score, shape or any other column."
)
@click.option("--truth", type=Path, metavar="PATH", help="Show hits, misses and false objects.")
@click.option("--at", metavar="X,Y", callback=_point, help="The place to explain with terms.")
@options.plugin
@options.quiet
def show(results: tuple[Path, ...], output: Path | None, **choices: Any) -> None:
    """Look at results: outlines, histograms, the annealing, or a report of a batch.

    A RESULT is a .mpp.json file or a folder of them, by default mpp-results. With no option,
    it opens as in mpp review.
    """
    from mpp.study.show import show

    show(results or options.RESULTS, output, **choices)
    if output:
        logging.getLogger("mpp").info(f"Wrote {output}")
