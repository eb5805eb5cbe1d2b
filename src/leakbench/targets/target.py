"""Defines `Target`, the base of every adapter, and what an adapter is given."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from leakbench.config import Limits
from leakbench.errors import BadReplyError, CallError, LeakbenchError
from leakbench.model import Case, Output, TargetInfo
from leakbench.transport.errors import EarlyRefusalError, TimedOutError

if TYPE_CHECKING:
    from leakbench.targets.safelist import Safelist

Call = Callable[[str, str, Mapping[str, str]], Output]
BatchCall = Callable[[Sequence[Case]], list[Output]]
LoadTimeout = Annotated[float, Meta(gt=0)] | None

_LEAST_LOAD_SECONDS = 30
_CALLS_PER_LOAD = 5


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """Serves as the base of each adapter's options."""


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Setup:
    """Holds a SPEC, split at its first colon into `kind` and `rest`, and the settings for it."""

    kind: str
    rest: str
    options: Mapping[str, Any]
    limits: Limits
    timeout: float
    log: Path | None

    def read_options(self, record: type[OptionsT]) -> OptionsT:
        names = record.__struct_fields__
        if "python" in self.options and "python" not in names:
            raise LeakbenchError(
                f"--python is for py: targets and the engines, not {self.kind}. Leave it out."
            )
        try:
            return msgspec.convert(self.options, record)
        except msgspec.ValidationError as error:
            takes = ", ".join(sorted(names)) or "no options"
            raise LeakbenchError(
                f"Bad option for {self.kind}: {error}. It takes {takes}."
            ) from None

    def load_timeout(self, option: float | None) -> float:
        return option or max(_LEAST_LOAD_SECONDS, _CALLS_PER_LOAD * self.timeout)


class Appendix(Protocol):
    """Builds a shareable file that a target adds to a run. It must hold no document text."""

    name: str

    def add(self, shareable_id: str, output: Output) -> None: ...

    def content(self) -> bytes: ...


class Watcher(Protocol):
    """Follows what a target sends on after it has answered.

    `seconds` is how long that may take, and `folder` is a private place for outputs that wait.
    """

    seconds: float
    folder: Path | None

    def changed(self) -> set[str]:
        """Return the ids of the cases for which something has come since the last call."""

    def late_output(self, id: str, text: str, earlier: str) -> Output | None:
        """Return what has come for a case, whose text was `text`, and is not in `earlier`."""

    def wait(self) -> None:
        """Wait until nothing more comes."""

    def wait_after(self, output: Output) -> None:
        """Wait as long as the target's habits require, for an output that is needed at once."""

    def finish(self) -> None:
        """Raise `LeakbenchError` if something came that no output holds."""


class CallResult(NamedTuple):
    """Holds an output, and a `refusal` if the call suggests that the settings are wrong.

    A refusal is safe to print. It ends the run if it comes on a layer's first call.
    """

    output: Output
    refusal: str | None = None


class Target(ABC):
    """Wraps a redactor. Entering loads it, and leaving ends its processes.

    Use `another` to get a copy for each thread. `info` is complete once it is entered. The other
    attributes are known before.
    """

    info: TargetInfo
    host: str | None = None  # that it sends text to
    synthetic_only: str | None = None  # the reason, if it must never get real text
    self_reported = False  # it is sent the labels, and grades itself
    safelist: "Safelist | None" = None
    appendix: Appendix | None = None
    holds_interpreter = False  # it computes in this process, so threads cannot speed it up
    batch_size: int | None = None  # the cases that `_call_batch` is given, if `load` sets that
    _call: Call | None = None
    _call_batch: BatchCall

    @property
    def remote_host(self) -> str | None:
        """Return `host`, or None if that is this machine."""
        if self.host is None:
            return None
        from leakbench.transport.urls import is_loopback

        return None if is_loopback(self.host) else self.host

    def calls_for(self, text: str) -> int:
        """Return how many requests a text takes, without retries."""
        return 1

    def answer(self, case: Case) -> Output:
        """Redact a case. Only a `self_reported` target overrides this, to read the labels."""
        return self(case.id, case.text, case.known)

    def answer_all(self, cases: Sequence[Case]) -> list[CallResult]:
        """Redact and time these cases, and return any error as an output.

        A batch that fails is redone a case at a time.
        """
        if len(cases) > 1:
            started = time.perf_counter()
            with suppress(CallError):
                pairs = zip(cases, self._call_batch(cases), strict=True)
                outputs = [self._checked(case.id, case.text, output) for case, output in pairs]
                share = (time.perf_counter() - started) / len(cases)
                return [CallResult(_timed(output, share)) for output in outputs]
        return [self._attempt(case) for case in cases]

    def _attempt(self, case: Case) -> CallResult:
        started, refusal = time.perf_counter(), None
        try:
            output = self.answer(case)
        except EarlyRefusalError as error:
            output, refusal = Output(id=case.id, error=error.later), str(error)
        except CallError as error:
            message = str(error).encode(errors="replace").decode()
            output = Output(id=case.id, error=message, usage=error.usage)
            if isinstance(error, BadReplyError):
                refusal = f"Cannot use {self.info.name}. {error}"
        return CallResult(_timed(output, time.perf_counter() - started), refusal)

    def watch(self) -> Watcher | None:
        """Return a watcher if text can be sent on after an answer. Call it before `another`."""
        return None

    def another(self) -> Self:
        """Return a copy for a further worker, before either is entered. They share `info`."""
        return copy.copy(self)

    @abstractmethod
    def load(self, cleanup: ExitStack) -> Call:
        """Start the redactor, and put what must be closed on `cleanup`."""

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._call = self.load(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._call = None
        self._cleanup.close()

    def __call__(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        """Redact a text. Raise `CallError`, or `BadReplyError` for a reply of the wrong shape."""
        if self._call is None:
            raise LeakbenchError("The target is not loaded. Call it inside a `with` block.")
        return self._checked(id, text, self._call(id, text, known))

    def _checked(self, id: str, text: str, output: Output) -> Output:
        if output.error is not None:
            raise CallError(output.error)
        for span in output.spans or ():
            if not 0 <= span.start <= span.end <= len(text):
                raise CallError(
                    f"The span from {span.start} to {span.end} is not inside the text's "
                    f"{len(text)} characters. Offsets count Unicode code points."
                )
        output.id = id
        return self.safelist.cancel(text, output) if self.safelist else output

    def load_error(self, fault: CallError, seconds: float, fix: str) -> LeakbenchError:
        """Return the error for a process that hung or died before it was sent any text."""
        if isinstance(fault, TimedOutError):
            return LeakbenchError(
                f"{self.info.name} was not ready in {seconds:g} s. If it is slow to load, add "
                "--option load_timeout=SECONDS."
            )
        return LeakbenchError(f"Cannot load {self.info.name}. {fault} {fix}")


def _timed(output: Output, seconds: float) -> Output:
    output.usage = {**(output.usage or {}), "seconds": round(seconds, 6)}
    return output
