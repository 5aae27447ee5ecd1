"""Schedules: the temperature at each step.

A schedule is any callable `schedule(steps, planned, hot)` that gives the temperatures of an
array of step numbers, counted from 0, in a run of `planned` steps. `hot()` estimates a starting
temperature from the energy.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpp.core.errors import InputError

Hot = Callable[[], float]
Schedule = Callable[[np.ndarray, int, Hot], np.ndarray]
FALL = 1e-4  # With no end given, the last temperature is this share of the first.
COLDEST = 1e-300


class _Checked:
    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (value is None or callable(value) or 0 < value < math.inf):
                raise InputError(f"{name}={value} is out of range: a schedule needs it positive.")


@dataclass(frozen=True)
class Geometric(_Checked):
    """T = start · coolingⁱ. Unless `cooling` is given, the run finishes at `end`."""

    start: float | None = None
    end: float | None = None
    cooling: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cooling is not None and self.cooling >= 1:
            raise InputError(
                f"cooling={self.cooling} cannot anneal: it multiplies the temperature at each "
                "step. Choose a value strictly between 0 and 1, such as 0.9999."
            )

    def __call__(self, steps: np.ndarray, planned: int, hot: Hot) -> np.ndarray:
        start = self.start or hot()
        fall = self.end / start if self.end else FALL
        rate = math.log(self.cooling) if self.cooling else math.log(fall) / max(planned - 1, 1)
        temperatures = rate * steps  # In place from here: fresh memory costs more than exp.
        np.exp(temperatures, out=temperatures)
        temperatures *= start
        temperatures += COLDEST
        return temperatures


@dataclass(frozen=True)
class Logarithmic(_Checked):
    """T = start / log₂(i + 2)."""

    start: float | None = None

    def __call__(self, steps: np.ndarray, planned: int, hot: Hot) -> np.ndarray:
        return (self.start or hot()) / np.log2(steps + 2)


@dataclass(frozen=True)
class InverseLinear(_Checked):
    """1 / T = 1 / start + i · rate. Unless `rate` is given, the run finishes at `end`."""

    start: float | None = None
    end: float | None = None
    rate: float | None = None

    def __call__(self, steps: np.ndarray, planned: int, hot: Hot) -> np.ndarray:
        start = self.start or hot()
        rate = self.rate or (1 / (self.end or FALL * start) - 1 / start) / max(planned - 1, 1)
        return 1 / (1 / start + rate * steps)


@dataclass(frozen=True)
class Stepped(_Checked):
    """Holds each temperature of another schedule for `hold` steps."""

    schedule: Schedule = Geometric()
    hold: int = 1000

    def __call__(self, steps: np.ndarray, planned: int, hot: Hot) -> np.ndarray:
        return self.schedule(steps // self.hold, math.ceil(planned / self.hold), hot)


@dataclass(frozen=True)
class Constant(_Checked):
    """Sampling at a fixed temperature."""

    temperature: float = 1.0

    def __call__(self, steps: np.ndarray, planned: int, hot: Hot) -> np.ndarray:
        return np.full(len(steps), float(self.temperature))


SCHEDULES = {
    "geometric": Geometric,
    "logarithmic": Logarithmic,
    "inverse_linear": InverseLinear,
    "stepped": Stepped,
    "constant": Constant,
}
