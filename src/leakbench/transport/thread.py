"""Calling a function of this process under a time-out."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from leakbench.transport.errors import TimedOutError

T = TypeVar("T")


def call_in_thread(function: Callable[[], T], timeout: float) -> T:
    """A thread cannot be killed, so one that hangs is left behind, as a daemon."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    if not wait([future], timeout).done:
        raise TimedOutError(timeout)
    return future.result()
