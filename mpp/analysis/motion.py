"""Where moving objects will be next, by the drift of the field and their own course."""

import numpy as np
from scipy.spatial import KDTree

from mpp.analysis.matching import Spots

VOTERS, CHOICES = 100, 6  # Objects whose steps to their nearest tell the drift, and those nearest.
STRAY = 4  # A step may be so many times the median: for a random walk, all but 1 in 65,000.
PLAINLY = 0.6


class Motion:
    """A `Forecast` that learns from the links made so far.

    longest  the greatest distance from where an object is expected, in pixels, if the user knows
    """

    def __init__(self, spots: Spots, longest: float | None = None) -> None:
        self._spots, self._longest = spots, longest
        self._field = np.zeros((spots.planes.max(initial=0) + 1, spots.centres.shape[1]))
        self._pace = np.zeros(spots.centres.shape[1])
        self._moments = np.array([0.0, 1e-9])

    def __call__(
        self, ends: np.ndarray, here: np.ndarray, previous: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        planes, steps, centres, radii = self._spots
        elapsed, latest = steps[here[0]] - steps[ends], planes[ends] == planes[ends[-1]]
        drift, usual = _drift(centres[ends[latest]], centres[here], self._pace * elapsed[-1])
        self._field[planes[here[0]]] = self._field[planes[ends[-1]]] + drift
        self._pace = drift / elapsed[-1]
        own = self._velocities(ends, previous)
        before = self._velocities(previous[ends[latest]], previous)
        self._moments += np.sum(own[latest] * before), np.sum(before**2)
        persistence = np.clip(self._moments[0] / self._moments[1], 0, 1)
        carried = centres[ends] + self._field[planes[here[0]]] - self._field[planes[ends]]
        stray = np.maximum(STRAY * usual, 1.5 * np.linalg.norm(own, axis=1)) * np.sqrt(elapsed)
        reach = (
            np.full(len(ends), self._longest)
            if self._longest
            else np.maximum(stray, 2 * radii[ends])
        )
        return carried + persistence * own * elapsed[:, None], reach

    def _velocities(self, objects: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """Of each object's last step, less the field's; 0 if it has made none, or is −1."""
        planes, steps, centres, _ = self._spots
        before = np.where((objects < 0) | (previous[objects] < 0), objects, previous[objects])
        now, then = (centres[k] - self._field[planes[k]] for k in (objects, before))
        return (now - then) / np.maximum(steps[objects] - steps[before], 1)[:, None]


def _drift(before: np.ndarray, after: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift that carries most of the points onto the later ones, and the median miss."""
    voters, tree = before[:: len(before) // VOTERS + 1], KDTree(after)

    def settled(shift: np.ndarray) -> tuple[np.ndarray, float]:
        for _ in range(2 if len(voters) > 2 else 0):  # A pair has no majority.
            shift = np.median(after[tree.query(voters + shift)[1]] - voters, axis=0)
        return shift, float(np.median(tree.query(voters + shift)[0]))

    if len(voters) <= 2:
        return settled(0 * guess)
    nearest = tree.query(voters, range(1, min(CHOICES, len(after)) + 1))[1]
    shifts = (after[nearest] - voters[:, None]).reshape(-1, len(guess))
    crowding = KDTree(shifts).query(shifts, [max(len(voters) // 3, 3)])[0]
    steady, jolted = settled(guess), settled(shifts[crowding.argmin()])
    # In a lattice many shifts fit, and the field most likely goes on as it did.
    return jolted if jolted[1] < PLAINLY * steady[1] - 0.1 else steady
