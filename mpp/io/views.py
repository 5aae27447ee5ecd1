"""Rasters that give another raster's pixels as they are meant: upright, and in their colours."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from mpp.io.raster import RGB, Box, Pixels, Raster, numbered

# By TIFF's orientation tag: whether to transpose, and then to reverse the rows and the columns.
TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
RAMP_STEP, RAMP_COLOURS = 32, 16


class View(Raster):
    """Like `raster` in all that a subclass does not change."""

    def __init__(self, raster: Raster) -> None:
        self.raster, self.turned = raster, raster.turned
        for name in ("height", "width", "channels", "files", "stack", "spacing", "scale", "title"):
            setattr(self, name, getattr(raster, name))

    @cached_property
    def checksum(self) -> str:
        return self.raster.checksum


class Upright(View):
    def __init__(self, raster: Raster) -> None:
        super().__init__(raster)
        self.palette, self.turned = raster.palette, True
        self.transposed, self.upwards, self.leftwards = TURNS[raster.orientation]
        if self.transposed:
            self.height, self.width = raster.width, raster.height
            self.scale = replace(raster.scale, pixel=raster.scale.pixel[::-1])

    def read(self, plane: int, box: Box) -> Pixels:
        top, left, height, width = box
        top = self.height - top - height if self.upwards else top
        left = self.width - left - width if self.leftwards else left
        stored = (left, top, width, height) if self.transposed else (top, left, height, width)
        bands, valid = self.raster.read(plane, stored)
        return self._turned(bands), self._turned(valid)

    def _turned(self, values: np.ndarray) -> np.ndarray:
        values = values.swapaxes(-1, -2) if self.transposed else values
        return values[..., :: -1 if self.upwards else 1, :: -1 if self.leftwards else 1].copy()


class Coloured(View):
    """A picture whose stored values only number its colours. If all are grey, it has one band."""

    def __init__(self, raster: Raster, palette: np.ndarray) -> None:
        super().__init__(raster)
        grey = (palette == palette[0]).all()
        self.colours, self.channels = (palette[:1], numbered(1)) if grey else (palette, RGB)
        self.orientation = raster.orientation

    def read(self, plane: int, box: Box) -> Pixels:
        bands, valid = self.raster.read(plane, box)
        return self.colours.take(bands[0], axis=1, mode="clip"), valid


class Inverted(View):
    """A picture that stores how dark each pixel is."""

    def __init__(self, raster: Raster, black: int) -> None:
        super().__init__(raster)
        self.darkest, self.orientation = black, raster.orientation

    def read(self, plane: int, box: Box) -> Pixels:
        bands, valid = self.raster.read(plane, box)
        return (self.darkest - bands if bands.dtype.kind == "u" else -1.0 * bands), valid


def upright(raster: Raster) -> Raster:
    return Upright(raster) if raster.orientation in TURNS else raster


def in_true_colours(raster: Raster) -> Raster:
    """`raster` with its palette applied, unless that is only a way to display measured values."""
    if raster.black is not None:
        return Inverted(raster, raster.black)
    if raster.palette is None or _is_ramp(raster.palette):
        return raster
    return Coloured(raster, raster.palette)


def _is_ramp(palette: np.ndarray) -> bool:
    """A table for display is full and smooth, but for its ends, which may mark saturation."""
    if palette.shape[1] < 256 or len(set(zip(*palette.tolist(), strict=True))) < RAMP_COLOURS:
        return False
    return bool(np.abs(np.diff(palette[:, 1:-1].astype(int))).max() <= RAMP_STEP)
