"""`mpp edit`"""

import logging
from pathlib import Path
from typing import Any

import click

from mpp.core.errors import InputError
from mpp.core.words import counted

from . import options


@click.command()
@click.argument("path", metavar="RESULT", type=Path)
@click.option("--pin", multiple=True, metavar="PLACE", help="There is an object here.")
@click.option("--forbid", multiple=True, metavar="PLACE", help="There is no object here.")
@click.option("--check", multiple=True, metavar="PLACE", help="All is right as it is in here.")
@click.option(
    "--edits", "table", type=Path, metavar="FILE.csv",
    help="A table of edits, with the columns action,x,y (and x2,y2 for boxes).",
)  # fmt: skip
@click.option("--undo", count=True, help="Take back the last edit; repeat it for more.")
@options.plugin
@options.quiet
def edit(path: Path, table: Path | None, undo: int, **places: tuple[str, ...]) -> None:
    """Correct a result, and rewrite the outputs beside it.

    A PLACE is X,Y in pixels, a box LEFT,TOP,RIGHT,BOTTOM, or a file of points or polygons.
    Undos come first, then the table, the forbids, the pins and the checks. With none, the edits
    are listed.
    """
    from mpp.editing import edits
    from mpp.io.readers import existing_file
    from mpp.result.result_file import find_results, load
    from mpp.runs.edit_files import edit_file, read_edits, read_places

    path, *others = find_results([path])
    if others:
        raise InputError(f"{path.parent} holds several results. Name one, such as {path}.")
    if not (any(places.values()) or undo or table):
        click.echo("\n".join(edits.history(load(path))) or "No edits.")
        return
    existing_file(path)
    listed, before = read_edits(table) if table else [], []

    def change(result: Any) -> Any:
        before.append(len(result))
        wanted = list(listed)
        for action in ("forbid", "pin", "check"):
            for text in places[action]:
                wanted += [(action, place) for place in read_places(text, result)]
        for _ in range(undo):
            result = edits.undo(result)
        for action, place in wanted:
            result = edits.apply(result, action, place)
        return result

    result = edit_file(path, change)
    interval = " (90 %: {} to {})".format(*result.count_interval) if result.count_interval else ""
    logging.getLogger("mpp").info(f"{path}: {counted(before[0])}, now {len(result)}{interval}")
