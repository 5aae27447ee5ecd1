"""The stains of a colour image, by Ruifrok and Johnston's colour deconvolution."""

from functools import cached_property

import numpy as np

from mpp.io.raster import RGB, Box, Pixels, Raster
from mpp.io.views import View

STAINS = ("hematoxylin", "eosin", "dab")
WHITES = (1, 255, 1023, 4095, 16383, 65535)
DARKEST = 1 / 255  # Black would be infinitely dense.
PROBE = 1024


class Stained(View):
    """The channels of `raster` and then the stains, in the units of scikit-image's `rgb2hed`."""

    def __init__(self, raster: Raster) -> None:
        super().__init__(raster)
        self.colours = [raster.channels.index(name) for name in RGB]
        self.channels = raster.channels + STAINS

    @cached_property
    def clear_glass(self) -> float:
        """The value of white. Cameras put 10 to 16 bits in 16, so the middle of the image tells."""
        height, width = min(self.height, PROBE), min(self.width, PROBE)
        middle = (self.height - height) // 2, (self.width - width) // 2, height, width
        bands, valid = self.raster.read(0, middle)
        if bands.dtype == np.uint8:
            return 255
        brightest = np.nanmax(bands[self.colours][:, valid], initial=0)
        # Resampled floats overshoot a little.
        slack = 1.5 if bands.dtype.kind == "f" else 1
        return next((white for white in WHITES if brightest <= slack * white), float(brightest))

    def read(self, plane: int, box: Box) -> Pixels:
        from skimage.color import rgb2hed

        bands, valid = self.raster.read(plane, box)
        light = np.maximum(bands[self.colours].astype(np.float32) / self.clear_glass, DARKEST)
        stains = rgb2hed(light, channel_axis=0).astype(np.float32)
        return np.concatenate([bands, stains]), valid
