"""A run of the chain, finished or not."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mpp.sampler.configuration import Configuration
from mpp.sampler.sampler import Sampler
from mpp.shapes.objects import Objects

TRACE_POINTS = 100


class Checkpoint(NamedTuple):
    step: int
    temperature: float
    energy: float
    objects: int
    tally: np.ndarray


@dataclass(eq=False)
class Run:
    """What `anneal` returns, and what its observers and stopping rules see on the way."""

    sampler: Sampler = field(repr=False)
    configuration: Configuration = field(repr=False)
    planned: int
    steps: int = 0
    seconds: float = 0.0  # Of annealing alone: neither compiling nor observers.
    history: list[Checkpoint] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.configuration)

    @property
    def objects(self) -> Objects:
        return self.configuration.objects

    @property
    def unary(self) -> np.ndarray:
        return self.configuration.unary

    @property
    def energy(self) -> float:
        return self.configuration.energy

    @property
    def temperature(self) -> float:
        return self.history[-1].temperature

    @property
    def acceptance(self) -> dict[str, tuple[int, int]]:
        """How many changes were proposed and accepted, by the name of the kernel."""
        totals = self._by_name(self.sampler.tally)
        return {name: (int(total[0]), int(total[1])) for name, total in totals.items()}

    @property
    def trace(self) -> dict[str, Any]:
        """Up to 100 points of the run. An acceptance rate covers the steps since the last point."""
        count = len(self.history)
        kept = np.linspace(count - 1, 0, min(count, TRACE_POINTS)).astype(int)[::-1]
        points = [self.history[k] for k in kept]
        tallies = np.diff([0 * self.sampler.tally, *(point.tally for point in points)], axis=0)
        rates = self._by_name(tallies.transpose(1, 2, 0))
        return {
            "step": np.array([point.step for point in points]),
            "temperature": np.array([point.temperature for point in points]),
            "energy": np.array([point.energy for point in points]),
            "count": np.array([point.objects for point in points]),
            "acceptance": {name: n[1] / np.maximum(n[0], 1) for name, n in rates.items()},
        }

    def result(self, image: Any = None) -> Any:
        """The objects as an `mpp.Result`, measured on `image` (an array or a path) if given."""
        from mpp.pipeline import result_of_run

        return result_of_run(self, image)

    @property
    def table(self) -> Any:
        """A pandas DataFrame with a row for each object."""
        return self.result().table

    def plot(self, kind: str = "overlay", ax: Any = None, **options: Any) -> Any:
        """The Axes of a figure, as for `Result.plot`."""
        return self.result().plot(kind, ax, **options)

    def save(self, path: str | Path) -> None:
        """Write one file, as for `Result.save`."""
        self.result().save(path)

    def advance(self, temperatures: np.ndarray) -> None:
        started = time.perf_counter()
        self.sampler.run(self.configuration, temperatures)
        self.seconds += time.perf_counter() - started
        self.steps += len(temperatures)
        tally = self.sampler.tally.copy()
        self.history.append(
            Checkpoint(self.steps, float(temperatures[-1]), self.energy, len(self), tally)
        )

    def _by_name(self, per_kernel: np.ndarray) -> dict[str, np.ndarray]:
        names = np.array([kernel.name for kernel in self.sampler.kernels])
        return {str(name): per_kernel[names == name].sum(axis=0) for name in dict.fromkeys(names)}
