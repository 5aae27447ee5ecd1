"""A Dask cluster as a pool of workers, whose failures end in one line and never in a wait."""

import io
import logging
import pickle
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

from mpp.core.compiling import inlined
from mpp.core.errors import InputError
from mpp.core.halt import Halt

try:
    import cloudpickle
    from distributed import Client, KilledWorker
    from distributed.comm import get_address_host_port
except ImportError as error:
    raise InputError("A scheduler needs Dask: pip install '.[cluster]'.") from error

ANSWER_SECONDS = 10  # For the scheduler.
WORKER_SECONDS = 30
POLL_SECONDS = 1

_preparing = threading.Lock()


class Cluster:
    backlog = 1024

    def __init__(self, address: str, prepare: Callable[[], object]) -> None:
        self._address, self._prepare = address, _Packer.packed(prepare)
        self._idle_since: float | None = None
        _check(address)
        with ExitStack() as cleanup:
            for log in map(logging.getLogger, ("distributed", "distributed.client")):
                cleanup.callback(log.setLevel, log.level)
                log.setLevel(logging.CRITICAL + 1)  # It would add tracebacks to our line.
            self._client = _connected(address)
            self._cleanup = cleanup.pop_all()
        self._executor = self._client.get_executor(pure=False)

    def close(self) -> None:
        with self._cleanup, suppress(OSError):
            self._client.close(timeout=POLL_SECONDS)

    def submit(self, task: Callable[[Any], Any], item: Any) -> Future:
        def mpp_task(*parcels: bytes) -> Any:  # Sent by value, so the scheduler needs no mpp.
            from mpp.core.cluster import unpack_and_run

            return unpack_and_run(*parcels)

        parcel = cloudpickle.dumps((task, item))
        try:
            return self._executor.submit(mpp_task, self._prepare, parcel)
        except Exception as error:
            raise self._lost() from error

    def some_done(self, futures: Collection[Future]) -> set[Future]:
        while not (done := wait(futures, POLL_SECONDS, FIRST_COMPLETED).done):
            self._check_alive()
        for future in done:
            error = CancelledError() if future.cancelled() else future.exception()
            if isinstance(error, CancelledError):
                raise self._lost()
            if isinstance(error, ImportError):
                raise Halt(f"A Dask worker lacks a package ({error}). Install it on each.")
            if isinstance(error, KilledWorker):
                raise Halt("One task has killed several Dask workers. Give them more memory.")
        return done

    def _check_alive(self) -> None:
        client, now = self._client, time.monotonic()
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=2 * ANSWER_SECONDS)
        except Exception as error:
            raise self._lost() from error
        if not threads and self._idle_since is None:
            logging.getLogger("mpp").info(f"Waiting for a worker: dask worker {self._address}")
        self._idle_since = None if threads else self._idle_since or now
        if now - (self._idle_since or now) > WORKER_SECONDS:
            raise Halt(
                f"The Dask scheduler has had no worker for {WORKER_SECONDS} s. "
                f"Start one with `dask worker {self._address}`, and run this again."
            )

    def _lost(self) -> Halt:
        return Halt(
            f"The Dask scheduler at {self._address} has stopped answering. Start it, and run this "
            "again: finished outputs are kept."
        )


def unpack_and_run(prepare: bytes, parcel: bytes) -> Any:
    """On a worker. A task may name classes that only `prepare` defines."""
    with _preparing:
        _unpacked(prepare)()
    task, item = pickle.loads(parcel)
    return task(item)


class _Packer(cloudpickle.Pickler):
    """Lists the functions that travel as code, such as the methods of a script's own term."""

    @classmethod
    def packed(cls, value: Any) -> bytes:
        packer = cls(file := io.BytesIO())
        packer.functions = []
        packer.dump(value)
        packer.dump(list(packer.functions))
        return file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.functions.append(value)
        return reduced


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Any:
    """No import has told Numba of the functions that came as code."""
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    value = unpickler.load()
    for function in unpickler.load():
        inlined(function)
    return value


def _connected(address: str) -> Client:
    """Dask's own timeout does not cover a program that takes the call and then says nothing."""
    clients = []

    def connect() -> None:
        with suppress(Exception):  # What answers may be any other program.
            clients.append(Client(address, timeout=ANSWER_SECONDS, set_as_default=False))

    (thread := threading.Thread(target=connect, daemon=True)).start()
    thread.join(2 * ANSWER_SECONDS)
    if not clients:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        )
    return clients[0]


def _check(address: str) -> None:
    with suppress(ValueError, NotImplementedError):
        host, port = get_address_host_port(address)
        if host and 0 < port < 1 << 16:
            return
    raise InputError(
        f"{address!r} is no address of a Dask scheduler. Give what it prints: tcp://HOST:8786."
    )
