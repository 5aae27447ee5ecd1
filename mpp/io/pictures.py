"""PNG, JPEG and the other formats that can only be decoded whole."""

import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mpp.core.errors import InputError
from mpp.io.raster import RGB, Box, Pixels, Raster, numbered, slices, split_alpha

GREY_MODES = {"1", "L", "LA", "I", "I;16", "F"}

# Pillow warns at half the size that it refuses. The refusal is our limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PictureRaster(Raster):
    """A picture as a viewer shows it: upright, with a palette or CMYK turned into RGB."""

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
            # The further frames of a camera's JPEG are previews.
            frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        self.stack = (("Q", frames),)
        self.height, self.width, samples = _decode(path, self.modified, 0).shape
        self.channels = RGB if samples >= 3 else numbered(1)

    def read(self, plane: int, box: Box) -> Pixels:
        window = _decode(self.files[0], self.modified, plane)[slices(box)]
        return split_alpha(np.moveaxis(window, -1, 0).copy(), window.shape[-1] in (2, 4))


@lru_cache(maxsize=4)
def _decode(path: Path, modified: int, frame: int) -> np.ndarray:
    """A frame as (height, width, samples), kept for the next window until the file changes."""
    with Image.open(path) as picture:
        picture.seek(frame)
        if picture.format == "PNG" and ";16" in str(picture.tile[0].args) and not frame:
            import imagecodecs  # Pillow would cut 16-bit colour down to 8 bits.

            return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        upright = ImageOps.exif_transpose(picture)
        grey = upright.mode in GREY_MODES and picture.format != "GIF"
        if upright.has_transparency_data:
            upright = upright.convert("LA" if grey else "RGBA")
        elif not grey:
            upright = upright.convert("RGB")
        return np.atleast_3d(np.asarray(upright))
