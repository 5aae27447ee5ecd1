"""What only the pixels can tell: intensities, contact with the border, and the area searched.

It is measured by windows and kept in the result, so that outputs never need the image.
"""

import logging
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from mpp.io.image import Image
from mpp.io.masks import Regions
from mpp.io.polygons import burn, touching
from mpp.io.raster import Box, blocks, slices
from mpp.io.scale import EDGE, Scale
from mpp.result.layout import Layout
from mpp.result.probes import Probes, suffixes
from mpp.shapes.table import ObjectTable

BLOCK = 1024


class Searched(msgspec.Struct, frozen=True):
    """The valid pixels within the mask.

    area     in the image's unit, squared
    regions  the same within each polygon of the mask
    runs     a coarse map: of every `step`-th pixel in reading order, how many are valid,
             how many then are not, and so on
    """

    area: float
    regions: list[float] = []
    step: int = 1
    runs: list[int] = []

    def coarse(self, width: int) -> np.ndarray:
        """The coarse map, of an image so wide. If all is valid, it may be a single cell."""
        if not self.runs:
            return np.ones((1, 1), bool)
        in_reading_order = np.repeat(np.arange(len(self.runs)) % 2 == 0, self.runs)
        return in_reading_order.reshape(-1, -(-width // self.step))

    def polygon(self, window: tuple[float, ...], width: int) -> object:
        """The area as a shapely geometry in pixels, true to within `step` of them."""
        import shapely

        frame = shapely.box(*window)
        if len(self.runs) < 2:
            return frame
        from rasterio import Affine
        from rasterio.features import shapes

        valid = self.coarse(width)
        cells = Affine(self.step, 0, -EDGE, 0, self.step, -EDGE)
        found = shapes(valid.view(np.uint8), valid, transform=cells)
        parts = [shapely.geometry.shape(outline) for outline, _ in found]
        return shapely.union_all(shapely.make_valid(parts)) & frame


@dataclass(frozen=True, eq=False)
class Measured:
    """`columns` has a value for each of `rows`, the table's ids when it held these shapes."""

    shapes: ObjectTable
    ids: np.ndarray
    rows: np.ndarray
    columns: dict[str, np.ndarray]
    searched: Searched
    probes: Probes = field(default_factory=Probes)


def measure_pixels(image: Image, shapes: ObjectTable, ids: np.ndarray, layout: Layout) -> Measured:
    """The measures of every row, from one reading of the whole image."""
    sums, ground = _Sums(image, layout), _Ground(image)
    for box in blocks(image.height, image.width, BLOCK, BLOCK):
        ground.add(box, sums.add(box))
    if not ground.area:
        logging.getLogger("mpp").warning(f"{image.name}: every pixel is masked or has no data.")
    return Measured(shapes, ids, layout.ids, sums.columns(), ground.searched())


def with_probes(old: Measured, image: Image | None, layout: Layout, probes: Probes) -> Measured:
    """`old` with what `probes` add, in place of what its own did. Only to add needs the image."""
    columns = {name: values for name, values in old.columns.items() if not old.probes.adds(name)}
    if image is not None:
        image = image.with_stains() if probes.stains else image
        if probes.stains:
            own = _intensities(image, layout, layout.bounds, BLOCK)
            columns |= {name: values for name, values in own.items() if probes.adds(name)}
        columns |= probes.around(image, layout, np.arange(len(layout.ids)), columns)
    return replace(old, columns=columns, probes=probes)


def measure_again(
    old: Measured, image: Image | None, shapes: ObjectTable, ids: np.ndarray, layout: Layout
) -> Measured:
    """`old`, renewed around the shapes that came or went. With no image, new ones get blanks."""
    columns = {}
    _, now, before = np.intersect1d(layout.ids, old.rows, return_indices=True)
    for name, values in old.columns.items():
        columns[name] = np.full(
            len(layout.ids), np.nan if values.dtype == float else 0, values.dtype
        )
        columns[name][now] = values[before]
    if image is not None:
        image, changed = (
            image.with_stains() if old.probes.stains else image,
            _changed_bounds(old, shapes, ids),
        )
        stale = _meeting(layout.bounds, changed, layout.gap + 1)
        for name, values in _intensities(image, layout, layout.bounds[stale], BLOCK // 4).items():
            if name in columns:  # An old result may have had other channels.
                columns[name][stale] = values[stale]
        near = _meeting(layout.bounds, changed, layout.gap + old.probes.reach(image))
        for name, values in old.probes.around(image, layout, near, columns).items():
            columns[name][near] = values
    return Measured(shapes, ids, layout.ids, columns, old.searched, old.probes)


def is_searched(image: Image, points: np.ndarray) -> np.ndarray:
    """Which of the points (x, y) lie on a pixel that the image's mask selects."""
    rows, columns = (
        np.rint(points[:, ::-1]).astype(int).clip(0, (image.height - 1, image.width - 1)).T
    )
    searched = np.ones(len(points), bool)
    for top, left, height, width in blocks(image.height, image.width, BLOCK, BLOCK):
        here = (rows // BLOCK == top // BLOCK) & (columns // BLOCK == left // BLOCK)
        if image.mask and here.any():
            mask = image.mask.read((top, left, height, width))
            searched[here] = mask[rows[here] - top, columns[here] - left]
    return searched


def _intensities(
    image: Image, layout: Layout, bounds: np.ndarray, side: int
) -> dict[str, np.ndarray]:
    """The columns of all rows, which are right for those within `bounds`."""
    sums = _Sums(image, layout)
    for box in blocks(image.height, image.width, side, side):
        if len(touching(bounds, box)):
            sums.add(box)
    return sums.columns()


def _changed_bounds(old: Measured, shapes: ObjectTable, ids: np.ndarray) -> np.ndarray:
    _, now, before = np.intersect1d(ids, old.ids, return_indices=True)
    same = (shapes.objects.rows[now] == old.shapes.objects.rows[before]).all(axis=1)
    came = np.delete(shapes.bounds, now[same], axis=0)
    return np.vstack([came, np.delete(old.shapes.bounds, before[same], axis=0)])


def _meeting(bounds: np.ndarray, others: np.ndarray, reach: float) -> np.ndarray:
    """The indices of the bounds that come within `reach` of any of the others."""
    import shapely

    tree = shapely.STRtree(shapely.box(*(others + reach * np.array([-1, -1, 1, 1])).T))
    return np.unique(tree.query(shapely.box(*bounds.T))[0])


class _Sums:
    """Running sums over the pixels of each row's label."""

    def __init__(self, image: Image, layout: Layout) -> None:
        self.image, self.layout = image, layout
        rows, channels = len(layout.ids), len(image.raster.channels)
        self.pixels = np.zeros(rows, np.int64)
        self.border = np.zeros(rows, bool)
        self.sums = np.zeros((channels, rows))
        self.lows = np.full((channels, rows), np.inf)
        self.highs = np.full((channels, rows), -np.inf)

    def add(self, box: Box) -> np.ndarray:
        """Take in a window, and return its valid pixels."""
        top, left, height, width = box
        bands, around = self.image.read_all((top - 1, left - 1, height + 2, width + 2))
        bands, valid = bands[:, 1:-1, 1:-1], around[1:-1, 1:-1]
        labels = self.layout.paint(box)
        if not around.all():
            inner = (
                valid & around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
            )
            self.border[labels[~inner & (labels > 0)] - 1] = True
        inside = valid & (labels > 0)
        rows = labels[inside].astype(np.intp) - 1
        self.pixels += np.bincount(rows, minlength=len(self.pixels))
        for band, totals, lows, highs in zip(bands, self.sums, self.lows, self.highs, strict=True):
            values = band[inside].astype(float)
            totals += np.bincount(rows, values, len(totals))
            np.minimum.at(lows, rows, values)
            np.maximum.at(highs, rows, values)
        return valid

    def columns(self) -> dict[str, np.ndarray]:
        columns = {"pixels": self.pixels, "touches_border": self.border}
        means = self.sums / np.maximum(self.pixels, 1)
        kinds = {"mean": means, "min": self.lows, "max": self.highs, "sum": self.sums}
        for k, suffix in enumerate(suffixes(self.image)):
            for name, values in kinds.items():
                columns[f"intensity_{name}{suffix}"] = np.where(self.pixels, values[k], np.nan)
        return columns


class _Ground:
    """Running sums over the valid pixels."""

    def __init__(self, image: Image) -> None:
        self.scale, self.area = image.scale, 0.0
        self.regions = image.mask if isinstance(image.mask, Regions) else None
        self.region_areas = np.zeros(len(self.regions.names) if self.regions else 0)
        # A power of two, so that it divides the block.
        self.step = 1 << ((max(image.height, image.width) - 1) // BLOCK).bit_length()
        self.coarse = np.zeros((-(-image.height // self.step), -(-image.width // self.step)), bool)

    def add(self, box: Box, valid: np.ndarray) -> None:
        areas = _pixel_areas(self.scale, box)
        self.area += float(areas.sum(where=valid))
        coarse = valid[:: self.step, :: self.step]
        self.coarse[slices((box[0] // self.step, box[1] // self.step, *coarse.shape))] = coarse
        if self.regions:
            for k in touching(self.regions.bounds, box):
                part = _overlap(self.regions.bounds[k], box)
                within = burn(self.regions.polygons[k : k + 1], np.ones(1, int), part) > 0
                place = slices((part[0] - box[0], part[1] - box[1], *part[2:]))
                self.region_areas[k] += areas[place].sum(where=valid[place] & within)

    def searched(self) -> Searched:
        changes = np.flatnonzero(np.diff(self.coarse.ravel(), prepend=True))
        runs = np.diff(changes, prepend=0, append=self.coarse.size)
        return Searched(self.area, self.region_areas.tolist(), self.step, runs.tolist())


def _overlap(bounds: np.ndarray, box: Box) -> Box:
    """The part of a window that holds `bounds`."""
    first = np.maximum(np.floor(bounds[1::-1]), box[:2]).astype(int)
    last = np.minimum(np.ceil(bounds[:1:-1]) + 1, np.add(box[:2], box[2:])).astype(int)
    return (*first.tolist(), *(last - first).tolist())


def _pixel_areas(scale: Scale, box: Box, probes: int = 32) -> np.ndarray:
    """The area of each pixel of a window. Where it varies, it is found on a coarse grid."""
    top, left, height, width = box
    if not scale.varies:
        return np.broadcast_to(scale.size**2, (height, width))
    middles = (np.arange(probes) + 0.5) / probes
    grid = np.meshgrid(left + middles * width - EDGE, top + middles * height - EDGE)
    areas = np.linalg.det(scale.matrices(np.reshape(grid, (2, -1)).T)).reshape(probes, probes)
    rows, columns = (((np.arange(n) + 0.5) * probes / n).astype(int) for n in (height, width))
    return areas[np.ix_(rows, columns)]
