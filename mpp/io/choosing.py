"""Which channel of a raster is searched, and which of its planes make one image."""

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.io.raster import RGB, Raster
from mpp.io.stains import STAINS, Stained

PROJECTIONS = ("max", "mean")
SPELLINGS = {"haematoxylin": "hematoxylin"}


def find_channel(channel: str, raster: Raster) -> tuple[Raster, str] | None:
    """The channel's own name, with the raster that has it: for a stain, one with all stains."""
    names, word = raster.channels, channel.strip().casefold()
    if channel in names:
        return raster, channel
    if matches := [name for name in names if name.casefold() == word]:
        return raster, matches[0]
    if word.isdecimal() and 1 <= int(word) <= len(names):
        return raster, names[int(word) - 1]
    stain = SPELLINGS.get(word, word)
    return (Stained(raster), stain) if stain in STAINS and set(RGB) <= set(names) else None


def no_channel(channel: str, raster: Raster) -> InputError:
    names = raster.channels
    stains = STAINS if set(RGB) <= set(names) else ()
    why = " Only a colour image has stains." if channel.strip().casefold() in STAINS else ""
    return InputError(
        f"{raster.name} has no channel {channel!r}.{why} Give a number from 1 to {len(names)} "
        f"or a name: {', '.join(names + stains)}."
    )


def layer_groups(raster: Raster, project: str | None) -> list[list[list[int]]]:
    """For each stage position, the raster's planes, grouped by the image that they go into."""
    if project not in (None, *PROJECTIONS):
        raise InputError(f"{project!r} is not a projection. {suggest(str(project), PROJECTIONS)}")
    axes = [axis for axis, _ in raster.stack]
    flattened = "" if not project else "Z" if "Z" in axes else "TQ"
    ranks = [2 if axis in flattened else 1 if axis in "ZTQ" else 0 for axis in axes]
    lengths = np.array([length for _, length in raster.stack], int)
    grid = np.arange(raster.planes).reshape(lengths).transpose(np.argsort(ranks, kind="stable"))
    return grid.reshape([lengths[np.equal(ranks, rank)].prod() for rank in range(3)]).tolist()
