"""What the report says of the stacks that `mpp link` has joined."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from mpp.app.readings import readable
from mpp.core.words import counted, unit_label
from mpp.runs.link import tracks_by_stack


class StackRow(NamedTuple):
    """`found` of the `thing`s, which are objects or tracks, and their median volume or speed."""

    name: str
    planes: int
    found: int
    thing: str
    median: str
    steps: str


def stack_rows(folder: Path) -> list[StackRow]:
    rows = []
    for stack, tracks in tracks_by_stack(folder):
        column, per = ("volume", "³") if stack.linking.over == "z" else ("speed", "/{time_unit}")
        middle = ""
        if known := [float(track[column]) for track in tracks if track[column]]:
            unit = unit_label(tracks[0]["unit"]) + per.format_map(tracks[0])
            middle = f"{column} {readable(median(known), unit)}"
        counts = len(stack.stems), len(tracks)
        rows.append(StackRow(stack.name, *counts, stack.linking.thing, middle, stack.describe()))
    return rows


def headline(stacks: list[StackRow], images: int, objects: int) -> str:
    """The linked count if there is one for all, or else that of each plane's `objects`."""
    if len({row.thing for row in stacks}) == 1 and sum(row.planes for row in stacks) >= images:
        found = counted(sum(row.found for row in stacks), stacks[0].thing)
        return f"{found} in {counted(len(stacks), 'stack')}"
    return f"{counted(objects)} in {counted(images, 'image')}"
