"""The model and its samples, as users see them."""

import numpy as np
from numpy.typing import ArrayLike

from mpp.core.errors import InputError
from mpp.core.random import Seed
from mpp.dynamic import blocks
from mpp.dynamic.graph import NONE, Record
from mpp.dynamic.resampling import prepare, resample
from mpp.dynamic.storage import Storage

VALUE = np.int16
MOST_VALUES = np.iinfo(VALUE).max


class BudgetSpent(InputError):
    """The loop did not end. The sampler keeps the new model, and resumes when asked again."""

    def __init__(self, budget: int) -> None:
        super().__init__(
            f"No exact sample within the budget of {budget} draws: the constraints are too strong "
            "or cannot all hold. Weaken them, join strongly linked variables into blocks, or pass "
            "a larger budget."
        )


class Sampler:
    """Independent exact samples of  μ(x) ∝ Π w_v(x_v) · Π φ_e(x_e).

    Variables v and constraints e are known by the integer handles that adding them returns. All
    changes between two calls of `update` or `sample` form one batch. With `log=True`, weights and
    tables are given as their logarithms.
    """

    def __init__(self, copies: int = 1, seed: Seed = 0) -> None:
        if copies < 1:
            raise InputError(f"copies={copies} leaves nothing to sample. Ask for at least 1.")
        self.rounds = 0
        self._seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) >> 1
        self._storage = Storage()
        self._values = np.zeros((copies, 0), VALUE)
        self._trial = np.zeros(0, VALUE)
        self._changed: list[ArrayLike] = []
        self._now = 0

    def add_variables(
        self, weights: ArrayLike, *, log: bool = False, streams: ArrayLike | None = None
    ) -> np.ndarray:
        """Add a variable for each row of `weights` (..., values), and return their handles (...).

        `streams` are distinct numbers from 0 that name the variables' random numbers, by default
        their handles. Under one seed, a variable then draws alike in models that differ elsewhere.
        """
        logs = _logarithms(weights, 1, log)
        if logs.shape[-1] > MOST_VALUES:
            raise InputError(f"A variable has at most {MOST_VALUES} values, not {logs.shape[-1]}.")
        rows, first = logs.reshape(-1, logs.shape[-1]), self._storage.variables.used
        streams = first + np.arange(len(rows)) if streams is None else streams
        streams = np.array(streams, np.int64).reshape(len(rows))
        handles = self._storage.add_variables(np.ascontiguousarray(rows), streams)
        if (missing := len(self._storage.variables.array) - len(self._trial)) > 0:
            self._values = np.pad(self._values, ((0, 0), (0, missing)))
            self._trial = np.pad(self._trial, (0, missing))
        self._changed.append(handles)
        return handles.reshape(logs.shape[:-1])[()]

    def add_constraints(
        self, scopes: ArrayLike, tables: ArrayLike, *, log: bool = False
    ) -> np.ndarray:
        """Add a constraint for each row of `scopes` (..., arity), and return their handles (...).

        `tables` is one table for all, or one each. Its last axes follow the scope's variables.
        """
        scopes = np.atleast_1d(self._checked(scopes))
        logs = _logarithms(tables, scopes.shape[-1], log)
        sizes, rows = logs.shape[-scopes.shape[-1] :], scopes.reshape(-1, scopes.shape[-1])
        if logs.shape not in (sizes, scopes.shape[:-1] + sizes):
            raise InputError(f"Give one table for all scopes or one each, not shape {logs.shape}.")
        if (self._storage.variables.array["domain"][rows] != sizes).any():
            raise InputError(f"A table of shape {sizes} needs variables with that many values.")
        if any((rows[:, :axis] == rows[:, axis, None]).any() for axis in range(1, len(sizes))):
            raise InputError("A scope names a variable twice. Give each variable one axis.")
        each = np.broadcast_to(logs.reshape(-1, *sizes), (len(rows), *sizes))
        self._changed.append(rows.ravel())
        return self._storage.add_constraints(rows, each).reshape(scopes.shape[:-1])[()]

    def set_weights(self, variable: int, weights: ArrayLike, *, log: bool = False) -> None:
        record = self._variable(variable)
        self._storage.write(record.weights, _replacement(weights, (int(record.domain),), log))
        self._changed.append([variable])

    def set_table(self, constraint: int, table: ArrayLike, *, log: bool = False) -> None:
        record = self._constraint(constraint)
        scope = self._storage.scope(record)
        self._storage.write(record.table, _replacement(table, self._storage.sizes(scope), log))
        self._changed.append(scope)

    def remove_constraint(self, constraint: int) -> None:
        record = self._constraint(constraint)
        self._changed.append(self._storage.scope(record))
        self._storage.remove_constraint(record)

    def remove_variable(self, variable: int) -> None:
        """Remove a variable and its constraints. Its handle is never used again."""
        record = self._variable(variable)
        while record.slot != NONE:
            self.remove_constraint(self._storage.slots.array[record.slot].constraint)
        record.removed = True

    def join(self, variables: ArrayLike) -> None:
        """Make the variables a block, so that the constraints now inside it cost no rounds."""
        members = np.unique(self._checked(variables))
        records = self._storage.variables.array[members]
        if (records["block"] != members).any() or (records["next"] != NONE).any():
            raise InputError("Some of these variables are in a block already; blocks cannot meet.")
        if members.size:
            blocks.join(self._storage, members)
            self._changed.append(members)

    def update(self, budget: int | None = None) -> int:
        """Make every copy exact for the model as it now is, and return the draws that it took.

        `budget` limits each copy's draws: by default 10⁶, plus 100 for each changed variable.
        """
        if not self._changed:
            return 0
        graph, changed = self._storage.graph, np.concatenate(self._changed, dtype=np.int64)
        self._now += 1
        count, members = prepare(graph, changed, self._trial, self._now)
        if count and not members:
            raise InputError(
                f"The constraints in the block of variable {changed[count - 1]} cannot all hold. "
                "Change or remove one."
            )
        budget = 10**6 + 100 * members if budget is None else int(budget)
        start, changed = self._now, changed[:count]
        self._now, draws, finished = resample(
            graph, changed, self._values, self._trial, self._seed, start, budget
        )
        self.rounds += self._now - start
        if not finished:
            # Restoring the old values would be biased, since those that fail are not typical.
            self._changed = [changed, np.flatnonzero(graph.variables["stamp"] == self._now)]
            raise BudgetSpent(budget)
        self._changed = []
        return draws

    def sample(self, variables: ArrayLike | None = None) -> np.ndarray:
        """The values of `variables`, or of all by rising handle, with a first axis for the copy."""
        if variables is None:
            records = self._storage.variables
            variables = np.flatnonzero(~records.array["removed"][: records.used])
        handles = self._checked(variables)
        self.update()
        return self._values.take(handles, axis=1)

    def _checked(self, variables: ArrayLike) -> np.ndarray:
        handles, records = np.asarray(variables), self._storage.variables
        if handles.size and (
            handles.dtype.kind not in "iu"
            or handles.min() < 0
            or handles.max() >= records.used
            or records.array["removed"][handles].any()
        ):
            raise InputError("Not all of these are variables. Use the handles of add_variables.")
        return np.array(handles, np.int64, order="C")

    def _variable(self, handle: int) -> Record:
        records = self._storage.variables
        if not 0 <= handle < records.used or records.array[handle].removed:
            raise InputError(f"There is no variable {handle}. Use a handle from add_variables.")
        return records.array[handle]

    def _constraint(self, handle: int) -> Record:
        records = self._storage.constraints
        if not 0 <= handle < records.used or records.array[handle].arity == NONE:
            raise InputError(f"There is no constraint {handle}. Use a handle from add_constraints.")
        return records.array[handle]


def _logarithms(tables: ArrayLike, axes: int, log: bool) -> np.ndarray:
    """The logs of tables on the last `axes`, each scaled to a top of 1: less only wastes rounds."""
    logs = np.asarray(tables, np.float64)
    if not 0 < axes <= logs.ndim:
        raise InputError(f"Expected an axis for each variable, and at least one: got {logs.shape}.")
    if not log:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(logs)
    top = logs.max(axis=tuple(range(-axes, 0)), keepdims=True, initial=-np.inf)
    if not np.isfinite(top).all():
        raise InputError("Weights and tables must be finite, not negative and not all zero.")
    return logs - top


def _replacement(table: ArrayLike, shape: tuple[int, ...], log: bool) -> np.ndarray:
    logs = _logarithms(table, len(shape), log)
    if logs.shape != shape:
        raise InputError(f"Expected shape {shape}, not {logs.shape}. To resize, remove and add.")
    return logs
