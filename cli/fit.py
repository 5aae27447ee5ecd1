"""`mpp fit`."""

import logging
from pathlib import Path
from typing import Any

import click

from . import options
from .reading import reading


@click.command()
@options.images
@click.option(
    "--truth", required=True, type=Path, metavar="PATH",
    help="Label image, vector file, or CSV of points or boxes; or a folder with one per image.",
)  # fmt: skip
@click.option(
    "-o", "--output", type=Path, default="model.toml", metavar="FILE", show_default=True,
    help="The model file to write.",
)  # fmt: skip
@options.model
@options.plugin
@reading
@options.evidence
@options.evidence_channel
@options.seed
@options.jobs
@options.quiet
def fit(output: Path, reading: dict[str, Any], **request: Any) -> None:
    """Learn a model from a few images in which every object is labelled.

    It starts from the default model, a preset or a model file, and keeps that model's sizes and
    weights unless cross-validation shows a gain.
    """
    from mpp.runs.outputs import spare
    from mpp.study.fitting.fit import fit
    from mpp.study.fitting.report import check_destination

    spare(output, filter(None, [click.get_current_context().params["model"]]))
    check_destination(output)
    outcome = fit(**reading, **request)
    outcome.save(output)
    click.echo(outcome)
    logging.getLogger("mpp").info(f"Use it with: mpp detect IMAGE... --model {output}")
