"""The pair correlation of objects' centres, against points scattered over the same ground."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mpp.core.errors import InputError
from mpp.result.border import clearances
from mpp.result.dimensions import DIAMETER, factor
from mpp.result.result import Result

BINS = 25
SPACINGS = 3  # The greatest distance, in mean distances between objects.
MOST_CENTRES = 2000  # Of one image, from which distances to all the others are counted.
FOR_MEAN, FOR_ENVELOPE = 20, 39
RATE = 2 / (FOR_ENVELOPE + 1)


class Correlation(NamedTuple):
    """`g` is 1 for no pattern. Scattered points leave `low` to `high` somewhere at the `RATE`."""

    distances: np.ndarray
    g: np.ndarray
    low: np.ndarray
    high: np.ndarray
    unit: str


def pair_correlation(results: Sequence[Result], seed: int = 0) -> Correlation | None:
    """Pooled over the results; None if none has two objects.

    Pairs at each distance are counted, and divided by the mean count among as many scattered
    points, which meet the same edges. The envelope is global: its width is the second greatest of
    the scattered patterns' greatest deviations, so its rate is exact (Ripley 1981).
    """
    if not (results := [result for result in results if len(result) > 1]):
        return None
    unit, generator = results[0].origin.scale.unit, np.random.default_rng(seed)
    times = np.array([factor(result.origin.scale.unit, unit) for result in results])
    if np.isnan(times).any():
        raise InputError("Distances with and without a pixel size cannot be pooled.")
    areas = np.array([result.measured.searched.area for result in results]) * times**2
    spacing = np.sqrt(areas.sum() / sum(map(len, results)))
    edges = np.linspace(0, min(SPACINGS * spacing, np.sqrt(np.median(areas)) / 2), BINS + 1)
    counts = np.zeros((1 + FOR_MEAN + FOR_ENVELOPE, BINS))
    for result, to_unit in zip(results, times, strict=True):
        scatter, matrix = _Ground(result, generator), to_unit * result.origin.scale.matrix
        for k, total in enumerate(counts):
            points = scatter.points() if k else generator.permutation(result.layout.centres)
            total += _pairs(points @ matrix.T, edges)
    seen = counts[1 : 1 + FOR_MEAN].any(axis=0)
    observed, scattered, others = np.split(counts[:, seen], [1, 1 + FOR_MEAN])
    # A count's deviation goes by its root, and roots deviate alike at every distance.
    expected, root = scattered.mean(axis=0), np.sqrt(scattered + 1).mean(axis=0)
    width = np.sort(np.abs(np.sqrt(others + 1) - root).max(axis=1, initial=0))[-2] + 1e-9
    low, high = (((root + way * width).clip(1) ** 2 - 1) / expected for way in (-1, 1))
    return Correlation((edges[1:] + edges[:-1])[seen] / 2, observed[0] / expected, low, high, unit)


class _Ground:
    """Where a result's centres could have been."""

    def __init__(self, result: Result, generator: np.random.Generator) -> None:
        searched, origin = result.measured.searched, result.origin
        valid = searched.coarse(origin.width)
        if result.choices.exclude_border:
            radius = np.median(result.measurements[DIAMETER]) / 2
            room = clearances(valid) * searched.step * origin.scale.size
            valid = room >= min(radius + origin.scale.size / 2, room.max())
        self._cells, self._columns = np.flatnonzero(valid), valid.shape[1]
        self._corner, far = np.reshape(origin.window, (2, 2))
        self._side = (far - self._corner) / valid.shape[::-1]
        self._count, self._generator = len(result), generator

    def points(self) -> np.ndarray:
        cells = self._cells[self._generator.integers(len(self._cells), size=self._count)]
        places = np.column_stack(np.divmod(cells, self._columns)[::-1])
        return self._corner + (places + self._generator.random(places.shape)) * self._side


def _pairs(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    every = KDTree(points, balanced_tree=False)
    some = every if len(points) <= MOST_CENTRES else KDTree(points[:MOST_CENTRES])
    return np.diff(some.count_neighbors(every, edges))
