"""The parts of a large image that hold its labels, each seen just as it is within the whole."""

from collections import Counter
from dataclasses import replace

import numpy as np
import shapely

from mpp.io.image import Image
from mpp.io.raster import Pixels, Raster
from mpp.io.views import View
from mpp.maps.maps import Maps
from mpp.maps.windows import Box, partition
from mpp.study.fitting.labels import Labels, centres_of

LEAST_SIDE, DIAMETERS = 384, 8  # Of a piece, without its margin.
LEAST_MARGIN = 32


def pieces(image: Image, labels: Labels, pixels: float) -> list[tuple[Box, tuple[float, ...]]]:
    """The boxes with most labels, of so many `pixels` in all, each with the bounds of its core.

    The cores do not overlap. They are in the pixels of their box, whose margin is their context.
    """
    shape, diameter = (image.height, image.width), labels.diameter or 0
    cells = list(partition(shape, max(LEAST_SIDE, DIAMETERS * diameter)).values())
    top, left, height, width = np.transpose(cells)
    frames = shapely.box(left - 0.5, top - 0.5, left + width - 0.5, top + height - 0.5)
    checked = labels.searched if labels.checked is None else labels.checked
    places = [checked, *shapely.points(centres_of(labels.marks))]
    counts = Counter(shapely.STRtree(frames).query(places, "intersects")[1].tolist())
    chosen: list[tuple[Box, tuple[float, ...]]] = []
    for k, _ in counts.most_common():
        box = cells[k].grown(max(LEAST_MARGIN, round(diameter)), shape)
        if (pixels := pixels - box.height * box.width) < 0 and chosen:
            break
        chosen.append((box, tuple(np.subtract(frames[k].bounds, (box.left, box.top) * 2))))
    return chosen


def cut(maps: Maps, box: Box) -> Maps:
    """The maps of a box, with the estimates and statistics of the whole image."""
    view = maps.view
    inner = replace(view, image=_cut(view.image, box), flaws=view.flaws._replace(fill=None))
    beneath = maps.beneath and cut(maps.beneath, box)
    return replace(
        maps, image=_cut(maps.image, box), view=inner, beneath=beneath, stack=maps.stack or [view]
    )


def _cut(image: Image, box: Box) -> Image:
    return replace(image, raster=_Window(image.raster, box), mask=None)


class _Window(View):
    def __init__(self, raster: Raster, box: Box) -> None:
        super().__init__(raster)
        self.top, self.left, self.height, self.width = box

    def read(self, plane: int, box: tuple[int, int, int, int]) -> Pixels:
        return self.raster.read(plane, (self.top + box[0], self.left + box[1], *box[2:]))
