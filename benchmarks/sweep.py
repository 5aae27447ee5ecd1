"""What a 100-point sweep on a 512 x 512 image costs beyond its annealing, on one core and two.

    python benchmarks/sweep.py [IMAGE]

The default image has 200 ellipses. Each run's result file is written; the figures are not drawn.
"""

import sys
import tempfile
import time
from unittest import mock

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.draw import ellipse

import mpp

GRID = {"cost": "2:5:10", "edge": "22:34:10"}


def ellipses(count: int = 200, side: int = 512) -> np.ndarray:
    generator, image = np.random.default_rng(0), np.zeros((side, side))
    for _ in range(count):
        centre, radii = generator.uniform(0, side, 2), generator.uniform(7, 12, 2)
        image[ellipse(*centre, *radii, image.shape, generator.uniform(0, np.pi))] = 1
    return gaussian_filter(image, 1) + generator.normal(0, 0.05, image.shape)


def timed_sweep(image: np.ndarray | str, jobs: int) -> tuple[float, float]:
    """The seconds in all, and those of annealing."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("mpp.study.sweeping.outputs.SweepFiles.write"),
    ):
        start = time.perf_counter()
        table = mpp.sweep(image, GRID, output=folder, jobs=jobs, preset="blobs")
        return time.perf_counter() - start, table["seconds"].sum(skipna=False)


def main() -> None:
    image = sys.argv[1] if len(sys.argv) > 1 else ellipses()
    mpp.sweep(image, {"cost": [3]}, preset="blobs")  # Loads the libraries and the compiled code.
    one, annealing = timed_sweep(image, jobs=1)
    print(f"one core:  {one:.1f} s, {one / annealing:.2f} x the {annealing:.1f} s of annealing")
    two, _ = timed_sweep(image, jobs=2)
    print(f"two cores: {two:.1f} s, {one / two:.2f} x as fast")


if __name__ == "__main__":
    main()
