"""Keeps one long-lived process ready, and replaces it after a fault."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from leakbench.errors import CallError, LeakbenchError

T = TypeVar("T")


class Channel(Protocol):
    """Exchanges messages with a process, as `PythonProcess` and `LineProcess` do."""

    def exchange(self, message: bytes, timeout: float) -> bytes: ...
    def is_idle(self) -> bool: ...
    def kill(self) -> None: ...
    def close(self) -> None: ...


class Supervisor:
    """Sends messages to a process, and starts a new one when that fails.

    `start` returns a loaded process or raises `LeakbenchError`. Its time is not the call's.
    """

    def __init__(self, start: Callable[[], Channel]) -> None:
        self._start = start
        self._channel: Channel | None = start()

    def ask(self, message: bytes, timeout: float, read: Callable[[bytes], T]) -> T:
        """Send a message, and return what `read` makes of the reply.

        If `read` raises, the process may be out of step, so it is replaced too.
        """
        channel = self._idle_channel()
        try:
            return read(channel.exchange(message, timeout))
        except BaseException:
            self._discard()
            raise

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def _discard(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.kill()

    def _idle_channel(self) -> Channel:
        if self._channel is None or not self._channel.is_idle():
            self._discard()
            try:
                self._channel = self._start()
            except LeakbenchError as error:
                raise CallError(f"The target could not be restarted. {error}") from None
        return self._channel
