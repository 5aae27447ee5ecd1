"""An acceptance rule of your own: never go uphill."""

from typing import NamedTuple

import mpp
from energies import intersection_area
from energies.compiled import part
from mpp.annealing.run import Run


@part
class Downhill(NamedTuple):
    margin: float = 0.0

    def budget(self, u: float, ratio: float, temperature: float) -> float:
        """The largest change of energy to accept."""
        return -self.margin


def main() -> Run:
    process = mpp.Process(
        mpp.Circle(radius=(2, 4)),
        window=(60, 60),
        count=mpp.Poisson(100),
        unary=-1,
        binary=10 * intersection_area(),
    )
    return mpp.anneal(process, steps=100_000, acceptance=Downhill())


if __name__ == "__main__":
    print(f"The energy only fell, to {main().energy:.1f}")
