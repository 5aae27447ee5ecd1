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
    model: Any,
    formats: str,
    confidence: bool,
    animate: Path | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **opening: Any,
) -> None:
    """Find and measure the objects in images, or in folders of them.

    Run it again to finish a batch that was stopped: what is done already is kept.
    """
    from mpp.runs.batch import Batch
    from mpp.runs.inputs import Inputs
    from mpp.runs.job import Job, workers_for
    from mpp.runs.outputs import format_names

    job, inputs = Job(model, None, seed, confidence), Inputs(images, **opening)
    batch = Batch(job, output, format_names(formats), inputs)
    films = [_film(animate, inputs)] if animate else []
    with workers_for(jobs, scheduler) as workers, Report(len(batch), as_json) as report:
        report.follow(batch.run(workers, progress=report.progress, observers=films), output)
    for film in films:
        film.save(animate, batch.folder.load(report.stems[0]))


def _film(path: Path, inputs: Any) -> Any:
    from mpp.figures.film import Film
    from mpp.io.atomic import prepare_folder
    from mpp.runs.outputs import spare

    if len(inputs.planes) > 1 or path.suffix.lower() != ".gif":
        raise InputError("--animate films one image, into a file whose name ends in .gif.")
    spare(path, inputs.sources)
    for subject in inputs.subjects(inputs.planes):
        spare(path, subject.origin.files)
    prepare_folder(path.parent)
    return Film()
