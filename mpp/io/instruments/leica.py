"""Leica LIF. The library liffile finds each series, whose description says where its pixels lie."""

import logging
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from liffile import LifFile

from mpp.io.raster import RGB, Box, Pixels, Raster, check_size, cut_short, named, slices, warn_once
from mpp.io.scale import Scale
from mpp.io.spacing import stated

DIMENSIONS = "Data/Image/ImageDescription/Dimensions/DimensionDescription"
CHANNELS = "Data/Image/ImageDescription/Channels/ChannelDescription"
SETTING = "ATLConfocalSettingDefinition"
# By DimID. A series of XZ scans is stacked along Y. Any other axis tells places or views apart.
AXES = {"2": "Z", "3": "Z", "4": "T"}
WAVELENGTHS = ("5", "9")
COLOURS = dict(zip("123", RGB, strict=True))

# What liffile logs about a damaged file is followed by our own one line.
logging.getLogger("liffile").addHandler(logging.NullHandler())


def read(path: Path) -> list[Raster]:
    series: list[Raster] = []
    with LifFile(path) as file:
        for image in file.images:
            if image.is_flim or len(_dimensions(image)) < 2:
                warn_once(path, f"{image.path} is no image of intensities, and is not searched.")
                continue
            try:
                series.append(LifRaster(path, image))
            except KeyError as error:  # Its block of pixels is not there.
                raise cut_short(path) from error
    return series


class LifRaster(Raster):
    """The steps of a wavelength scan are channels. `starts` has the first byte of each."""

    def __init__(self, path: Path, image: Any) -> None:
        self.files, self.title, self.dtype = (path,), image.path, image.dtype
        *others, rows, columns = _dimensions(image)
        along = [axis for axis in others if axis.get("DimID") not in WAVELENGTHS]
        self.height, self.width = _length(rows), _length(columns)
        self.stack = tuple((AXES.get(axis.attrib["DimID"], "P"), _length(axis)) for axis in along)
        self.strides = [_stride(axis) for axis in (*along, rows, columns)]
        channels, block = image.xml_element.findall(CHANNELS), image.memory_block
        self.starts = [block.offset + _stride(channel) for channel in channels]
        for axis in others:
            if axis not in along:
                check_size(self.name, 1, 1, 1, len(self.starts) * _length(axis))
                jumps = range(0, _length(axis) * _stride(axis), _stride(axis))
                self.starts = [start + jump for start in self.starts for jump in jumps]
        self.channels = named(_names(image.xml_element, channels), len(self.starts))
        if block.offset + block.size > path.stat().st_size:
            raise cut_short(path)
        x, y = _step(columns), _step(rows)
        steps = {AXES.get(axis.attrib["DimID"]): _step(axis) for axis in along}
        self.spacing = stated(*(steps.get(name, (0, "")) for name in "ZT"))
        self.scale = (Scale.stated(x, y, "the LIF metadata") or Scale()).in_unit("um")

    def read(self, plane: int, box: Box) -> Pixels:
        file = np.memmap(self.files[0], mode="r")
        shape = *(length for _, length in self.stack), self.height, self.width
        window: tuple[Any, ...] = *self.index(plane), *slices(box)
        bands = [np.ndarray(shape, self.dtype, file, k, self.strides)[window] for k in self.starts]
        return np.stack(bands), np.ones(box[2:], bool)


def _dimensions(image: Any) -> list[Element]:
    """Those of more than one element, slowest first."""
    axes = image.xml_element.iterfind(DIMENSIONS)
    return sorted((axis for axis in axes if _length(axis) > 1), key=_stride, reverse=True)


def _length(axis: Element) -> int:
    return int(axis.attrib["NumberOfElements"])


def _step(axis: Element) -> tuple[float, str]:
    """A length runs from the centre of the first element to that of the last."""
    return abs(float(axis.get("Length") or 0)) / (_length(axis) - 1), axis.get("Unit", "")


def _stride(part: Element) -> int:
    return int(part.attrib["BytesInc"])


def _names(image: Element, channels: list[Element]) -> list[str | None]:
    """A camera's colours, or else the dyes, wherever this kind of microscope records them."""
    colours = [COLOURS.get(channel.get("ChannelTag", "")) for channel in channels]
    if set(colours) == set(RGB):
        return colours
    scans = image.findall(f"Data/Image/Attachment//LDM_Block_Sequential_List/{SETTING}")
    confocal = [
        None if band is None else band.get("DyeName")
        for scan in scans or image.findall(f"Data/Image/Attachment/{SETTING}")
        for detector in scan.iterfind("DetectorList/Detector[@IsActive='1']")
        for band in [scan.find(f"Spectro/MultiBand[@Channel='{detector.get('Channel')}']")]
    ]
    widefield = image.iterfind("Data/Image/Attachment//WideFieldChannelInfo")
    for names in (
        [channel.findtext("ChannelProperty[Key='DyeName']/Value") for channel in channels],
        confocal,
        [info.get("UserDefName") for info in widefield],
    ):
        if len(names) == len(channels) and any(names):
            return [name and name.removeprefix("Leica/") for name in names]
    return []
