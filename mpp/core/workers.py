"""Where images, tiles and sweep points run: on this machine's threads, or on a Dask cluster."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any, Self, TypeVar

from mpp.core.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")

CONNECT_SECONDS = 10
CLUSTER_BACKLOG = 1024

_thread = threading.local()


class Workers:
    """Runs tasks side by side, inside a `with` block. Leaving it early stops the tasks.

    jobs       threads; by default one per core
    scheduler  the address of a Dask scheduler, whose workers are then used instead
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs={jobs} leaves nobody to work. Give 1 or more.")
        self.jobs = jobs or _cores()
        self.scheduler = scheduler
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._executor = self._cluster(self.scheduler) if self.scheduler else self._threads()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def map(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """`task(item)` for each item, in order. Items are taken only as workers come free."""
        waiting = enumerate(items)
        backlog = CLUSTER_BACKLOG if self.scheduler else 2 * self.jobs
        running: dict[Any, int] = {}
        finished: dict[int, Value] = {}
        turn = 0
        while True:
            for index, item in islice(waiting, backlog - len(running)):
                running[self._executor.submit(task, item)] = index
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                finished[running.pop(future)] = future.result()
            while turn in finished:
                yield finished.pop(turn)
                turn += 1

    def _threads(self) -> Executor:
        left = threading.Event()
        pool = ThreadPoolExecutor(self.jobs, "mpp", lambda: setattr(_thread, "left", left))
        self._cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        self._cleanup.callback(left.set)
        return pool

    def _cluster(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("A scheduler needs Dask: pip install '.[cluster]'.") from error
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
            ) from error
        self._cleanup.enter_context(client)
        if not client.nthreads():
            logging.getLogger("mpp").warning("Waiting for a worker: dask worker %s", address)
        return client.get_executor(pure=False)


def stop_if_abandoned(*_: object) -> None:
    """Called often by a task, as an observer of its chain: ends it once nobody waits for it."""
    if hasattr(_thread, "left") and _thread.left.is_set():
        raise CancelledError


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # A container may have only some cores.
    return len(allowed(0)) if allowed else os.cpu_count() or 1
