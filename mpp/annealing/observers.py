"""Observers see the Run between compiled chunks. Any function of the Run can be one."""

from dataclasses import dataclass, field

from mpp.annealing.run import Run
from mpp.shapes.objects import Objects


@dataclass
class Snapshots:
    """Keeps the objects about `every` so many steps, by step, in `frames`."""

    every: int
    frames: dict[int, Objects] = field(default_factory=dict)

    def __call__(self, run: Run) -> None:
        if run.steps // self.every > next(reversed(self.frames), 0) // self.every:
            self.frames[run.steps] = run.objects


class Progress:
    """A progress bar on standard error, if that is a terminal. Use it in a `with` block."""

    def __init__(self) -> None:
        from tqdm import tqdm

        self._bar = tqdm(unit="step", unit_scale=True, disable=None, leave=False)

    def __call__(self, run: Run) -> None:
        self._bar.total = run.planned
        self._bar.set_postfix(objects=len(run), energy=f"{run.energy:.6g}", refresh=False)
        self._bar.update(run.steps - self._bar.n)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
