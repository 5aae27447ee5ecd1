"""What a result keeps of the runs of the chain that made it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.annealing.run import Run


class Statistics(NamedTuple):
    """Of one window.

    energy      what its objects added to the image's
    acceptance  for each kernel, how many changes were proposed and accepted
    candidates  how many the greedy start chose from; 0 if the annealing started from nothing
    """

    energy: float
    steps: int
    seconds: float
    objects: int
    acceptance: dict[str, Any]
    trace: dict[str, Any]
    candidates: int = 0

    @classmethod
    def of(cls, run: Run) -> "Statistics":
        return cls(run.energy, run.steps, run.seconds, len(run), run.acceptance, run.trace)


def totals(windows: Sequence[Statistics]) -> dict[str, Any]:
    """A result's `run`: the sums over its windows, and the trace of that with the most objects.

    It leaves the time out, so that the same seed gives the same bytes.
    """
    acceptance: dict[str, Any] = {}
    for window in windows:
        for kernel, counts in window.acceptance.items():
            acceptance[kernel] = np.add(acceptance.get(kernel, 0), counts)
    facts = {
        "energy": float(sum(window.energy for window in windows)),
        "steps": sum(window.steps for window in windows),
        "candidates": sum(window.candidates for window in windows),
        "tiles": len(windows),
        "acceptance": acceptance,
        "trace": max(windows, key=lambda window: window.objects).trace if windows else {},
    }
    return msgspec.to_builtins(facts, enc_hook=lambda values: values.tolist())
