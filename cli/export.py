"""`mpp export`"""

import logging
from pathlib import Path

import click

from . import options

FORMATS = "csv, labels, geojson (QuPath), gpkg (QGIS), roi (Fiji) and png, with commas between"


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True, type=Path)
@click.option(
    "--format", "formats", metavar="LIST", help=f"Any of {FORMATS}. [required]",
)  # fmt: skip
@click.option(
    "-o", "--output", type=Path, metavar="DIR",
    help="Folder for the outputs. [default: beside each result]",
)  # fmt: skip
@options.quiet
def export(results: tuple[Path, ...], formats: str | None, output: Path | None) -> None:
    """Write results in other formats, without detecting again.

    A RESULT is a .mpp.json file or a folder of them. Only png needs the image.
    """
    if formats is None:
        raise click.UsageError(f"Give --format, with any of {FORMATS}.")
    from mpp.runs.export import export_files

    for path in export_files(results, formats, output):
        logging.getLogger("mpp").info(f"Wrote {path}")
