"""`mpp simulate`."""

from pathlib import Path
from typing import Any

import click

from . import options
from .report import Report


@click.command()
@options.output
@options.model
@options.plugin
@click.option(
    "--temperature",
    type=click.FloatRange(min=0, min_open=True),
    metavar="T",
    help="Sample at this temperature, instead of annealing.",
)
@options.formats
@options.seed
@click.option(
    "--seeds",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="N",
    help="Replicates, from --seed on.",
)
@options.jobs
@options.scheduler
@options.json
@options.quiet
def simulate(
    output: Path,
    model: Any,
    temperature: float | None,
    formats: str,
    seed: int,
    seeds: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run a model with no image, in the model's own window."""
    from mpp.runs.batch import Batch
    from mpp.runs.detect import at_temperature
    from mpp.runs.job import Job, workers_for
    from mpp.runs.outputs import format_names

    job = Job(at_temperature(model, temperature))
    batch = Batch(job, output, format_names(formats), seeds=range(seed, seed + seeds))
    with workers_for(jobs, scheduler) as workers, Report(seeds, as_json) as report:
        report.follow(batch.run(workers, progress=report.progress), output)
