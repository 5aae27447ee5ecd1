"""A shape of your own: hexagons, packed without overlap."""

import math

import mpp
from energies import intersection_area


class Hexagon(mpp.Shape):
    def corners(self) -> list[tuple[float, float]]:
        return [(math.cos(k * math.pi / 3), math.sin(k * math.pi / 3)) for k in range(6)]


def main() -> mpp.Objects:
    process = mpp.Process(
        Hexagon(diameter=(8, 12), aspect=1.3),
        window=(60, 60),
        count=mpp.Poisson(50),
        unary=-1,
        binary=10 * intersection_area(),
    )
    return mpp.anneal(process, steps=300_000, schedule=mpp.Geometric(1, 0.01)).objects


if __name__ == "__main__":
    print(len(main()), "hexagons")
