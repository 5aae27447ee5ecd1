"""`mpp sweep`."""

import logging
from pathlib import Path
from typing import Any

import click

from mpp.core.errors import InputError

from . import options
from .reading import reading


@click.command()
@click.argument("images", metavar="[IMAGE...]", nargs=-1, type=Path)
@click.option(
    "--vary", multiple=True, required=True, metavar="KEY=VALUES",
    help="An entry of the model and its values: KEY=A,B,C or KEY=LOW:HIGH:N. Repeat for a grid.",
)  # fmt: skip
@click.option(
    "--points", type=click.IntRange(min=1), metavar="N",
    help="Spread N settings over the ranges, instead of a grid.",
)  # fmt: skip
@click.option(
    "--seeds", type=click.IntRange(min=1), default=1, metavar="N", help="Runs for each setting."
)
@click.option("--truth", type=Path, metavar="PATH", help="Score the runs, and write best.toml.")
@options.output
@click.option(
    "--format", "formats", default="png", metavar="LIST", show_default=True,
    help="Of the figures: png, svg, pdf.",
)  # fmt: skip
@options.model
@options.plugin
@reading
@options.evidence
@options.evidence_channel
@options.seed
@options.jobs
@options.scheduler
@options.quiet
def sweep(vary: tuple[str, ...], reading: dict[str, Any], **request: Any) -> None:
    """Try many settings of a model, and compare what they find.

    With no image, the model is simulated in its own window.

    Run it again to finish a sweep that was stopped, or to extend one: finished runs are kept.
    """
    from mpp.study.sweeping.sweep import sweep

    values = dict(text.partition("=")[::2] for text in vary)
    if len(values) < len(vary):
        raise InputError("An entry is varied twice. Give all its values in one --vary.")
    table = sweep(vary=values, **reading, **request)
    logging.getLogger("mpp").info(f"The table sweep.csv and its figures are in {request['output']}")
    if table["error"].notna().any():
        click.get_current_context().exit(1)
