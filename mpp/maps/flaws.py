"""What a picture holds that is no part of the scene: hot pixels, a flat fill, a glaring caption.

None may change what is found elsewhere, so each is mended before any energy sees the image.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mpp.io.gaps import REACH, RING
from mpp.io.image import Image
from mpp.maps.voids import FIELD, Surface
from mpp.maps.windows import Box, Patch, sample

FENCE = 2  # A pixel this many spans beyond the span of all 3 x 3 patches may be wild.
LONELY = 4  # It is, if it stands this many times further from its neighbours than they spread.
LEAST_COUNTS = 8  # Fewer may be photons.
GLARE = 4  # A saturated mark is so many times brighter than all the rest.
RUN = 8  # Equal pixels in a line from a corner, which are the sign of a fill.
OVERVIEW_SIDE, LEAST_PICTURE = 1024, 64**2
OUTSIDE, EDGE = 2, 1


class Fill(NamedTuple):
    """The flat `value` around a picture. `places` marks cells as `OUTSIDE` it, or on its `EDGE`."""

    value: np.ndarray
    places: np.ndarray
    cell: int

    @property
    def pixels(self) -> int:
        """How many the picture has."""
        return int((self.places != OUTSIDE).sum()) * self.cell**2

    def covers(self, bands: np.ndarray, box: Box) -> np.ndarray:
        rows = np.arange(box.top, box.top + box.height) // self.cell
        places = self.places[rows][:, np.arange(box.left, box.left + box.width) // self.cell]
        flat = (bands == self.value[:, None, None]).all(axis=0)
        return _around(np.maximum, (places == OUTSIDE) | ((places == EDGE) & flat))


class Flaws(NamedTuple):
    """`span` is that of the sound values. Lone pixels beyond `fence` go; `limits` clip."""

    span: tuple[float, float] = (0.0, 0.0)
    fill: Fill | None = None
    fence: tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    surface: Surface | None = None

    @classmethod
    def of(cls, images: Sequence[Image], heights: bool) -> "Flaws":
        """The flaws of the first of `images`, with the range of values of them all."""
        flaws = cls(fill=_fill(images[0]))

        def samples() -> list[Patch]:
            shape = images[0].height, images[0].width
            return [each for image in images for each in sample(partial(flaws.read, image), shape)]

        if not (patches := samples()):
            return flaws
        if heights and Surface.may_be(images[0]):
            pixel = images[0].scale.metres
            if flaws.fill and pixel and flaws.fill.pixels * pixel**2 < FIELD:
                flaws = cls()  # A lone building on a ground of 0 is no picture in a collar.
                patches = samples()
            surface = Surface.of(patches, pixel)
            flaws = flaws._replace(surface=surface)
            patches = [(b, valid & ~np.isin(b[0], surface.voids)) for b, valid in patches]
        low, high = _solid_span(patches)
        margin = FENCE * (high - low)
        least, most = _span(patches)
        if least < low - margin or most > high + margin:
            flaws = flaws._replace(fence=(low - margin, high + margin))
            patches = samples()
        low, high = _span(patches)
        if not heights and (rest := _without_glare(patches, low, high)):
            low, high = rest
            flaws = flaws._replace(limits=(low - GLARE * (high - low), high + GLARE * (high - low)))
        return flaws._replace(span=(low, high))

    def read(self, image: Image, box: Box) -> Patch:
        """The mended bands of `box`, and which of its pixels show the scene."""
        margin = 2 * REACH + 2 if self.surface else 1 if self.fill or self.fence else 0
        wider = box.grown(margin, (image.height, image.width))
        bands, valid = image.read(wider)
        if self.fill:
            valid = valid & ~self.fill.covers(bands, wider)
        if self.surface:
            bands, valid = self.surface.mended(bands, valid)
        if self.fence:
            bands = np.stack([_without_wild(band, valid, *self.fence) for band in bands])
        if self.limits:
            bands = bands.astype(float).clip(*self.limits)
        top, left = box.top - wider.top, box.left - wider.left
        inner = np.s_[..., top : top + box.height, left : left + box.width]
        return bands[inner], valid[inner]


def _around(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
    """The least or greatest value in the 3 x 3 pixels about each, over the last two axes."""
    for _ in range(2):
        before, values = values, values.copy(order="K")
        extreme(values[..., 1:], before[..., :-1], out=values[..., 1:])
        extreme(values[..., :-1], before[..., 1:], out=values[..., :-1])
        values = values.swapaxes(-1, -2)
    return values


def _span(patches: Sequence[Patch]) -> tuple[float, float]:
    values = [bands if valid.all() else bands[:, valid] for bands, valid in patches if valid.any()]
    least = min((float(part.min()) for part in values), default=0.0)
    return least, max((float(part.max()) for part in values), default=0.0)


def _solid_span(patches: Sequence[Patch]) -> tuple[float, float]:
    """The span of the values that whole patches of 3 x 3 pixels reach."""
    whole = [(bands, _around(np.minimum, valid)) for bands, valid in patches]
    low, _ = _span([(_around(np.maximum, bands), valid) for bands, valid in whole])
    _, high = _span([(_around(np.minimum, bands), valid) for bands, valid in whole])
    return min(low, high), max(low, high)


def _without_wild(band: np.ndarray, valid: np.ndarray, low: float, high: float) -> np.ndarray:
    places = np.argwhere(valid & ((band < low) | (band > high)))
    rows, columns = np.moveaxis((places[:, None] + RING).clip(0, np.subtract(band.shape, 1)), 2, 0)
    value = band[*places.T].astype(float)
    sign = np.where(value > high, 1, -1)
    near = np.sort(sign[:, None] * band[rows, columns].astype(float))
    least = LEAST_COUNTS if band.dtype.kind in "iu" else 0
    wild = sign * value - near[:, 4] > np.maximum(LONELY * (near[:, 4] - near[:, 0]), least)
    band = band.copy()
    band[*places[wild].T] = (sign * near[:, 3])[wild]
    return band


def _noise(bands: np.ndarray, valid: np.ndarray) -> float:
    steps = np.diff(bands[0].astype(float))[valid[:, 1:] & valid[:, :-1]]
    return float(np.abs(steps).mean()) if len(steps) else 0.0


def _without_glare(patches: Sequence[Patch], low: float, high: float) -> tuple[float, float] | None:
    """The span of all but saturated marks, if these outshine a scene that has more than noise."""
    for end in (high, low):
        if sum(np.count_nonzero((bands == end) & valid) for bands, valid in patches) < RUN:
            continue
        rest = []
        for bands, valid in patches:
            middle = (low + high) / 2
            marks = np.asarray((bands > middle if end == high else bands < middle).any(axis=0))
            for _ in range(3):
                marks = _around(np.maximum, marks)
            rest.append((bands, valid & ~marks))
        least, most = _span(rest)
        few = sum(valid.sum() for _, valid in rest) > 0.8 * sum(valid.sum() for _, valid in patches)
        noise = max(_noise(*patch) for patch in rest) if high - low > GLARE * (most - least) else 0
        if few and noise and np.ptp(_solid_span(rest)) > 6 * noise:
            return least, most
    return None


def _fill(image: Image) -> Fill | None:
    """The fill around the picture, if one value runs from a corner and nothing else is near it."""
    for value in _corner_values(image):
        bands, valid = image.overview(OVERVIEW_SIDE)
        apart = np.abs(bands - value[:, None, None].astype(float)).max(axis=0)
        rest = valid & (apart > 0)
        if not (rest.any() and _noise(bands, rest)):
            continue
        # A background that is clipped has many pixels just above the clip.
        least, most = np.quantile(apart[rest], [0.03, 0.9])
        cell = math.ceil(max(image.height, image.width) / OVERVIEW_SIDE)
        clear = least > max(most / 25, 3 * (value.dtype.kind in "iu"))
        if clear and (picture := _picture(rest, cell)) is not None:
            places = np.where(picture, EDGE * _around(np.maximum, ~picture), OUTSIDE)
            return Fill(value, places.astype(np.uint8), cell)
    return None


def _corner_values(image: Image) -> list[np.ndarray]:
    values = {}
    for top, left in np.ndindex(2, 2) if min(image.height, image.width) > RUN else ():
        box = top * (image.height - RUN), left * (image.width - RUN), RUN, RUN
        bands, valid = image.read(box)
        for line in (bands[:, -top], bands[:, :, -left]):
            if valid.all() and (line == line[:, :1]).all():
                values[line[:, 0].tobytes()] = line[:, 0]
    return list(values.values())


def _picture(rest: np.ndarray, cell: int) -> np.ndarray | None:
    """The large, framed regions that make up nearly all of `rest`. Mere objects do not."""
    from scipy import ndimage
    from skimage.measure import regionprops

    regions = ndimage.label(rest)[0]
    areas, picture = np.bincount(regions.ravel()), np.zeros_like(rest)
    large = (areas > rest.sum() / 20) & (areas * cell**2 > LEAST_PICTURE)
    for region in regionprops(regions * large[regions]):
        start, end = np.reshape(region.bbox, (2, 2))
        reaches = min(*start, *(rest.shape - end)) == 0 or min((end - start) / rest.shape) > 0.8
        whole = region.area_filled
        if (reaches or whole > 0.95 * region.area_bbox) and whole > 0.9 * region.area_convex:
            picture[region.slice] |= region.image_filled
    return picture if (picture & rest).sum() > 0.8 * rest.sum() and not picture.all() else None
