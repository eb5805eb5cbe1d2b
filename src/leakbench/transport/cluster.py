"""Calls functions on the workers of a Dask cluster."""

import logging
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import metadata
from typing import Any, TypeVar
from urllib.parse import urlsplit

from leakbench.errors import CallError, LeakbenchError
from leakbench.transport.thread import call_in_thread, start_thread

T = TypeVar("T")

CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 20.0  # with no worker, or no word from the scheduler
_LOOK_SECONDS = 1
_TASKS_PER_THREAD = 2  # one running and one on its way
_MAX_TASKS = 1024  # each has a thread here, and more would not speed this process up
_INSTALL = "The scheduler and every worker need this version of leakbench, with its dask extra."


class WorkersKilledError(CallError):
    """Raised when a task killed its worker each time that it ran."""


def scheduler_host(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        is_bare = not (parts.username or parts.password or parts.query or parts.path.strip("/"))
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and is_bare:
            return parts.hostname
    raise LeakbenchError("Write --cluster as the scheduler's address, such as tcp://HOST:8786.")


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError:
        raise LeakbenchError("--cluster needs an extra: pip install 'leakbench[dask]'") from None
    # The client would log a traceback for each fault that is reported here in a sentence.
    logger = logging.getLogger("distributed")
    with ExitStack() as cleanup:
        cleanup.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL + 1)
        try:
            client = Client(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise LeakbenchError(
                f"No Dask scheduler answered at {address} ({type(error).__name__}). Check the "
                "address that `dask scheduler` prints, and Dask's TLS settings for tls://."
            ) from None
        cleanup.callback(_quietly, client.close)
        yield Cluster(client, address)


class Cluster:
    """Runs tasks on a Dask cluster, from any thread.

    `hosts` are the workers' hosts, as the workers report them.
    """

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._allowed_hosts: list[str] | None = None
        self._checking, self._admission = threading.Lock(), threading.Lock()
        self._last_check, self._had_workers = 0.0, time.monotonic()
        while not (threads := self._threads()):
            time.sleep(_LOOK_SECONDS / 10)
        self.hosts = sorted({_host(worker) for worker in threads})
        self.slots = min(_TASKS_PER_THREAD * sum(threads.values()), _MAX_TASKS)
        self._in_flight = 0
        self._change = threading.Condition()

    def keep_to(self, hosts: list[str]) -> None:
        """Send tasks only to these hosts, even if a worker joins later from another."""
        self._allowed_hosts = hosts

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a function on a worker, and return its result.

        Dask moves a task whose worker dies, and gives up after a few deaths. It blames every task
        that those workers held, so the task then gets one more try with no other in flight.
        """
        task = dumps((function, arguments))
        with self._admission, self._change:
            self._in_flight += 1
        try:
            with suppress(WorkersKilledError):
                return self._result(task)  # type: ignore[no-any-return]
        finally:
            with self._change:
                self._in_flight -= 1
                self._change.notify_all()
        with self._admission:
            with self._change:
                self._change.wait_for(lambda: not self._in_flight)
            return self._result(task)  # type: ignore[no-any-return]

    def run_everywhere(self, function: Callable[..., None], *arguments: Any) -> None:
        """Run a clean-up function on every worker, and skip any that is out of reach."""
        _quietly(lambda: self._client.run(function, *arguments, on_error="ignore"))

    def _result(self, task: bytes) -> Any:
        from distributed import KilledWorker

        try:
            key = f"leakbench-{uuid.uuid4().hex}"
            future = self._client.submit(
                _run, task, _version(), key=key, workers=self._allowed_hosts
            )
            try:
                result, refusal = self._wait(future)
            finally:
                future.release()
        except KilledWorker:
            raise WorkersKilledError("Each of the cluster's workers that ran it died.") from None
        except LeakbenchError:
            raise
        except Exception as error:
            if self._client.status != "running":
                raise self._lost() from None
            raise LeakbenchError(
                f"The cluster could not run a task ({type(error).__name__}). {_INSTALL}"
            ) from None
        if refusal:
            raise LeakbenchError(f"On a worker of the cluster: {refusal}")
        return result

    def _wait(self, future: Any) -> Any:
        """Wait for a future's result, and check meanwhile that the cluster is alive.

        Dask's own time-out would cancel a fetch that other threads' results share.
        """
        fetched = start_thread(future.result)
        while not wait([fetched], _LOOK_SECONDS).done:
            with self._checking:
                if time.monotonic() - self._last_check > _LOOK_SECONDS:
                    self._threads()
                    self._last_check = time.monotonic()
        return fetched.result()

    def _threads(self) -> dict[str, int]:
        """Return each worker's number of threads, or raise if none has come for too long."""
        try:
            everyone = call_in_thread(self._client.nthreads, PATIENCE_SECONDS)
        except Exception:
            raise self._lost() from None
        threads = {
            worker: count
            for worker, count in everyone.items()
            if self._allowed_hosts is None or _host(worker) in self._allowed_hosts
        }
        now = time.monotonic()
        # After a spell with no need to look, the count starts anew.
        if threads or (self._last_check and now - self._last_check > 5 * _LOOK_SECONDS):
            self._had_workers = now
        if now - self._had_workers > PATIENCE_SECONDS:
            raise LeakbenchError(
                f"The cluster at {self._address} has had no workers for {PATIENCE_SECONDS:g} s. "
                f"Start some with `dask worker {self._address}`."
            )
        return threads

    def _lost(self) -> LeakbenchError:
        return LeakbenchError(f"The connection to the scheduler at {self._address} was lost.")


def dumps(value: Any) -> bytes:
    """Pickle a value with Dask, which also handles functions that no module holds."""
    from distributed.protocol import pickle as dask_pickle

    return bytes(dask_pickle.dumps(value))


def _run(task: bytes, version: str) -> tuple[Any, str | None]:
    """Run a pickled task on a worker, and return its result and any error message.

    It raises nothing, since a worker logs the arguments of a task that fails.
    """
    if version != _version():
        return None, f"It has leakbench {_version()}, and this is {version}. {_INSTALL}"
    try:
        function, arguments = pickle.loads(task)
        return function(*arguments), None
    except LeakbenchError as error:
        return None, str(error)
    except Exception as error:
        return None, f"It raised {type(error).__name__}. {_INSTALL}"


@cache
def _version() -> str:
    return metadata.version("leakbench")


def _host(worker: str) -> str:
    return urlsplit(worker).hostname or worker


def _quietly(function: Callable[[], Any]) -> None:
    with suppress(Exception):
        call_in_thread(function, CONNECT_SECONDS)
