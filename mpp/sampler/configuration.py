"""The state of a chain: a set of objects with its energy."""

import math

import numpy as np

from mpp.core.compiling import compiled_scalar
from mpp.sampler.energy import Energy, energy_of
from mpp.sampler.grid import empty_grid
from mpp.sampler.process import Process
from mpp.sampler.store import Store, empty_store, grown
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
        grid = empty_grid(process.window, process.reach, max(process.mean_count / 4, 2**12))
        self.store = empty_store(grid, records(process.forms))
        if fixed is not None:
            self.add(fixed)
            self.state.fixed, self.state.energy = self.state.rows, 0.0
            self.store.counts[:] = 0
        if objects is not None:
            self.add(objects)

    def __len__(self) -> int:
        return int(self.state.rows - self.state.fixed)

    @property
    def state(self) -> np.record:
        return self.store.state[0]

    @property
    def energy(self) -> float:
        """The running sum of the accepted changes."""
        return float(self.state.energy)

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
        if self.state.must_grow:
            self.store = grown(self.store)

    @property
    def _free(self) -> np.ndarray:
        return self.store.rows[self.state.fixed : self.state.rows]


@compiled_scalar
def _add(store: Store, energy: Energy, rows: np.ndarray) -> int:
    """Add rows until the store must grow, and return how many."""
    for i in range(len(rows)):
        store.begin()
        store.stage_birth(body_of(rows, i, store.forms))
        energy.commit(store, energy.change(store, math.inf))
        if store.state[0].must_grow:
            return i + 1
    return len(rows)
