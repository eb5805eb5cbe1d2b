"""Calls a loaded function, sync or async, and writes its result as a line of JSON."""

from __future__ import annotations

import asyncio
import inspect
import json
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from .shapes import ShapeError, is_record_itself, output_fields, plain_value, record_fields


class LoadError(Exception):
    """Raised when a redactor cannot be loaded. The message names the cause and the fix."""


@dataclass(frozen=True)
class Loaded:
    """Holds a loaded redactor, and what its own process knows of it for the stamp.

    `batch` takes several texts, and gives what `function` would for each.
    """

    function: Callable[..., Any]
    version: str | None
    config: dict[str, Any] = field(default_factory=dict)
    batch: Callable[[list[str]], list[Any]] | None = None


class FunctionCaller:
    def __init__(
        self, function: Callable[..., Any], batch: Callable[..., Any] | None = None
    ) -> None:
        self._function, self._batch = function, batch
        self._takes_known = _takes_known(function)
        # A loop is reused, since async clients bind to theirs, unless a hung call still holds it.
        self._idle_loops: list[asyncio.AbstractEventLoop] = []

    def __call__(self, text: str, known: dict[str, str], parsed: bool = False) -> bytes:
        """Return an output's fields as JSON, or `wrong_shape` with a message safe to print.

        With `parsed`, the function is given the object that `text` is the JSON of.
        """
        try:
            given = json.loads(text) if parsed else text
            result = self._function(given, **({"known": known} if self._takes_known else {}))
            if inspect.isawaitable(result):
                result = self._finish(result)
            # The text is parsed again, since the function may have changed its object.
            is_record = parsed or is_record_itself(result, text)
            line = _encode(
                record_fields(result, json.loads(text)) if is_record else output_fields(result)
            )
        except ShapeError as error:
            line = _encode({"wrong_shape": str(error)})
        except BaseException as error:  # sys.exit() too
            said = traceback.format_exception_only(type(error), error)
            line = _encode({"error": "".join(said).strip()})
        return line

    def batch(self, texts: list[str]) -> bytes:
        """Return the outputs for several texts, or none on a fault: each is then sent alone."""
        try:
            results = self._batch(texts) if self._batch else []
            return _encode({"outputs": [output_fields(each) for each in results]})
        except Exception:
            return _encode({})

    def close(self) -> None:
        while self._idle_loops:
            self._idle_loops.pop().close()

    def _finish(self, result: Awaitable[Any]) -> Any:
        loop = self._idle_loops.pop() if self._idle_loops else asyncio.new_event_loop()
        try:
            return loop.run_until_complete(result)
        finally:
            self._idle_loops.append(loop)


def _encode(fields: dict[str, Any]) -> bytes:
    """Encode JSON as UTF-8 without escapes, so that the size limit is fair to every alphabet."""
    line = json.dumps(fields, default=plain_value, ensure_ascii=False, skipkeys=True)
    return line.encode(errors="backslashreplace")  # which makes a lone surrogate a JSON escape


def _takes_known(function: Callable[..., Any]) -> bool:
    if not callable(function):
        raise LoadError(f"It is of type {type(function).__name__}. Name a function.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # native functions need not have one
        return False
    takes_known = "known" in signature.parameters
    try:
        signature.bind("", **({"known": {}} if takes_known else {}))
    except TypeError as error:
        raise LoadError(
            f"It cannot be called with the text alone: {error}. Define it as f(text) or "
            "f(text, known)."
        ) from None
    return takes_known
