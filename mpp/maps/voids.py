"""What a surface model holds that is no height: voids that it does not declare, and spikes."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mpp.io.gaps import RING, bridged
from mpp.io.image import Image
from mpp.maps.windows import Patch

USUAL_VOIDS = (0, -999, -9999, 9999, -32767, -32768, 32767, 65535, -99999, -999999)
CLIFF, STOREY = 120.0, 2.0  # In metres. Nothing has walls higher than a cliff all round.
FIELD = 10_000.0  # In m²: what is larger, smooth and in one piece is the ground.
SPIKE = 8.0  # In metres: the tip of a conifer stands less far above all its neighbours.
FINEST = 0.01  # In metres: an image of smaller pixels is no map.


class Surface(NamedTuple):
    """How to mend a model of heights. `pixel` is in metres, if it is known."""

    voids: tuple[float, ...]
    pixel: float | None

    @staticmethod
    def may_be(image: Image) -> bool:
        pixel = image.scale.metres
        signed = pixel is None and image.read((0, 0, 1, 1))[0].dtype.kind in "if"
        return len(image.channels) == 1 and (signed or (pixel or 0) >= FINEST)

    @classmethod
    def of(cls, samples: Sequence[Patch], pixel: float | None) -> "Surface":
        """The voids in the samples, and the usual ones if they are far from every height there."""
        patches, voids = [(bands[0].astype(float), valid) for bands, valid in samples], []
        for end in (np.min, np.max, np.min, lambda _: 0.0):
            value = float(end(np.concatenate([band[valid] for band, valid in patches])))
            if _is_void(patches, value, pixel or 1.0):
                voids.append(value)
                patches = [(band, valid & (band != value)) for band, valid in patches]
        heights = np.concatenate([band[valid] for band, valid in patches])
        low, high = heights.min() - CLIFF, heights.max() + CLIFF
        return cls((*voids, *(v for v in USUAL_VOIDS if not low < v < high)), pixel)

    def mended(self, bands: np.ndarray, valid: np.ndarray) -> Patch:
        """Without voids and spikes. Narrow gaps are bridged, so that they part nothing."""
        band = bands[0].astype(np.promote_types(bands.dtype, np.float32))
        low, high = band.min(), band.max()
        valid = valid & ~np.isin(band, [void for void in self.voids if low <= void <= high])
        band, valid = bridged(band, valid)
        return (_without_spikes(band, valid, self.pixel) if self.pixel else band)[None], valid


def _is_void(patches: Sequence[Patch], value: float, pixel: float) -> bool:
    """Whether the other values stand back from this one as from no ground and no roof."""
    rests, rims = [(band, valid & (band != value)) for band, valid in patches], []
    for (band, valid), (_, rest) in zip(patches, rests, strict=True):
        for b, r, flat in ((band, rest, valid & ~rest), (band.T, rest.T, (valid & ~rest).T)):
            rims += [b[1:][r[1:] & flat[:-1]], b[:-1][r[:-1] & flat[1:]]]
    rim = np.concatenate(rims)
    if not len(rim) and any((band[valid] == value).any() for band, valid in patches):
        rim = np.concatenate([band[rest] for band, rest in rests])  # It fills whole samples.
    if not len(rim):
        return False
    cliff = np.median(abs(rim - value))
    if cliff > CLIFF:  # Heights may be centimetres, so the cliff must dwarf their own steps too.
        steps = [abs(np.diff(band))[rest[:, 1:] & rest[:, :-1]] for band, rest in rests]
        usual = np.quantile(np.concatenate([*steps, [0]]), 0.9)
        if value in USUAL_VOIDS[1:] or 0 < usual < cliff / 20:
            return True
    return value in USUAL_VOIDS and cliff > STOREY and _have_ground(rests, pixel, cliff)


def _have_ground(patches: Sequence[Patch], pixel: float, cliff: float) -> bool:
    """Whether the valid pixels are a landscape, and not a canopy or houses on a ground of 0."""
    from scipy import ndimage

    lag, wide, smooth, count = max(round(1 / pixel), 1), 0, 0, 0
    for band, valid in patches:
        areas = np.bincount(ndimage.label(ndimage.maximum_filter(valid, 3))[0][valid])
        wide += areas[areas > min(FIELD / pixel**2, valid.size / 2)].sum()
        bends = (abs(np.diff(band[::lag, ::lag], 2, axis)) for axis in (0, 1))
        level = (next(bends)[:, 1:-1] < 0.2) & (next(bends)[1:-1] < 0.2)
        smooth += lag**2 * (level & valid[::lag, ::lag][1:-1, 1:-1]).sum()
        count += valid.sum()
    open_ground = smooth > count / (40 if cliff > CLIFF / 5 else 8)  # Few roofs are so high.
    relief = max(np.ptp(band[valid]) for band, valid in patches if valid.any()) > STOREY
    return bool(count * pixel**2 > FIELD / 4 and wide > count / 2 and open_ground and relief)


def _without_spikes(band: np.ndarray, valid: np.ndarray, pixel: float) -> np.ndarray:
    """Less each lone pixel far above all its neighbours, or below level ones."""
    height, width = band.shape
    padded = np.pad(np.where(valid, band, np.nan), 1, constant_values=np.nan)
    ring = [padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] for dy, dx in RING]
    for sign, extreme, least in ((1, np.fmax, SPIKE * max(pixel, 1)), (-1, np.fmin, STOREY)):
        excess = sign * (band - reduce(extreme, ring))
        places = np.nonzero(valid & (excess > least))
        near = np.sort([-sign * each[places] for each in ring], axis=0)  # The nearest first.
        wild = ~(excess[places] < np.minimum(4 * (near[2] - near[0]), CLIFF / 3))
        band[places] = np.where(wild, -sign * np.fmax(near[2], near[0]), band[places])
    return band
