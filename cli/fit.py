"""`mpp fit`."""

import logging
from pathlib import Path
from typing import Any

import click

from . import options
from .reading import reading
from .report import Report


@click.command()
@options.images
@click.option(
    "--truth", type=Path, metavar="PATH",
    help="Label image, vector file, or CSV of points or boxes; a folder with one per image; "
    "or a folder of corrected results.",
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
    """Learn a model from a few labelled images, or from a folder of corrected results.

    It starts from the default model or that of the results, a preset or a model file, and keeps
    that model unless labels that it holds back show a gain.
    """
    from mpp.model.model_file import load_model
    from mpp.runs.outputs import spare
    from mpp.study.fitting.fit import fit
    from mpp.study.fitting.report import check_destination

    given = click.get_current_context().params
    spare(output, filter(None, [given["model"]]))
    check_destination(output)
    if not (given["preset"] or given["model"]) and request["model"] == load_model():
        request["model"] = None  # No option speaks of it, so results may bring their own.
    with Report(1, as_json=False) as report:
        outcome = fit(**reading, **request, progress=report.progress)
    outcome.save(output)
    click.echo(outcome)
    elsewhere = "" if given["truth"] else " -o NEW_FOLDER"  # Corrected results are not replaced.
    logging.getLogger("mpp").info(f"Use it with: mpp detect IMAGE... --model {output}{elsewhere}")
