"""`mpp link`"""

import logging
from pathlib import Path

import click

from mpp.core.words import counted

from . import options


@click.command()
@click.argument("path", metavar="DIR", type=Path)
@click.option(
    "--over", required=True, type=click.Choice(["z", "t", "none"], case_sensitive=False),
    help="Depth, for 3-D objects, or time, for tracks. none takes the links back.",
)  # fmt: skip
@click.option("--z-step", metavar="SIZE", help="Between planes, such as 2um. [default: the file's]")
@click.option("--frame-time", metavar="TIME", help="Such as 30s or 5min. [default: the file's]")
@click.option(
    "--max-step", metavar="SIZE",
    help="How far an object may be from where it is expected. [default: estimated]",
)  # fmt: skip
@options.quiet
def link(
    path: Path, over: str, z_step: str | None, frame_time: str | None, max_step: str | None
) -> None:
    """Join the objects of a stack's planes, without detecting again.

    The links follow every later edit or rerun.
    """
    from mpp.runs.link import link_folder, tracks_by_stack

    log = logging.getLogger("mpp")
    if not link_folder(path, None if over == "none" else over, z_step, frame_time, max_step):
        return log.info("The results in %s are no longer linked.", path)
    for stack, tracks in tracks_by_stack(path):
        found, notes = counted(len(tracks), stack.linking.thing), stack.describe()
        level = (
            logging.WARNING if stack.z_step is None and len(set(stack.depths)) > 1 else logging.INFO
        )
        log.log(level, f"{stack.name}: {found} in {len(stack.stems):,} planes; {notes}")
    return log.info("The outputs are in %s", path)
