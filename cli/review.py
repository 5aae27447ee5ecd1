"""`mpp review`"""

import signal
from pathlib import Path

import click

from . import options


@click.command()
@click.argument("folder", metavar="[DIR]", type=Path, default=options.RESULTS)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N",
    help="The port on this machine, as for an SSH tunnel. [default: any free one]",
)  # fmt: skip
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@options.plugin
@options.quiet
def review(folder: Path, port: int, no_browser: bool) -> None:
    """Look at results in the browser, correct them, and teach a model.

    DIR is the folder that mpp detect wrote, by default mpp-results, or one result in it. The page
    is served to this machine alone, and needs no network.
    """
    from mpp.app.routes import review

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the tables are renewed.
    review(folder, port, not no_browser)
