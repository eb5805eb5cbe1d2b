"""Makes a target's calls on a cluster's workers. The executor treats it like any other."""

import pickle
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Output, TargetInfo
from leakbench.targets.target import Call, CallResult, Target
from leakbench.transport.cluster import Cluster, WorkersKilledError, dumps

_IDLE_SECONDS = 60  # a client that was killed cannot ask for its copies to be closed


class OnCluster(Target):
    """Sends the unloaded target with each task, so that a worker may join at any time."""

    def __init__(self, target: Target, cluster: Cluster, batch: int | None) -> None:
        self.info, self.host, self.appendix = target.info, target.host, target.appendix
        self.self_reported, self.batch_size = target.self_reported, batch or target.batch_size
        self._target, self._cluster = target, cluster
        self._key = uuid.uuid4().hex
        self._as_loaded: dict[str, bytes] = {}
        self._closing = threading.Lock()
        sent = target.another()
        sent.appendix = None
        try:
            self._sent = dumps(sent)
        except Exception as error:
            raise LeakbenchError(
                f"{self.info.name} cannot be sent to a cluster ({type(error).__name__}). Put it in "
                "a module that the workers can import, and name it as py:MODULE:NAME."
            ) from None

    def calls_for(self, text: str) -> int:
        return self._target.calls_for(text)

    def load(self, cleanup: ExitStack) -> Call:
        cleanup.callback(self._unload)
        try:
            self._ask([])
        except WorkersKilledError:
            raise LeakbenchError(
                f"The cluster's workers die as they load {self.info.name}. Give them more memory."
            ) from None
        loaded = msgspec.json.decode(self._as_loaded["info"], type=TargetInfo)
        self.info.version, self.info.config = loaded.version, loaded.config
        return lambda id, text, known: (
            self._ask([Case(id=id, text=text, known={**known})])[0].output
        )

    def answer_all(self, cases: Sequence[Case]) -> list[CallResult]:
        try:
            return self._ask(cases) if cases else []
        except WorkersKilledError as error:
            if len(cases) == 1:
                return [CallResult(Output(id=cases[0].id, error=str(error)))]
        return [answer for case in cases for answer in self.answer_all([case])]

    def _ask(self, cases: Sequence[Case]) -> list[CallResult]:
        if not self.self_reported:
            cases = [Case(id=case.id, text=case.text, known=case.known) for case in cases]
        request = self._key, self._sent, msgspec.json.encode(cases)
        info, answers = self._cluster.call(_answer, *request)
        if self._as_loaded.setdefault("info", info) != info:
            raise LeakbenchError(
                f"The cluster's workers do not all have the same {self.info.name}. Give each the "
                "same version and files."
            )
        return msgspec.json.decode(answers, type=list[CallResult])

    def _unload(self) -> None:
        if self._closing.acquire(blocking=False):  # the first copy to close does it for all
            self._cluster.run_everywhere(_close, self._key)


class _LoadedTargets:
    """Keeps, on a worker, as many loaded copies of one target as have been in use at once."""

    def __init__(self, key: str) -> None:
        self._all: list[Target] = []
        self._idle: list[Target] = []
        self._in_use = 0
        self._last_use = time.monotonic()
        threading.Thread(target=self._close_when_left, args=(key,), daemon=True).start()

    @classmethod
    @contextmanager
    def borrow(cls, key: str, sent: bytes) -> Iterator[Target]:
        with _lock:
            copies = _loaded[key] = _loaded.get(key) or cls(key)
            copies._in_use += 1
            target = copies._idle.pop() if copies._idle else None
        try:
            if target is None:
                target = pickle.loads(sent).__enter__()
                copies._all.append(target)
            try:
                yield target
            finally:
                copies._idle.append(target)
        finally:
            with _lock:
                copies._in_use -= 1
                copies._last_use = time.monotonic()

    def close(self) -> None:
        while self._all:
            self._all.pop().__exit__()

    def _close_when_left(self, key: str) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 10)
            with _lock:
                if not self._in_use and time.monotonic() - self._last_use > _IDLE_SECONDS:
                    if _loaded.get(key) is self:
                        del _loaded[key]
                    break
        self.close()


_loaded: dict[str, _LoadedTargets] = {}
_lock = threading.Lock()


def _answer(key: str, sent: bytes, request: bytes) -> tuple[bytes, bytes]:
    cases = msgspec.json.decode(request, type=list[Case])
    with _LoadedTargets.borrow(key, sent) as target:
        size = target.batch_size or 1
        batches = (cases[at : at + size] for at in range(0, len(cases), size))
        answers = [answer for batch in batches for answer in target.answer_all(batch)]
        return msgspec.json.encode(target.info), msgspec.json.encode(answers)


def _close(key: str) -> None:
    with _lock:
        copies = _loaded.pop(key, None)
    if copies:
        copies.close()
