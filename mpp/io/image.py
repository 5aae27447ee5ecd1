"""One plane of an image, as the detector sees it: lazy, picklable and read by windows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.io.masks import Mask, open_mask
from mpp.io.raster import RGB, Box, Pixels, Raster, blocks, decoding, slices
from mpp.io.readers import open_raster
from mpp.io.scale import Scale

Source = str | Path | np.ndarray

PROJECTIONS = ("max", "mean")
# Larger values stand for "no data", often without saying so, and overflow sums in float32.
LARGEST_VALUE = 1e37


@dataclass(frozen=True, eq=False)
class Image:
    """A plane, or a projection of several, with the channels to search and the area to search in.

    plane    which of the file's `planes` this is, from 1; projected planes count as one
    layers   the raster's planes that make it up, from 0
    channel  the name of the one channel to search, or None for all
    """

    raster: Raster
    scale: Scale
    mask: Mask | None = None
    channel: str | None = None
    project: str | None = None
    plane: int = 1
    planes: int = 1
    layers: tuple[int, ...] = (0,)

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
        names = self.raster.channels
        if self.channel:
            return (self.channel,)
        return (*RGB, *(n for n in names if n not in RGB)) if set(RGB) <= set(names) else names

    @property
    def position(self) -> dict[str, int]:
        """The plane's depth "Z" and time "T", from 1, where the file names them."""
        place = np.unravel_index(self.layers[0], [length for _, length in self.raster.stack])
        return {
            axis: int(index) + 1
            for (axis, length), index in zip(self.raster.stack, place, strict=True)
            if axis in ("T" if self.project else "ZT") and min(length, self.planes) > 1
        }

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
        """Like `read`, with every channel in the file's order."""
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
    project: str | None = None,
    mask: Source | Mask | None = None,
    pixel_size: str | None = None,
    unit: str | None = None,
) -> list[Image]:
    """Each plane of a file or an array.

    channel     the one to search, by name or by number from 1; all of them by default
    project     "max" or "mean" over depth, or over all planes if the file names no depth axis
    mask        where to search: an image or array that is not 0 there, or a file of polygons
    pixel_size  such as "0.65um"; overrides the file's
    unit        what to measure in, if the pixel size is known; by default its own unit
    """
    raster = open_raster(source)
    scale = raster.scale if pixel_size is None else raster.scale.with_pixel_size(pixel_size)
    image = Image(
        raster,
        scale.in_unit(unit),
        None if mask is None else open_mask(mask, raster),
        None if channel is None else _channel_named(str(channel), raster),
        project,
    )
    groups = _layer_groups(raster, project)
    return [
        replace(image, plane=number, planes=len(groups), layers=tuple(layers))
        for number, layers in enumerate(groups, 1)
    ]


def open_image(source: Source | Image, *, plane: int | None = None, **reading: Any) -> Image:
    """One of `open_planes`, counted from 1. An image that is open already is returned as it is."""
    if isinstance(source, Image):
        if plane not in (None, source.plane) or any(
            value is not None for value in reading.values()
        ):
            raise InputError(f"{source.name} is open already. Say how to read it when opening it.")
        return source
    planes = open_planes(source, **reading)
    if plane is None and len(planes) == 1:
        return planes[0]
    if plane is None or not 1 <= plane <= len(planes):
        raise InputError(
            f"{planes[0].name} has {len(planes)} plane(s). Choose a plane from 1 to {len(planes)}, "
            "or project them. The channels of an array go on its last axis."
        )
    return planes[plane - 1]


def _channel_named(channel: str, raster: Raster) -> str:
    names, word = raster.channels, channel.strip().casefold()
    if channel in names:
        return channel
    if matches := [name for name in names if name.casefold() == word]:
        return matches[0]
    if word.isdecimal() and 1 <= int(word) <= len(names):
        return names[int(word) - 1]
    raise InputError(
        f"{raster.name} has no channel {channel!r}. Give a number from 1 to {len(names)} "
        f"or a name: {', '.join(names)}."
    )


def _layer_groups(raster: Raster, project: str | None) -> list[list[int]]:
    """The raster's planes, grouped by the image that they go into."""
    layers = np.arange(raster.planes)
    if project is None:
        return layers[:, None].tolist()
    if project not in PROJECTIONS:
        raise InputError(f"{project!r} is not a projection. {suggest(project, PROJECTIONS)}")
    axes = [axis for axis, _ in raster.stack]
    if "Z" not in axes:
        return [layers.tolist()]
    grid = np.moveaxis(layers.reshape([n for _, n in raster.stack]), axes.index("Z"), -1)
    return grid.reshape(-1, grid.shape[-1]).tolist()


def _placed(values: np.ndarray, shift: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """`values` at `shift` in an array of zeros, unless they miss it."""
    whole = np.zeros((*values.shape[:-2], *shape), values.dtype)
    if 0 <= shift[0] < shape[0] and 0 <= shift[1] < shape[1]:
        whole[..., *slices((*shift, *values.shape[-2:]))] = values
    return whole
