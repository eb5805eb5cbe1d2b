"""Loads a retrieval app's functions, which take and return JSON values, from one module."""

from __future__ import annotations

import atexit
import contextlib
import gc
import inspect
import io
import json
import logging
import sys
from collections.abc import Awaitable, Callable
from operator import attrgetter
from typing import Any

from . import function
from .calling import Loaded, LoadError
from .shapes import plain_value

READY, FLUSH, FINISH = "ready", "flush", "finish"


def load(source: str, names: dict[str, str]) -> Loaded:
    """Load the function that `names` gives for each role, and return one that calls any.

    They share a process, and so can share an index in memory.
    """
    loaded = function.load(source, "__name__")
    module = sys.modules[str(loaded.function)]
    functions: dict[str, Callable[[Any], Any]] = {
        READY: lambda _: None,
        FLUSH: _flush,
        FINISH: _finish,
    }
    for role, name in names.items():
        try:
            functions[role] = attrgetter(name)(module)
        except AttributeError:
            raise LoadError(f"{source} has no `{name}`. Name a function that it defines.") from None
        if not callable(functions[role]):
            raise LoadError(f"`{name}` is not a function. Name one that takes a dict.")

    def call(text: str, known: dict[str, str]) -> str | Awaitable[str]:
        result = functions[known["role"]](json.loads(text))
        write = _write if known["role"] == "ask" else lambda _: "null"

        async def finish() -> str:
            return write(await result)

        return finish() if inspect.isawaitable(result) else write(result)

    return Loaded(call, loaded.version, loaded.config)


def _write(reply: Any) -> str:
    return json.dumps(reply, default=plain_value)


def _finish(_: Any) -> None:
    """Run exit handlers and flush files, so that logs reach their sinks before the kill."""
    atexit._run_exitfuncs()
    _flush(None)


def _flush(_: Any) -> None:
    """Write out what log handlers and files hold in their buffers, as a clean exit would."""
    objects = gc.get_objects()
    for each in objects:
        if issubclass(type(each), logging.Handler) and getattr(each, "flushOnClose", True):
            with contextlib.suppress(Exception):
                each.flush()
    for each in objects:
        if issubclass(type(each), io.IOBase):
            with contextlib.suppress(Exception):
                if each.writable():  # a reader's lock may be held by a thread that is waiting
                    each.flush()
