"""The `mpp` command. Each subcommand is a file here, and imports heavy libraries only when run."""

import atexit
import gc
import logging
import os
import sys
import threading
import time
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from mpp.core.errors import InputError

COMMANDS = [
    "demo",
    "detect",
    "simulate",
    "review",
    "show",
    "edit",
    "export",
    "measure",
    "link",
    "evaluate",
    "sweep",
    "fit",
    "model",
]
GRACE_SECONDS = 0.6


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f".{cmd_name}", __name__), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            _leave_now()


class Messages(logging.Handler):
    """Shows the library's log on standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mpp-detect", prog_name="mpp")
def main() -> None:
    """Find, count and measure objects in images with a marked point process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would only spin beside ours.
    atexit.register(gc.freeze)  # Collecting the libraries' objects at exit would take 0.3 s.
    log = logging.getLogger("mpp")
    log.handlers = [Messages()]
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in a script that titles lack.


def _leave_now() -> NoReturn:
    """After Ctrl-C. A chain stops within moments, but a thread that is compiling cannot."""
    from mpp.io.atomic import discard_drafts

    click.echo("\nInterrupted. Finished outputs are kept.", err=True)
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join(max(deadline - time.monotonic(), 0))
    discard_drafts()
    sys.stdout.flush()
    os._exit(130)
