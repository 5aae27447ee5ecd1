"""PNG, JPEG and the other formats that can only be decoded whole."""

import re
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from mpp.core.errors import InputError
from mpp.io.raster import RGB, Box, Pixels, Raster, numbered, slices, split_alpha
from mpp.io.sidecars import has_georeference_beside

GREY_MODES = {"1", "L", "LA", "I", "I;16", "F"}

# Pillow warns at half the size that it refuses. The refusal is our limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read(path: Path) -> list[Raster]:
    if not has_georeference_beside(path):
        return [PictureRaster(path)]
    from mpp.io.gdal import GdalRaster

    placed = GdalRaster(path)
    if placed.height * placed.width > (Image.MAX_IMAGE_PIXELS or 0):
        return [placed]
    with Image.open(path) as picture:
        if _frames(picture) == 1:
            return [placed]
    frames = PictureRaster(path)  # GDAL would give only the first.
    frames.scale, frames.files = placed.scale, placed.files
    return [frames]


class PictureRaster(Raster):
    """A picture, upright, with CMYK turned into RGB."""

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        self.modified = path.stat().st_mtime_ns
        try:
            picture = Image.open(path)
        except Image.DecompressionBombError as error:
            raise InputError(
                f"{self.name} claims more than {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels, the "
                "limit for its format. If it is not damaged, save it as a tiled TIFF."
            ) from error
        with picture:
            frames = _frames(picture)
        self.stack = (("Q", frames),)
        pixels, self.palette = _decode(path, self.modified, 0)
        self.height, self.width, samples = pixels.shape
        self.channels = RGB if samples >= 3 else numbered(1)

    def read(self, plane: int, box: Box) -> Pixels:
        window = _decode(self.files[0], self.modified, plane)[0][slices(box)]
        return split_alpha(np.moveaxis(window, -1, 0).copy(), window.shape[-1] in (2, 4))


def _frames(picture: Any) -> int:
    """The further frames of a camera's JPEG are previews."""
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


@lru_cache(maxsize=4)
def _decode(path: Path, modified: int, frame: int) -> tuple[np.ndarray, np.ndarray | None]:
    """A frame as (height, width, samples) and its palette, kept until the file changes."""
    with Image.open(path) as picture:
        still = _frames(picture) == 1  # Each frame of an animation may have its own palette.
        picture.seek(frame)
        if picture.format == "PPM" and picture.tile[0].codec_name != "raw" and picture.mode != "1":
            return _netpbm(path, picture), None
        if picture.format == "PNG" and ";16" in str(picture.tile[0].args) and not frame:
            import imagecodecs  # Pillow would cut 16-bit colour down to 8 bits.

            return np.atleast_3d(imagecodecs.png_decode(path.read_bytes())), None
        upright = ImageOps.exif_transpose(picture)
        if upright.mode == "P" and still:
            bands = [np.asarray(upright), np.asarray(upright.convert("RGBA"))[..., 3]]
            palette = np.array(upright.getpalette(), np.uint8).reshape(-1, 3).T
            return np.dstack(bands[: 1 + upright.has_transparency_data]), palette
        grey = upright.mode in GREY_MODES and (still or picture.format != "GIF")
        if upright.has_transparency_data:
            upright = upright.convert("LA" if grey else "RGBA")
        elif not grey:
            upright = upright.convert("RGB")
        return np.atleast_3d(np.asarray(upright)), None


def _netpbm(path: Path, picture: Any) -> np.ndarray:
    """The samples after the header. Pillow would stretch them to 8 or 16 bits."""
    codec, _, start, (_, highest) = picture.tile[0]
    shape = picture.height, picture.width, len(picture.getbands())
    data, kind = path.read_bytes()[start:], ">u2" if highest > 255 else "u1"
    if codec == "ppm_plain":
        return np.array(re.sub(rb"#.*", b"", data).split(), kind).reshape(shape)
    return np.ndarray(shape, kind, data)
