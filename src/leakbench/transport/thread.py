"""Calls a function in another thread, with or without a time-out."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from leakbench.transport.errors import TimedOutError

T = TypeVar("T")


def start_thread(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Call a function in a new daemon thread, and return the future of its result."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


def call_in_thread(function: Callable[[], T], timeout: float) -> T:
    """Call a function in a new thread, and raise `TimedOutError` if it takes too long.

    A thread cannot be killed, so one that hangs is left behind as a daemon.
    """
    future = start_thread(function)
    if not wait([future], timeout).done:
        raise TimedOutError(timeout)
    return future.result()
