"""Runs jobs on threads that each load a worker of their own."""

import resource
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from leakbench.errors import LeakbenchError
from leakbench.transport.thread import start_thread


class Worker(Protocol):
    def load(self) -> None: ...

    def close(self) -> None:
        """Release the worker.

        It may be called twice, without `load`, or from another thread during a job.
        """


WorkerT = TypeVar("WorkerT", bound=Worker)
ItemT = TypeVar("ItemT")
T = TypeVar("T")

_JOBS_PER_WORKER = 2  # one running and one waiting, so that none is idle while a result is judged
_FILES_PER_TARGET, _OWN_FILES = 10, 64  # pipes, sockets and an event loop


def raise_open_file_limit(targets: int) -> None:
    """Raise the limit on open files to what this many targets need.

    A call that found no file descriptor free would be counted against the target.
    """
    needed = _OWN_FILES + _FILES_PER_TARGET * targets
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (ValueError, OSError):
            raise LeakbenchError(
                f"These workers need about {needed:,} open files, which is over this system's "
                "limit. Use fewer --workers, or raise `ulimit -Hn`."
            ) from None


class WorkerPool(Generic[WorkerT]):
    """Loads workers in parallel, gives them jobs, and closes them, which ends the calls in flight.

    A lone worker runs in the caller's own thread. Other threads are daemons, unlike a
    `ThreadPoolExecutor`'s, so that a function that hangs cannot keep the process from ending.
    """

    def __init__(self, workers: Sequence[WorkerT]) -> None:
        self._workers = workers
        self._jobs: SimpleQueue[tuple[Callable[[WorkerT, Any], Any], Any, Future[Any]] | None]
        self._jobs = SimpleQueue()
        self._is_stopped = self._has_failed = False

    def start(self) -> None:
        """Load every worker. Call `stop` afterwards, even if this fails."""
        if len(self._workers) == 1:
            self._workers[0].load()
            return
        loads: list[Future[None]] = [Future() for _ in self._workers]
        for worker, loaded in zip(self._workers, loads, strict=True):
            start_thread(self._serve, worker, loaded)
        wait(loads)
        for loaded in loads:
            loaded.result()

    def stop(self) -> None:
        self._is_stopped = True
        for _ in self._workers:
            self._jobs.put(None)
        first, *others = self._workers
        closers = [start_thread(each.close) for each in others]
        first.close()
        wait(closers)
        for closer in closers:
            closer.result()

    def map(
        self,
        work: Callable[[WorkerT, ItemT], T],
        items: Iterable[ItemT],
        size: Callable[[T], int],
        most_held: int,
    ) -> Iterator[T]:
        """Yield the result of `work` for each item, in the items' order.

        An error in any job is raised at once. Later jobs go on past a slow one until the sizes of
        the results that wait for it reach `most_held`.
        """
        if len(self._workers) == 1:
            yield from (work(self._workers[0], item) for item in items)
            return
        slots = _JOBS_PER_WORKER * len(self._workers)
        pending: deque[Future[tuple[T, int]]] = deque()
        ended: SimpleQueue[Future[tuple[T, int]]] = SimpleQueue()
        held = busy = 0

        def work_and_measure(worker: WorkerT, item: ItemT) -> tuple[T, int]:
            result = work(worker, item)
            return result, size(result)

        def wait_for_one_job() -> None:
            nonlocal held, busy
            held, busy = held + ended.get().result()[1], busy - 1

        def take_first() -> T:
            nonlocal held
            result, its_size = pending.popleft().result()
            held -= its_size
            return result

        for item in items:
            while True:
                while not ended.empty():
                    wait_for_one_job()
                if len(pending) < slots:
                    break
                if pending[0].done():
                    yield take_first()
                elif busy < slots and held < most_held:
                    break
                else:
                    wait_for_one_job()
            pending.append(Future())
            pending[-1].add_done_callback(ended.put)
            self._jobs.put((work_and_measure, item, pending[-1]))
            busy += 1
        while pending:
            while not pending[0].done():
                wait_for_one_job()
            yield take_first()

    def _serve(self, worker: WorkerT, loaded: Future[None]) -> None:
        try:
            worker.load()
        except BaseException as error:
            loaded.set_exception(error)
            return
        loaded.set_result(None)
        if self._is_stopped:  # while it was loading
            worker.close()
        while (job := self._jobs.get()) and not (self._is_stopped or self._has_failed):
            work, item, future = job
            try:
                future.set_result(work(worker, item))
            except BaseException as error:
                self._has_failed = True
                future.set_exception(error)
