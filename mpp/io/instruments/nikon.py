"""Nikon ND2, through the library nd2."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from mpp.io.raster import Box, Pixels, Raster, check_block, cut_short, in_colour, named, slices
from mpp.io.scale import Scale
from mpp.io.spacing import stated


def read(path: Path) -> list[Raster]:
    try:
        return [Nd2Raster(path)]
    except ValueError as error:
        if "ChunkMap signature" in str(error):  # With which a whole file ends.
            raise cut_short(path) from error
        raise


class Nd2Raster(Raster):
    """A frame holds all the channels of a plane. A run that was stopped lacks its last frames."""

    def __init__(self, path: Path) -> None:
        self.files = (path,)
        with ND2File(path) as file:
            about, channels = file.attributes, file.metadata.channels or []
            self.height, self.width = about.heightPx, about.widthPx or 0
            self.frames = about.sequenceCount
            self.stack = tuple((a, n) for a, n in file.sizes.items() if a not in "CSYX")
            count, samples = about.channelCount or 1, file.components_per_channel
            self.shape = count, self.height, self.width, samples
            self.channels = named([one.channel.name for one in channels], count)
            if file.is_rgb:
                self.channels = in_colour(self.channels)
            if about.compressionType == "lossy":  # The library would take it for plain pixels.
                raise NotImplementedError("lossy compression")
            if about.compressionType or file.is_legacy:
                check_block(path, math.prod(self.shape) * file.dtype.itemsize)
            if channels and all(channels[0].volume.axesCalibrated[:2]):
                self.scale = Scale.of(*file.voxel_size()[:2], "um", "the ND2 metadata")
            loops: dict[str, Any] = {loop.type: loop.parameters for loop in file.experiment}
            self.spacing = stated(
                (getattr(loops.get("ZStackLoop"), "stepUm", 0), "um"), (_period(loops), "ms")
            )

    def read(self, plane: int, box: Box) -> Pixels:
        with ND2File(self.files[0]) as file:
            taken = plane < self.frames
            frame = file.read_frame(plane if taken else 0).reshape(self.shape)
            # Colours are stored as blue, green, red. The copy outlives the file's mapping.
            bands = np.moveaxis(frame[:, *slices(box), 2::-1], -1, 1).copy()
            del frame
        return bands.reshape(-1, *box[2:]), np.full(box[2:], taken)


def _period(loops: dict[str, Any]) -> float:
    """Of a run with one pace: as it was achieved, or else as it was set."""
    phases = loops["NETimeLoop"].periods if "NETimeLoop" in loops else [loops.get("TimeLoop")]
    if len(phases) != 1 or phases[0] is None:
        return 0
    return phases[0].periodDiff.avg or phases[0].periodMs
