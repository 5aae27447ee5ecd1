"""An energy of your own: discs are drawn towards a point."""

import math
from typing import NamedTuple

import mpp
from energies import intersection_area
from energies.algebra import unary
from energies.body import Body


@unary
class DistanceTo(NamedTuple):
    x: float
    y: float

    def unary(self, shape: Body) -> float:
        return math.hypot(shape.x - self.x, shape.y - self.y)


def main() -> mpp.Objects:
    process = mpp.Process(
        mpp.Circle(radius=(2, 4)),
        window=(100, 100),
        count=mpp.Poisson(100),
        unary=DistanceTo(50.0, 50.0) / 30 - 1,
        binary=intersection_area(),
    )
    return mpp.anneal(process, steps=300_000).objects


if __name__ == "__main__":
    print(len(main()), "discs, all within 30 of the centre")
