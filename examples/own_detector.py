"""A term, a shape and a process of your own, on an image.

Run it, or use its words on the command line:

    mpp detect cells.tif --plugin own_detector.py --preset blobs --shape hexagon \
        --set 'unary=15 - 20 * step_up(2)'
"""

import math
from typing import NamedTuple

import numpy as np

import mpp
from energies import overlap_ratio
from energies.algebra import unary
from energies.body import Body
from energies.lookup import as_field, bilinear
from energies.scene import Scene


@unary
class StepUp(NamedTuple):
    field: np.ndarray
    gap: float

    def unary(self, shape: Body) -> float:
        total = 0.0
        for k in range(24):
            x, y, nx, ny = shape.outline(k, 24)
            step = self.gap / math.hypot(nx, ny)
            total += bilinear(self.field, x - step * nx, y - step * ny, 0)
            total -= bilinear(self.field, x + step * nx, y + step * ny, 0)
        return total / 24


def step_up(image: Scene, gap: float = 1.0) -> StepUp:
    """How much brighter the image is `gap` pixels inside the outline than as far outside."""
    return StepUp(as_field(image.grey), gap)


class Hexagon(mpp.Shape):
    def corners(self) -> list[tuple[float, float]]:
        return [(math.cos(k * math.pi / 3), math.sin(k * math.pi / 3)) for k in range(6)]


def discs(maps: Scene, cost: float = 0.6) -> mpp.Process:
    return mpp.Process(
        mpp.Circle(diameter=(14, 28)),
        window=maps.shape,
        count=mpp.Poisson(maps.grey.size / 500),
        unary=cost - step_up(maps),
        binary=5 * overlap_ratio(),
    )


def main() -> mpp.Result:
    y, x = np.indices((100, 150))
    image = 1.0 * (np.hypot(x % 50 - 25, y % 50 - 25) < 10)
    search = {"births": "outlines()", "descent": 100, "start": 0.01, "end": 0.001}
    return mpp.detect(image, discs, settings=search)


if __name__ == "__main__":
    print(main().table[["x", "y", "area"]])
