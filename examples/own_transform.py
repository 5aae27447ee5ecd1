"""A transform of your own: a move that multiplies a circle's radius."""

import math
from typing import NamedTuple

import numpy as np

import mpp
from energies.compiled import part
from mpp.sampler.variates import Uniform
from mpp.sampler.views import UniformView


@part
class Zoom(NamedTuple):
    """(x, y, r, w) -> (x, y, r exp(rate (w - 1/2)), 1 - w), which is its own inverse."""

    rate: float

    def apply(self, source: np.ndarray, target: np.ndarray) -> None:
        target[0], target[1], target[3] = source[0], source[1], 1 - source[3]
        target[2] = source[2] * self.abs_jacobian(source)

    def inverse(self, source: np.ndarray, target: np.ndarray) -> None:
        self.apply(source, target)

    def abs_jacobian(self, source: np.ndarray) -> float:
        return math.exp(self.rate * (source[3] - 0.5))


def main() -> mpp.Objects:
    process = mpp.Process(mpp.Circle(radius=(1, 9)), window=(500, 500), count=mpp.Poisson(3000))
    zoom = mpp.Kernel(UniformView(1), UniformView(1), Uniform(1), Uniform(1), Zoom(2.0))
    start = process.draw(seed=0)
    return mpp.anneal(
        process, steps=300_000, kernels=[zoom], start=start, schedule=mpp.Constant(1)
    ).objects


if __name__ == "__main__":
    print(f"The mean radius stays at 5: {main().a.mean():.2f}")
