"""What a result keeps of the runs of the chain that made it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mpp.annealing.run import Run


class Record(NamedTuple):
    """`acceptance` holds, for each kernel, how many changes were proposed and accepted."""

    steps: int
    seconds: float
    objects: int
    acceptance: dict[str, Any]
    trace: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> "Record":
        return cls(run.steps, run.seconds, len(run.objects), run.acceptance, run.trace)

    @classmethod
    def pooled(cls, records: Sequence["Record"]) -> "Record":
        """The totals over tiles, with the trace of the tile that has the most objects."""
        acceptance: dict[str, Any] = {}
        for record in records:
            for kernel, counts in record.acceptance.items():
                acceptance[kernel] = np.add(acceptance.get(kernel, 0), counts)
        return cls(
            sum(record.steps for record in records),
            sum(record.seconds for record in records),
            sum(record.objects for record in records),
            acceptance,
            max(records, key=lambda record: record.objects).trace if records else {},
        )

    def to_dict(self, energy: float) -> dict[str, Any]:
        """Plain data. It leaves the time out, so that the same seed gives the same bytes."""
        facts = {"steps": self.steps, "acceptance": self.acceptance, "trace": self.trace}
        return msgspec.to_builtins({"energy": energy} | facts, enc_hook=lambda v: v.tolist())
