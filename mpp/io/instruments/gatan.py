"""Gatan DM3 and DM4. The library ncempy reads the tags, which say where the pixels lie."""

import math
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from ncempy.io.dm import fileDM

from mpp.io.arrays import IndexedRaster
from mpp.io.raster import Raster, cut_short, warn_once
from mpp.io.scale import Scale
from mpp.io.spacing import stated
from mpp.io.units import METRES, unit_named

# By DataType. The others hold complex numbers.
NUMBERS = {
    1: "<i2",
    2: "<f4",
    6: "u1",
    7: "<i4",
    9: "i1",
    10: "<u2",
    11: "<u4",
    12: "<f8",
    14: "u1",
}
COLOURS = (8, 23)  # Blue, green, red, and a byte that is not used.


def read(path: Path) -> list[Raster]:
    try:
        with np.errstate(over="ignore"), fileDM(path, on_memory=False) as file:
            tags = file.allTags
    except IndexError as error:  # It has read past the end.
        raise cut_short(path) from error
    thumbnails = {int(tags[key]) for key in _numbered(tags, ".Thumbnails.{}.ImageIndex")}
    series: list[Raster] = []
    spectra = []
    for index, key in enumerate(_numbered(tags, ".ImageList.{}.ImageData.DataType")):
        prefix = key.removesuffix("ImageData.DataType")
        own = {k.removeprefix(prefix): v for k, v in tags.items() if k.startswith(prefix)}
        if index in thumbnails:
            continue
        spectral = str(own.get("ImageTags.Meta Data.Format")).lower().startswith("spectrum")
        if spectral or "ImageData.Dimensions.2" not in own:
            spectra.append(str(own.get("Name", index)))
        else:
            series.append(DmRaster(path, own))
    if series and spectra:
        warn_once(path, f"its spectra are not searched ({', '.join(spectra)}).")
    return series


class DmRaster(IndexedRaster):
    def __init__(self, path: Path, tags: dict[str, Any]) -> None:
        self.files, self.title = (path,), str(tags.get("Name", ""))
        kind = int(tags["ImageData.DataType"])
        if kind not in (*NUMBERS, *COLOURS):
            raise NotImplementedError("complex numbers")
        sizes = [int(tags[key]) for key in _numbered(tags, "ImageData.Dimensions.{}")]
        x, y, *steps = (
            tuple(tags.get(f"ImageData.Calibrations.Dimension.{k}.{w}") for w in ("Scale", "Units"))
            for k in range(1, len(sizes) + 1)
        )
        axes = "XY" + (_axis(steps[0][1]) if len(steps) == 1 else "Q" * len(steps))
        self.start, self.shape = int(tags["ImageData.Data.arrayOffset"]), tuple(sizes[::-1])
        self.dtype = np.dtype("4u1" if kind in COLOURS else NUMBERS[kind])
        if self.start + math.prod(sizes) * self.dtype.itemsize > path.stat().st_size:
            raise cut_short(path)
        self.take_axes(axes[::-1] + "S" * (kind in COLOURS), self.whole().shape)
        self.scale = Scale.stated(x, y, "the DigitalMicrograph tags") or Scale()
        self.spacing = stated(steps[0], steps[0]) if len(steps) == 1 else {}

    def whole(self) -> np.ndarray:
        pixels = np.memmap(self.files[0], self.dtype, "r", self.start, self.shape)
        return pixels[..., 2::-1] if self.dtype.shape else pixels


def _numbered(tags: dict[str, Any], pattern: str) -> list[str]:
    """The keys of a list's entries, which ncempy counts from 1."""
    return list(takewhile(tags.__contains__, map(pattern.format, count(1))))


def _axis(unit: str | None) -> str:
    """A stack is over depth or time if its steps are calibrated so."""
    return "Z" if unit_named(unit or "") in METRES else "T" if unit in ("s", "ms", "min") else "Q"
