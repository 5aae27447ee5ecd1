"""Where an image suggests that objects be born."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class BirthMap:
    """A proposal only: it speeds the search up, and leaves the sampled law as it is.

    weight    rows and columns of non-negative numbers; a cell is drawn in proportion to its own
    a, b      the half-axes suggested, as maps like `weight` or as numbers; None for any size
    angle     likewise; None for any angle
    cell      the side of a cell in pixels; the first cell starts at the image's corner
    expected  about how many objects the map points at, from which the number of steps follows
    shapes    rows (x, y, a, b, angle) that need no refinement, if the map's maker has them
    """

    weight: np.ndarray
    a: np.ndarray | float | None = None
    b: np.ndarray | float | None = None
    angle: np.ndarray | float | None = None
    cell: float = 1.0
    expected: float = 0.0
    shapes: np.ndarray | None = None
