"""Threads that each load a member of their own, and do jobs with it."""

import contextvars
import resource
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from leakbench.errors import LeakbenchError


class Worker(Protocol):
    def load(self) -> None: ...

    def close(self) -> None:
        """It may come twice, with no `load`, and from another thread in the middle of a job."""


WorkerT = TypeVar("WorkerT", bound=Worker)
ItemT = TypeVar("ItemT")
T = TypeVar("T")

_JOBS_A_MEMBER = 2  # one in hand and one waiting, so that none is idle while a result is judged
_FILES_A_TARGET, _OWN_FILES = 10, 64  # pipes, sockets and an event loop


def raise_open_file_limit(targets: int) -> None:
    """A call that found no file descriptor free would be counted against the target."""
    needed = _OWN_FILES + _FILES_A_TARGET * targets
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
    """Members are loaded side by side, and closed side by side, which ends the calls in flight.

    A lone member works in the caller's own thread. The others' threads are daemons, unlike a
    `ThreadPoolExecutor`'s, so that a function that hangs cannot keep the process from ending.
    """

    def __init__(self, members: Sequence[WorkerT]) -> None:
        self._members = members
        self._jobs: SimpleQueue[tuple[Callable[[WorkerT, Any], Any], Any, Future[Any]] | None]
        self._jobs = SimpleQueue()
        self._is_stopped = self._has_failed = False

    def start(self) -> None:
        """Call `stop` afterwards, even if this fails."""
        if len(self._members) == 1:
            self._members[0].load()
            return
        loads: list[Future[None]] = [Future() for _ in self._members]
        for member, loaded in zip(self._members, loads, strict=True):
            _start_thread(self._serve, member, loaded)
        wait(loads)
        for loaded in loads:
            loaded.result()

    def stop(self) -> None:
        self._is_stopped = True
        for _ in self._members:
            self._jobs.put(None)
        first, *others = self._members
        closers = [_start_thread(each.close) for each in others]
        first.close()
        for closer in closers:
            closer.join()

    def map(
        self,
        work: Callable[[WorkerT, ItemT], T],
        items: Iterable[ItemT],
        size: Callable[[T], int],
        most_held: int,
    ) -> Iterator[T]:
        """The results in the items' order. A job that raises ends this at once, in any place.

        Others pass a slow job until the sizes of the results that wait for it reach `most_held`.
        """
        if len(self._members) == 1:
            yield from (work(self._members[0], item) for item in items)
            return
        slots = _JOBS_A_MEMBER * len(self._members)
        line: deque[Future[tuple[T, int]]] = deque()
        ended: SimpleQueue[Future[tuple[T, int]]] = SimpleQueue()
        held = busy = 0

        def work_and_weigh(member: WorkerT, item: ItemT) -> tuple[T, int]:
            result = work(member, item)
            return result, size(result)

        def note_one_end() -> None:
            nonlocal held, busy
            held, busy = held + ended.get().result()[1], busy - 1

        def take_first() -> T:
            nonlocal held
            result, its_size = line.popleft().result()
            held -= its_size
            return result

        for item in items:
            while True:
                while not ended.empty():
                    note_one_end()
                if len(line) < slots:
                    break
                if line[0].done():
                    yield take_first()
                elif busy < slots and held < most_held:
                    break
                else:
                    note_one_end()
            line.append(Future())
            line[-1].add_done_callback(ended.put)
            self._jobs.put((work_and_weigh, item, line[-1]))
            busy += 1
        while line:
            while not line[0].done():
                note_one_end()
            yield take_first()

    def _serve(self, member: WorkerT, loaded: Future[None]) -> None:
        try:
            member.load()
        except BaseException as error:
            loaded.set_exception(error)
            return
        loaded.set_result(None)
        if self._is_stopped:  # while it was loading
            member.close()
        while (job := self._jobs.get()) and not (self._is_stopped or self._has_failed):
            work, item, future = job
            try:
                future.set_result(work(member, item))
            except BaseException as error:
                self._has_failed = True
                future.set_exception(error)


def _start_thread(function: Callable[..., Any], *arguments: Any) -> threading.Thread:
    context = contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=(function, *arguments), daemon=True)
    thread.start()
    return thread
