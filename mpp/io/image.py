"""One plane of an image, as the detector sees it: lazy, picklable and read by windows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.io.channel_files import ChannelFiles, Channels
from mpp.io.choosing import find_channel, layer_groups, no_channel
from mpp.io.mask_files import open_masks
from mpp.io.masks import Mask
from mpp.io.raster import RGB, Box, Pixels, Raster, blocks, decoding, slices, warn_once
from mpp.io.readers import open_series
from mpp.io.scale import Scale
from mpp.io.stains import STAINS, Stained

Source = str | Path | np.ndarray

# Larger values stand for "no data", often without saying so, and overflow sums in float32.
LARGEST_VALUE = 1e37


@dataclass(frozen=True, eq=False)
class Image:
    """A plane, or a projection of several, with the channels to search and the area to search in.

    plane     which of the file's `planes` this is, from 1; projected planes count as one
    series    which of its series or stage positions, from 1; 0 if it has only one
    layers    the raster's planes that make it up, from 0
    channel   the name of the one channel to search, or None for all
    axes      what the user said that an array holds
    patterns  what the user said of the files of its channels
    """

    raster: Raster
    scale: Scale
    mask: Mask | None = None
    channel: str | None = None
    project: str | None = None
    plane: int = 1
    planes: int = 1
    layers: tuple[int, ...] = (0,)
    series: int = 0
    axes: str | None = None
    patterns: str | None = None

    @property
    def path(self) -> Path | None:
        return self.raster.files[0] if self.raster.files else None

    @property
    def name(self) -> str:
        return self.raster.name

    @property
    def height(self) -> int:
        return self.raster.height

    @property
    def width(self) -> int:
        return self.raster.width

    @property
    def checksum(self) -> str:
        return self.raster.checksum

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the bands that `read` gives. Colours come as red, green, blue."""
        if self.channel:
            return (self.channel,)
        names = (self.raster.raster if isinstance(self.raster, Stained) else self.raster).channels
        return (*RGB, *(n for n in names if n not in RGB)) if set(RGB) <= set(names) else names

    @property
    def position(self) -> dict[str, int]:
        """The plane's "series", depth "Z" and time "T", from 1, where the file has several."""
        place = zip(self.raster.stack, self.raster.index(self.layers[0]), strict=True)
        along = "ZT" if not self.project else "T" if "Z" in dict(self.raster.stack) else ""
        named = {axis: k + 1 for (axis, length), k in place if axis in along and length > 1}
        return ({"series": self.series} if self.series else {}) | named

    def with_stains(self) -> "Image":
        """The image with `STAINS` after its channels in `read_all`, if it has colours."""
        names = set(self.raster.channels)
        if not set(RGB) <= names or names & set(STAINS):
            return self
        return replace(self, raster=Stained(self.raster))

    def with_scale(self, scale: Scale) -> "Image":
        return replace(self, scale=scale)

    def read(self, box: Box | None = None) -> Pixels:
        """The channels to search in a window (top, left, height, width), and its valid pixels.

        Bands keep the file's number type, and are 0 where not valid. So is what lies outside.
        """
        bands, valid = self.read_all(box)
        if self.channels != self.raster.channels:
            bands = bands[[self.raster.channels.index(name) for name in self.channels]]
        return bands, valid

    def read_all(self, box: Box | None = None) -> Pixels:
        """Like `read`, with all of `raster.channels`."""
        top, left, height, width = map(int, box or (0, 0, self.height, self.width))
        first = np.clip((top, left), 0, (self.height - 1, self.width - 1))
        last = np.clip((top + height, left + width), first + 1, (self.height, self.width))
        inside = (*first.tolist(), *(last - first).tolist())
        bands, valid = self._read_inside(inside)
        if inside == (top, left, height, width):
            return bands, valid
        shift = inside[0] - top, inside[1] - left
        return _placed(bands, shift, (height, width)), _placed(valid, shift, (height, width))

    def overview(self, max_side: int) -> Pixels:
        """The whole image as means over square cells, at most `max_side` of them on a side."""
        cell = -(-max(self.height, self.width) // max_side)
        if cell == 1:
            return self.read()
        shape = -(-self.height // cell), -(-self.width // cell)
        sums, counts = np.zeros((len(self.channels), *shape)), np.zeros(shape)
        for top, left, height, width in blocks(*shape, *[max(2048 // cell, 1)] * 2):
            bands, valid = self.read((top * cell, left * cell, height * cell, width * cell))
            place = slices((top, left, height, width))
            for total, values in ((sums, bands), (counts, valid)):
                rows = values.reshape(-1, height, cell, width * cell).sum(axis=2, dtype=float)
                total[..., *place] = rows.reshape(-1, height, width, cell).sum(axis=3)
        return sums / np.maximum(counts, 1), counts > 0

    def _read_inside(self, box: Box) -> Pixels:
        bands, valid = self._projection(box) if self.project else self._layer(self.layers[0], box)
        if self.mask:
            valid &= self.mask.read(box)
        if not valid.all():
            bands[:, ~valid] = 0
        return bands, valid

    def _layer(self, layer: int, box: Box) -> Pixels:
        with decoding(self.name):
            bands, valid = self.raster.read(layer, box)
        if bands.dtype.kind == "c":
            raise InputError(f"{self.name} holds complex numbers. Save their magnitude instead.")
        if bands.dtype.kind == "f":
            bands = bands.astype(np.promote_types(bands.dtype, np.float32), copy=False)
            valid &= (np.abs(bands) < LARGEST_VALUE).all(axis=0)
        native = np.uint8 if bands.dtype == bool else bands.dtype.newbyteorder("=")
        return bands.astype(native, copy=False), valid

    def _projection(self, box: Box) -> Pixels:
        """The maximum or mean of each pixel over the layers in which it is valid."""
        combine, start = (np.maximum, -np.inf) if self.project == "max" else (np.add, 0.0)
        total = np.full((len(self.raster.channels), *box[2:]), start)
        count = np.zeros(box[2:], int)
        for layer in self.layers:
            bands, valid = self._layer(layer, box)
            combine(total, bands, out=total, where=valid)
            count += valid
        return (total if self.project == "max" else total / np.maximum(count, 1)), count > 0


def open_planes(
    source: Source,
    *,
    channel: str | int | None = None,
    channels: Channels | None = None,
    axes: str | None = None,
    project: str | None = None,
    mask: Source | Mask | None = None,
    pixel_size: str | None = None,
    unit: str | None = None,
) -> list[Image]:
    """Each plane of each series of a file, or of an array.

    channel     the one to search, by name or by number from 1, or a stain; all by default
    channels    a file for each channel, as "DAPI=*d0.tif,PH3=*d1.tif"; `source` is any of them
    axes        what an array holds, such as "CYX"
    project     "max" or "mean" over depth, or over a series' planes if it names no depth axis
    mask        where to search: an image or array that is not 0 there, a file of polygons, or
                a folder with one of these for each image
    pixel_size  such as "0.65um"; overrides the file's
    unit        what to measure in, if the pixel size is known; by default its own unit
    """
    if channels is None:
        rasters, patterns = open_series(source, axes=axes), None
        names = list(rasters[0].files[:1])
    else:
        files = ChannelFiles(channels)
        rasters, patterns = files.open(source, axes), str(files)
        names = [*rasters[0].files, files.shared_name(rasters[0].files[0])]
    views = [(raster, groups) for raster in rasters for groups in layer_groups(raster, project)]
    total = sum(len(groups) for _, groups in views)
    images: list[Image] = []
    for series, (raster, groups) in enumerate(views, int(len(views) > 1)):
        scale = raster.scale if pixel_size is None else raster.scale.with_pixel_size(pixel_size)
        image = Image(
            raster,
            scale.in_unit(unit),
            project=project,
            planes=total,
            series=series,
            axes=axes,
            patterns=patterns,
        )
        for layers in groups:
            images.append(replace(image, plane=len(images) + 1, layers=tuple(layers)))
    if channel is not None:
        images = _searching(str(channel), images)
    if mask is None:
        return images
    return [
        replace(i, mask=m) for i, m in zip(images, open_masks(mask, images, names), strict=True)
    ]


def open_image(source: Source | Image, *, plane: int | None = None, **reading: Any) -> Image:
    """One of `open_planes`, counted from 1. An image that is open already is returned as it is."""
    if isinstance(source, Image):
        if plane not in (None, source.plane) or any(
            value is not None for value in reading.values()
        ):
            raise InputError(f"{source.name} is open already. Say how to read it when opening it.")
        return source
    return plane_of(open_planes(source, **reading), plane)


def plane_of(planes: list[Image], plane: int | None) -> Image:
    chosen = [image for image in planes if plane in (None, image.plane)]
    if len(chosen) != 1:
        hint = "" if planes[0].path else " If they are channels, say so with axes='CYX'."
        raise InputError(
            f"{planes[0].name} has {len(planes)} plane(s). Choose a plane from {planes[0].plane} "
            f"to {planes[-1].plane}, or project them.{hint}"
        )
    return chosen[0]


def _searching(channel: str, images: list[Image]) -> list[Image]:
    """The planes that have the channel, set to search it. An overview beside them may not."""
    found = {
        raster: find_channel(channel, raster) for raster in dict.fromkeys(i.raster for i in images)
    }
    kept = [replace(i, raster=hit[0], channel=hit[1]) for i in images if (hit := found[i.raster])]
    first = images[0]
    if not kept:
        raise no_channel(channel, first.raster)
    if first.path and (lacking := sorted({i.series for i in images if not found[i.raster]})):
        listed = ", ".join(map(str, lacking))
        warn_once(first.path, f"not searched, for lack of a channel {channel}: series {listed}.")
    return kept


def _placed(values: np.ndarray, shift: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """`values` at `shift` in an array of zeros, unless they miss it."""
    whole = np.zeros((*values.shape[:-2], *shape), values.dtype)
    if 0 <= shift[0] < shape[0] and 0 <= shift[1] < shape[1]:
        whole[..., *slices((*shift, *values.shape[-2:]))] = values
    return whole
