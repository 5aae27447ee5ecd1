"""`mpp demo`."""

from importlib.util import find_spec
from pathlib import Path

import click

from . import options
from .detect import detect


@click.command()
@options.output
def demo(output: Path) -> None:
    """Find the coins in a picture that comes with scikit-image."""
    package = find_spec("skimage")  # Importing it would take longer than the search.
    assert package and package.origin
    picture = Path(package.origin).parent / "data" / "coins.png"
    click.echo(f"Running: mpp detect {picture} -o {output}", err=True)
    detect.main([str(picture), "-o", str(output)], standalone_mode=False)
    click.echo(f"Open {output / 'coins.overlay.png'} and {output / 'coins.csv'}", err=True)
