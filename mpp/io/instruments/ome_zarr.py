"""OME-Zarr 0.1 to 0.5, through the library zarr: an image, a plate, or a set of series."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from mpp.core.errors import InputError
from mpp.io.arrays import IndexedRaster
from mpp.io.raster import RGB, Raster, check_block, checksum
from mpp.io.scale import Scale
from mpp.io.spacing import stated

KINDS = {"channel": "C", "time": "T"}


def read(path: Path) -> list[Raster]:
    root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    images = list(_images(root)) if isinstance(root, zarr.Group) else []
    if not images:
        raise InputError(
            f"{path.name} is a Zarr without OME's metadata, which mpp does not read. "
            "Save it as OME-Zarr, or give the array to mpp.detect in Python."
        )
    return [ZarrRaster(path, image) for image in images]


class ZarrRaster(IndexedRaster):
    """The finest level of an image's pyramid."""

    def __init__(self, path: Path, image: Any) -> None:
        about = _metadata(image)
        pyramid = about["multiscales"][0]
        level = pyramid["datasets"][0]
        self.files, self.title = (path,), image.path
        self.array = image[str(level["path"])]
        check_block(path, math.prod(self.array.chunks) * self.array.dtype.itemsize)
        # Before version 0.4 axes had only names, and before 0.3 they were always these five.
        axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
        letters = "".join(map(_letter, axes))
        if not {"X", "Y"} <= set(letters):
            letters = letters[:-2].replace("X", "Z").replace("Y", "Z") + "YX"
        names = [channel.get("label") for channel in about.get("omero", {}).get("channels", [])]
        self.take_axes(letters, self.array.shape, names)
        if [name.lower() for name in self.channels] == list(RGB):
            self.channels = RGB
        steps = [
            *level.get("coordinateTransformations", []),
            *pyramid.get("coordinateTransformations", []),
        ]
        if factors := [step["scale"] for step in steps if "scale" in step]:
            sizes = np.prod(factors, axis=0)
            sides = {a: (sizes[k], axes[k].get("unit")) for k, a in enumerate(letters)}
            self.scale = Scale.stated(sides["X"], sides["Y"], "the OME-Zarr metadata") or Scale()
            self.spacing = stated(*(sides.get(axis, (0, "")) for axis in "ZT"))

    def whole(self) -> Any:
        return self.array

    @cached_property
    def checksum(self) -> str:
        """Of this level alone: labels and tables are added to a Zarr without changing its image."""
        return checksum(*sorted(filter(Path.is_file, (self.files[0] / self.array.path).rglob("*"))))


def _images(group: Any) -> Iterator[Any]:
    about = _metadata(group)
    if "multiscales" in about:
        yield group
        return
    entries = about.get("plate", {}).get("wells") or about.get("well", {}).get("images") or []
    # bioformats2raw only numbers its series, as some writers do the fields of a well.
    numbered = takewhile(lambda name: isinstance(group.get(name), zarr.Group), map(str, count()))
    for name in [entry["path"] for entry in entries] or numbered:
        yield from _images(group[name])


def _metadata(group: Any) -> dict[str, Any]:
    """Since version 0.5 it lies under one key."""
    return dict(group.attrs.get("ome", group.attrs))


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    return KINDS.get(axis.get("type", ""), name if name in set("TCZYX") else "P")
