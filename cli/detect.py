"""`mpp detect`."""

from pathlib import Path
from typing import Any

import click

from mpp.core.errors import InputError

from . import options
from .reading import reading
from .report import Report


@click.command()
@options.images
@options.output
@options.model
@options.plugin
@options.formats
@reading
@options.evidence
@options.evidence_channel
@click.option("--confidence", is_flag=True, help="Add probabilities and an interval for the count.")
@click.option("--animate", type=Path, metavar="FILE.gif", help="Film the annealing of one image.")
@options.seed
@options.jobs
@options.scheduler
@options.json
@options.quiet
def detect(
    images: tuple[Path, ...],
    output: Path,
    formats: str,
    animate: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **request: Any,
) -> None:
    """Find and measure the objects in images, or in folders of them.

    Run it again to finish a batch that was stopped: what is done already is kept.
    """
    from mpp.core.workers import Workers
    from mpp.runs.batch import Batch, Request
    from mpp.runs.folder import Folder
    from mpp.runs.outputs import format_names

    batch = Batch(images, Request(**request), Folder(output, format_names(formats)))
    films = [_film(animate, len(batch))] if animate else []
    with Workers(jobs, scheduler) as workers, Report(len(batch), as_json) as report:
        report.follow(batch.run(workers, progress=report.progress, observers=films), output)
    for film, stem in zip(films, batch.stems.values(), strict=False):
        film.save(animate, batch.folder.load(stem))


def _film(path: Path, images: int) -> Any:
    from mpp.figures.film import Film
    from mpp.io.atomic import prepare_folder

    if images > 1 or path.suffix.lower() != ".gif":
        raise InputError("--animate films one image, into a file whose name ends in .gif.")
    prepare_folder(path.parent)
    return Film()
