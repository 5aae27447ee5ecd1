"""Users' label images, read as they are stored, and the outlines of their labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.io.masks import Mask, RasterMask, Regions
from mpp.io.raster import Box, Raster, blocks
from mpp.io.scale import EDGE

MAX_PIECES = 1_000_000
BLOCK = 2048
PLAIN_VALUES = (1, 255, 65535)
GREY = 0x010101
# The share of a label's pixels that equal those to the right and below, if it is 2 pixels wide.
SOLID = 1 / 4

_last: dict[tuple, Mask] = {}  # A batch asks for the same mask with each image.


class _NoLabels(Exception):
    """The image holds fractions, or several channels of measurements."""


def check_palette(raster: Raster) -> None:
    """Programs that shrink a picture number its few colours anyhow, so 0 need not be outside."""
    palette = raster.palette
    if palette is None or palette.shape[1] >= 256:
        return
    if palette[:, 0].any() and not palette.any(axis=0).all():
        raise InputError(
            f"{raster.name} stores 0 where it is not black, so either could be its background. "
            "Save it in grey or RGB, without a palette."
        )


def as_regions(mask: RasterMask, height: int, width: int) -> Mask:
    """A region for each label of a label image. Any other mask is returned as it is."""
    key = mask.path, mask.checksum, mask.plane, mask.onto, height, width
    if mask.path and (known := _last.get(key)):
        return known
    found: Mask = mask
    own = mask.raster.height, mask.raster.width
    coarser = math.prod(own) < height * width  # Then its own grid is the quicker to look through.
    if (
        _holds_labels(replace(mask, onto=None), *own)
        if coarser
        else _holds_labels(mask, height, width)
    ):
        polygons = outlines(_labels(mask, height, width), mask.raster.name)
        names = _names(list(polygons), coloured=len(mask.raster.channels) > 1)
        found = Regions(names, np.array([*polygons.values()], object), mask.path, mask.checksum)
    _last.clear()
    _last[key] = found
    return found


def outlines(windows: Iterable[tuple[Box, np.ndarray]], name: str) -> dict[int, Any]:
    """The polygon of each label, along pixel edges, from windows of 32-bit labels."""
    import shapely
    from rasterio import Affine
    from rasterio.features import shapes

    pieces, count = defaultdict(list), 0
    for (top, left, _, _), labels in windows:
        corner = Affine.translation(left - EDGE, top - EDGE)
        for outline, label in shapes(labels, labels != 0, transform=corner):
            shell, *holes = map(shapely.linearrings, outline["coordinates"])
            pieces[int(label)].append(shapely.polygons(shell, holes or None))
            if (count := count + 1) > MAX_PIECES:
                raise InputError(
                    f"The labels of {name} fall into more than {MAX_PIECES:,} pieces. "
                    "Give fewer, or a mask of only 0 and 1."
                )
    return {
        label: shapely.union_all(parts) if len(parts) > 1 else parts[0]
        for label, parts in sorted(pieces.items())
    }


def _labels(mask: RasterMask, height: int, width: int) -> Iterator[tuple[Box, np.ndarray]]:
    """Each window as whole numbers, with a colour as 0xRRGGBB. Other values raise `_NoLabels`."""
    for box in blocks(height, width, BLOCK, BLOCK):
        bands = mask.values(box)
        with np.errstate(invalid="ignore"):
            whole = bands.astype(np.int32)
        if len(bands) == 3 and bands.dtype == np.uint8:
            yield box, whole[0] << 16 | whole[1] << 8 | whole[2]
        elif len(bands) == 1 and (whole == bands).all():
            yield box, whole[0]
        else:
            raise _NoLabels


def _holds_labels(mask: RasterMask, height: int, width: int) -> bool:
    """Labels are solid patches. The many values of a soft edge or a photograph are not."""
    pixels: Counter[int] = Counter()
    solid: Counter[int] = Counter()
    try:
        for _, labels in _labels(mask, height, width):
            inner = labels[:-1, :-1]
            inner = inner[(inner == labels[1:, :-1]) & (inner == labels[:-1, 1:]) & (inner != 0)]
            pixels.update(_counts(labels[labels != 0]))
            solid.update(_counts(inner))
    except _NoLabels:
        return False
    if len(pixels) < 2:
        return len(mask.raster.channels) == 1 and not set(pixels) <= set(PLAIN_VALUES)
    return bool(np.median([solid[label] / count for label, count in pixels.items()]) >= SOLID)


def _counts(values: np.ndarray) -> dict[int, int]:
    if len(values) and values.min() == values.max():  # A plain mask need not be sorted.
        return {int(values[0]): len(values)}
    return dict(
        zip(*(part.tolist() for part in np.unique(values, return_counts=True)), strict=True)
    )


def _names(labels: list[int], coloured: bool) -> list[str]:
    if coloured and any(label % GREY for label in labels):
        return [f"#{label:06x}" for label in labels]
    return [str(label // GREY if coloured else label) for label in labels]
