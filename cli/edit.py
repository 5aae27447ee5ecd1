"""`mpp edit`"""

import logging
from pathlib import Path

import click

from mpp.core.errors import InputError

from . import options


@click.command()
@click.argument("path", metavar="RESULT", type=Path)
@click.option("--pin", multiple=True, metavar="PLACE", help="There is an object here.")
@click.option("--forbid", multiple=True, metavar="PLACE", help="There is no object here.")
@click.option(
    "--edits", "table", type=Path, metavar="FILE.csv",
    help="A table of edits, with the columns action,x,y (and x2,y2 for boxes).",
)  # fmt: skip
@click.option("--undo", count=True, help="Take back the last edit; repeat it for more.")
@options.plugin
@options.quiet
def edit(
    path: Path, pin: tuple[str, ...], forbid: tuple[str, ...], table: Path | None, undo: int
) -> None:
    """Correct a result, and rewrite the outputs beside it.

    A PLACE is X,Y in pixels, a box LEFT,TOP,RIGHT,BOTTOM, or a file of points or polygons.
    Undos come first, then the table, the forbids and the pins. With none, the edits are listed.
    """
    from mpp.editing import edits
    from mpp.result.result_file import find_results, load
    from mpp.runs.edit_files import read_edits, read_places, rewrite

    path, *others = find_results([path])
    if others:
        raise InputError(f"{path.parent} holds several results. Name one, such as {path}.")
    before = result = load(path)
    wanted = read_edits(table) if table else []
    for action, texts in (("forbid", forbid), ("pin", pin)):
        wanted += [(action, place) for text in texts for place in read_places(text, result)]
    if not (wanted or undo or table):
        click.echo("\n".join(edits.history(result)) or "No edits.")
        return
    for _ in range(undo):
        result = edits.undo(result)
    for action, place in wanted:
        result = edits.apply(result, action, place)
    if result is not before:
        rewrite(result, path)
    counted = f"{len(before)} object{'' if len(before) == 1 else 's'}"
    interval = " (90 %: {} to {})".format(*result.count_interval) if result.count_interval else ""
    logging.getLogger("mpp").info(f"{path}: {counted}, now {len(result)}{interval}")
