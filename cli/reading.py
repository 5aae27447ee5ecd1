"""The options that say how an image is read."""

from pathlib import Path

import click

from .options import group

reading = group(
    "reading",
    lambda _, **given: {key: value for key, value in given.items() if value is not None},
    channel={
        "metavar": "C",
        "help": "The channel to search: a number, a name, or a stain (hematoxylin, eosin, dab).",
    },
    channels={
        "metavar": "NAME=GLOB,...",
        "help": "A file for each channel: 'DAPI=*d0.tif,PH3=*d1.tif'.",
    },
    project={
        "type": click.Choice(["max", "mean"], case_sensitive=False),
        "help": "Flatten stacks.",
    },
    mask={
        "type": Path,
        "metavar": "PATH",
        "help": "Search only here: an image, labels or polygons, or a folder with one per image.",
    },
    pixel_size={"metavar": "SIZE", "help": "Such as 0.65um, instead of the file's own."},
)
"""The command receives `reading`, keyword arguments for `mpp.io.image.open_planes`."""
