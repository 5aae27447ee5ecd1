"""The state of a chain: a set of objects with its energy."""

import math
from typing import Any

import numpy as np

from mpp.core.compiling import compiled
from mpp.sampler.energy import Energy, energy_of
from mpp.sampler.grid import empty_grid
from mpp.sampler.process import Process
from mpp.sampler.store import Store, empty_store, grown, write_body
from mpp.shapes.body import body_of
from mpp.shapes.forms import records
from mpp.shapes.objects import COLUMNS, Objects


class Configuration:
    """Objects of a process. It starts from `objects`, or empty, and grows as needed.

    fixed   objects that interact with the others but never change, and are not counted
    cached  keep each object's unary energy and sum over pairs, or else compute them at each use
    """

    def __init__(
        self,
        process: Process,
        objects: Objects | None = None,
        fixed: Objects | None = None,
        cached: bool = True,
    ) -> None:
        self.process = process
        self.terms = energy_of(process, bool(cached))
        grid = empty_grid(process.window, process.reach, process.mean_count)
        self.store = empty_store(grid, records(process.forms))
        if fixed is not None:
            self.add(fixed)
            self.state.fixed, self.state.energy = self.state.rows, 0.0
            self.store.counts[:] = 0
        if objects is not None:
            self.add(objects)

    def __len__(self) -> int:
        return self._read("rows") - self._read("fixed")

    @property
    def state(self) -> np.record:
        return self.store.state[0]

    @property
    def energy(self) -> float:
        """The running sum of the accepted changes."""
        return self._read("energy")

    @property
    def must_grow(self) -> bool:
        return bool(self._read("must_grow"))

    @property
    def objects(self) -> Objects:
        return Objects(np.column_stack([self._free[name] for name in COLUMNS]), self.process.forms)

    @property
    def unary(self) -> np.ndarray:
        """The unary energy of each object."""
        return self._free["unary"].copy()

    def add(self, objects: Objects) -> None:
        """Add objects, whatever their energy."""
        rows = objects.among(self.process.forms).rows
        add = _add.specialise(self.store, self.terms, rows) if len(rows) else None
        while add and len(rows):
            rows = rows[add(self.store, self.terms, rows) :]
            self.make_room()

    def make_room(self) -> None:
        if self.must_grow:
            self.store = grown(self.store)

    def _read(self, field: str) -> Any:
        return self.store.state[field].item()  # Ten times as quick as through `state`.

    @property
    def _free(self) -> np.ndarray:
        return self.store.rows[self.state.fixed : self.state.rows]


@compiled
def _add(store: Store, energy: Energy, rows: np.ndarray) -> int:
    """How many rows it added: all, unless the store must grow."""
    for i in range(len(rows)):
        store.begin()
        write_body(store.rows[store.state[0].rows], body_of(rows, i, store.forms))
        store.state[0].births = 1
        energy.commit(store, energy.change(store, 0, 1, math.inf))
        if store.state[0].must_grow:
            return i + 1
    return len(rows)
