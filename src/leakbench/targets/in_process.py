"""Runs a Python callable that is passed in. It stays in this process, so that closures work."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import Output, TargetInfo
from leakbench.spelling.json_text import is_json
from leakbench.targets.replies import read_function_reply
from leakbench.targets.stamping import digest
from leakbench.targets.standalone.calling import FunctionCaller, LoadError
from leakbench.targets.standalone.source_files import is_users, stamp_of, with_imports
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.errors import too_large
from leakbench.transport.thread import call_in_thread


class _CallableOptions(Options, frozen=True):
    parsed: bool = False


class InProcess(Target):
    def __init__(self, setup: Setup, function: Callable[..., Any]) -> None:
        self._wants_parsed = setup.read_options(_CallableOptions).parsed
        # The repr of a partial or an instance shows its arguments, so only the name is used.
        named: Any = function if hasattr(function, "__qualname__") else type(function)
        module = getattr(named, "__module__", "builtins")
        self.info = TargetInfo(f"py:{module}:{named.__qualname__}", config=_code_stamp(function))
        if self._wants_parsed:
            self.info.config["parsed"] = True
        self._setup = setup
        self._function = function

    def load(self, cleanup: ExitStack) -> Call:
        limits = self._setup.limits
        try:
            caller = cleanup.enter_context(closing(FunctionCaller(self._function)))
        except LoadError as error:
            raise LeakbenchError(f"Cannot load {self.info.name}. {error}") from None

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            parsed = self._wants_parsed and is_json(text)
            reply = call_in_thread(lambda: caller(text, dict(known), parsed), self._setup.timeout)
            if len(reply) > limits.reply_bytes:
                raise too_large(limits)
            return read_function_reply(reply, id, limits)

        return call


def _code_stamp(function: Any) -> dict[str, str]:
    """Return hashes of the function's file, and of the user's modules that the file imports.

    Of a file that is calling leakbench, only the function counts: the call may gain `resume=True`.
    """
    while isinstance(function, partial):
        function = function.func
    named = inspect.unwrap(function if hasattr(function, "__qualname__") else type(function))
    stamp: dict[str, str] = {}
    with suppress(OSError, TypeError):  # it has no source, as when it was typed at a prompt
        name = inspect.getfile(named)
        if not is_users(file := Path(name).resolve()):
            return {}
        if all(frame.f_code.co_filename != name for frame, _ in traceback.walk_stack(None)):
            stamp["source_sha256"] = digest(file.read_bytes())
        elif named.__name__ != "<lambda>":  # whose source is the whole line around it
            stamp["source_sha256"] = digest(inspect.getsource(named).encode())
        stamp |= stamp_of(with_imports([file]) - {file})
    return stamp
