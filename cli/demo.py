"""`mpp demo`."""

from pathlib import Path

import click

from . import options
from .detect import detect


@click.command()
@options.output
def demo(output: Path) -> None:
    """Find the coins in a picture that comes with scikit-image."""
    from importlib.metadata import files

    # Its folder differs between releases, and skimage.data gives no path.
    [picture] = (file.locate() for file in files("scikit-image") or () if file.name == "coins.png")
    click.echo(f"Running: mpp detect {picture} -o {output}", err=True)
    with detect.make_context("detect", [str(picture), "-o", str(output)]) as context:
        detect.invoke(context)
    click.echo(f"Open {output / 'coins.overlay.png'} and {output / 'coins.csv'}", err=True)
