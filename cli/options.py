"""Options that several commands share, declared once."""

import functools
import gc
import logging
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from mpp.core.errors import InputError

Command = Callable[..., None]

RESULTS = Path("mpp-results")

images = click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=Path)
output = click.option(
    "-o", "--output", type=Path, default=RESULTS, metavar="DIR", show_default=True,
    help="Folder for the outputs.",
)  # fmt: skip
formats = click.option(
    "--format", "formats", default="csv,png", metavar="LIST", show_default=True,
    help="Outputs beside the result file: csv, labels, geojson, gpkg, roi, png.",
)  # fmt: skip
evidence = click.option(
    "--evidence", type=Path, metavar="MAP",
    help="Search a map of probabilities (or a folder of them).",
)  # fmt: skip
evidence_channel = click.option(
    "--evidence-channel", metavar="C", help="The map's channel that holds the objects."
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", show_default=True,
    help="The same seed gives the same objects.",
)  # fmt: skip
jobs = click.option(
    "--jobs", type=int, metavar="N", help="Threads; results do not depend on it. [default: all]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
json = click.option("--json", "as_json", is_flag=True, help="Print each outcome as a JSON line.")


def _load_plugins(_context: click.Context, _option: click.Parameter, paths: list[Path]) -> None:
    for path in paths:
        from mpp.model.plugins import load_plugin

        load_plugin(path)


plugin = click.option(
    "--plugin", multiple=True, type=Path, metavar="FILE.py", expose_value=False,
    callback=_load_plugins, help="Run this file, for terms, shapes or rules of your own.",
)  # fmt: skip


def _silence(_context: click.Context, _option: click.Parameter, quiet: bool) -> None:
    logging.getLogger("mpp.compiling").disabled = quiet
    if quiet:
        logging.getLogger("mpp").setLevel(logging.WARNING)


quiet = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=_silence,
    help="No progress and no messages, except problems.",
)  # fmt: skip


def group(name: str, combine: Callable[..., Any], **options: dict[str, Any]) -> Callable:
    """A decorator that adds `options`, and passes `combine(**their values)` as `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def combined(**values: Any) -> None:
            own = {key: values.pop(key) for key in options}
            command(**values, **{name: combine(values, **own)})

        for key, settings in reversed(options.items()):
            click.option(f"--{key.replace('_', '-')}", **settings)(combined)
        return combined

    return decorate


@functools.cache
def _import_engine() -> None:
    """Searching the libraries' new objects for garbage would take a tenth of a short run."""
    gc.disable()
    import_module("mpp.runs.batch")
    gc.freeze()
    gc.enable()


def _model(others: dict[str, Any], preset: str | None, model: Path | None, **entries: Any) -> Any:
    _import_engine()
    from mpp.model.model_file import choose_model

    if others.get("evidence_channel") and not others.get("evidence"):
        raise InputError("--evidence-channel goes with --evidence. For the image, use --channel.")
    settings = {}
    for setting in entries.pop("set"):
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write KEY=VALUE, such as cost=200.")
        settings[key] = value
    settings["search.steps"] = entries.pop("steps") or settings.get("search.steps")
    given = {key: value for key, value in entries.items() if value is not None}
    chosen = choose_model(model, preset, settings | given, evidence=bool(others.get("evidence")))
    chosen.parcels()  # A mistyped name is refused before any result is replaced.
    return chosen


model = group(
    "model",
    _model,
    preset={"metavar": "NAME", "help": "What to look for; `mpp model` lists the presets."},
    model={"type": Path, "metavar": "FILE", "help": "A model file, instead of a preset."},
    set={"multiple": True, "metavar": "KEY=VALUE", "help": "Change any entry of the model."},
    shape={"metavar": "LIST", "help": "ellipse, circle or rectangle; several for a mixture."},
    diameter={"metavar": "SIZE", "help": "Typical (24, 8um) or a range (10:40); else estimated."},
    polarity={"metavar": "bright|dark", "help": "Of the objects; by default either."},
    outline={"metavar": "traced|shape", "help": "Traced by default; the shape with --shape."},
    split_by={"metavar": "FILE", "help": "Cut footprints along the lines of these parcels."},
    steps={"metavar": "N", "help": "Annealing steps per image, such as 50000 or 1e6."},
)
"""The command receives `model`, a `Model`."""
