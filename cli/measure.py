"""`mpp measure`"""

import csv
import logging
from pathlib import Path
from typing import Any

import click

from mpp.core.words import counted, number

from . import options

GROUPS_SHOWN = 24


@click.command()
@click.argument("path", metavar="DIR", type=Path)
@click.option("--exclude-border", is_flag=True, help="Leave out objects that the border cuts.")
@click.option("--keep", multiple=True, metavar="EXPR", help="Count only these: 'area > 30um2'.")
@click.option(
    "--class", "classes", multiple=True, metavar="NAME=EXPR",
    help="Count these too, and their percentage: 'positive=intensity_mean_PH3 > 20'.",
)  # fmt: skip
@click.option("--ring", metavar="WIDTH", help="Measure a ring around each object, such as 2um.")
@click.option("--within", type=Path, metavar="DIR", help="Count in each object of these results.")
@click.option("--layout", type=Path, metavar="FILE.csv", help="The condition of each well or file.")
@click.option(
    "--plot", "plots", multiple=True, metavar="LIST",
    help="More figures: sizes, cumulative, pairs, or a column for its histogram.",
)  # fmt: skip
@click.option(
    "--figures", type=click.Choice(["png", "svg", "pdf"], case_sensitive=False), default="png",
    show_default=True, help="The format of the figures.",
)  # fmt: skip
@options.quiet
def measure(path: Path, **choices: Any) -> None:
    """Filter, class and compare the objects in a results folder, without detecting again.

    No object is deleted. The choices hold until the next `mpp measure`, which replaces them all:
    with no option it takes them back.
    """
    from mpp.result.summary import GROUPS
    from mpp.runs.measure import measure_folder

    measure_folder(path, **choices)
    with (path / GROUPS).open(encoding="utf-8", newline="") as file:
        for row in list(csv.DictReader(file))[:GROUPS_SHOWN]:
            logging.getLogger("mpp").info(_described(row))
    logging.getLogger("mpp").info("The tables and figures are in %s", path)


def _described(row: dict[str, str]) -> str:
    group = ", ".join(list(row.values())[: list(row).index("images")])
    notes = [f"{counted(int(row['objects']))} in {counted(int(row['images']), 'image')}"]
    for name in (column.removesuffix("_mean") for column in row if column.endswith("_mean")):
        if name.startswith(("percent_", "count_per_parent", "tracks")) and row[f"{name}_mean"]:
            mean, low, high = (
                number(float(row[f"{name}_{e}"] or "nan")) for e in ("mean", "low", "high")
            )
            notes.append(f"{name} {mean}" + f" (95 % interval {low} to {high})" * bool(low))
    return f"{group or 'all'}: {'; '.join(notes)}"
