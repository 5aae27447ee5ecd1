"""Where images, tiles and sweep points run: on this machine's threads, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, Self, TypeVar

from mpp.core.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")

_thread = threading.local()


class Workers:
    """Runs tasks side by side, inside a `with` block. Leaving it early stops the tasks.

    jobs       threads; by default one per core
    scheduler  the address of a Dask scheduler, whose workers are then used instead
    prepare    what a worker of the scheduler calls before it takes a task
    """

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        prepare: Callable[[], object] = tuple,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs={jobs} leaves nobody to work. Give 1 or more.")
        self.jobs, self.scheduler, self._prepare = jobs or _cores(), scheduler, prepare

    def __enter__(self) -> Self:
        self._pool: Any
        if self.scheduler:
            from mpp.core.cluster import Cluster

            self._pool = Cluster(self.scheduler, self._prepare)
        else:
            self._pool = _Threads(self.jobs)
            _thread.workers = self
        return self

    def __exit__(self, *_: object) -> None:
        _thread.workers = None
        self._pool.close()

    def map(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """`task(item)` for each item, in order. Items are taken only as workers come free."""
        waiting = enumerate(items)
        running: dict[Any, int] = {}
        finished: dict[int, Value] = {}
        turn = 0
        while True:
            for index, item in islice(waiting, self._pool.backlog - len(running)):
                running[self._pool.submit(task, item)] = index
            if not running:
                return
            for future in self._pool.some_done(running):
                finished[running.pop(future)] = future.result()
            while turn in finished:
                yield finished.pop(turn)
                turn += 1


class _Threads(ThreadPoolExecutor):
    def __init__(self, jobs: int) -> None:
        self.backlog, self._left = 2 * jobs, threading.Event()
        super().__init__(jobs, "mpp", setattr, (_thread, "left", self._left))

    def some_done(self, futures: Iterable[Future]) -> set[Future]:
        return wait(futures, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        self._left.set()
        self.shutdown(wait=False, cancel_futures=True)


def side_by_side(task: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """`task(item)` for each item: on the threads that this thread has started, if it has any."""
    workers = getattr(_thread, "workers", None)
    return list(workers.map(task, items) if workers else map(task, items))


def stop_if_abandoned(*_: object) -> None:
    """Called often by a task, as an observer of its chain: ends it once nobody waits for it."""
    if hasattr(_thread, "left") and _thread.left.is_set():
        raise CancelledError


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # A container may have only some cores.
    return len(allowed(0)) if allowed else os.cpu_count() or 1
