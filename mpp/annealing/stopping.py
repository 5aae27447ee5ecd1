"""Rules that end a run before its planned steps. Any function of the Run can be one."""

import bisect
from dataclasses import dataclass

from mpp.annealing.run import Run


@dataclass(frozen=True)
class Plateau:
    """The energy has stayed within `tolerance` of its size for `steps` steps."""

    steps: int
    tolerance: float = 1e-4

    def __call__(self, run: Run) -> bool:
        first = bisect.bisect_right(run.history, run.steps - self.steps, key=lambda at: at.step) - 1
        allowed = self.tolerance * abs(run.energy)
        return first >= 0 and all(
            abs(at.energy - run.energy) <= allowed for at in run.history[first:]
        )


@dataclass(frozen=True)
class WallTime:
    """The chain has run for `seconds`. The result then depends on the machine's speed."""

    seconds: float

    def __call__(self, run: Run) -> bool:
        return run.seconds >= self.seconds
