"""Keeping canaries out of all that `rag` prints or shares.

The `rag` commands run inside `guarded_output()`. A job calls `watch` as soon as it knows its
canaries, and puts each file that is not private through `shareable` before writing it.
"""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO, TypeVar

from leakbench.errors import LeakbenchError
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries, texts_of

T = TypeVar("T")

# Fixtures that cannot be read have tokens too, which are known only by how they start.
_ANY_TOKEN = re.compile(r"canary[-_]phi[-_][a-z0-9]", re.IGNORECASE)
_watched: ContextVar[list[Canaries] | None] = ContextVar("watched", default=None)


class CanaryInOutputError(LeakbenchError):
    """Output was held back. The command exits with 1."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"A canary stood in {what}, so that was withheld. Take canaries out of ids, field "
            "names, reasons, paths and arguments: they belong in evidence and queries alone."
        )


def watch(canaries: Canaries) -> None:
    """Have the guard know these canaries, and their realistic values, until the command ends."""
    if (watched := _watched.get()) is not None:
        watched.append(canaries)


def shareable(content: T, what: str, *canaries: Canaries) -> T:
    """Return text, bytes or a record that holds no canary. `what` names it in the refusal."""
    if holds_canary(content, *canaries):
        raise CanaryInOutputError(what)
    return content


def holds_canary(content: Any, *canaries: Canaries) -> bool:
    """Look for any watched canary. Outside a command none is, so a job passes its own too."""
    text, watched = "\n".join(texts_of(content)), {*canaries, *(_watched.get() or ())}
    return bool(_ANY_TOKEN.search(text)) or any(each.find(text) for each in watched)


@contextmanager
def guarded_output() -> Iterator[None]:
    """Hold back each line of standard output and error until it has been scanned.

    From a line with a canary on, nothing is printed, and `CanaryInOutputError` is raised at the
    end. It also takes the place of any exception whose message has a canary.
    """
    watched = [Canaries(bundled_canaries())]
    streams = _GuardedStream(sys.stdout, watched), _GuardedStream(sys.stderr, watched)
    token = _watched.set(watched)
    try:
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            yield
    except BaseException as error:
        if holds_canary(list(_messages(error))):
            raise CanaryInOutputError("an error message") from None
        raise
    finally:
        _watched.reset(token)
        for stream in streams:
            stream.release()
        if any(stream.is_blocked for stream in streams):
            raise CanaryInOutputError("the command's output") from None


def _messages(error: BaseException | None) -> Iterator[str]:
    """Yield the messages and notes that an error's traceback would quote."""
    while error is not None:
        yield from (str(error), *getattr(error, "__notes__", ()))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


class _GuardedStream(io.StringIO):
    """Passes each whole line on to a stream, until one holds a canary."""

    def __init__(self, stream: TextIO, watched: list[Canaries]) -> None:
        super().__init__()
        self._stream, self._watched = stream, watched
        self.is_blocked = False

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def write(self, text: str) -> int:
        size = super().write(text)
        # A progress bar draws its line again after a carriage return.
        if "\r" in text or text.endswith("\n"):
            self.release()
        return size

    def release(self) -> None:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        self.is_blocked = self.is_blocked or holds_canary(text, *self._watched)
        if text and not self.is_blocked:
            self._stream.write(text)
            self._stream.flush()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()
