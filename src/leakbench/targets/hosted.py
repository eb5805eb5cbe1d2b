"""Provides the base class of targets that run Python code in another process.

That process is a worker that holds a `standalone.host.Host`. `--python` names its interpreter.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Case, Output, TargetInfo
from leakbench.spelling.json_text import is_json
from leakbench.targets.catalogue import built_in_kinds
from leakbench.targets.replies import read_batch_reply, read_function_reply
from leakbench.targets.standalone.host import Host
from leakbench.targets.target import Call, LoadTimeout, Options, Setup, Target
from leakbench.transport.decoding import decode_json
from leakbench.transport.log import ProcessLog
from leakbench.transport.python_process import PythonProcess
from leakbench.transport.supervisor import Channel, Supervisor


class HostedOptions(Options, frozen=True):
    load_timeout: LoadTimeout = None
    python: str | None = None


class Hosted(Target):
    """Calls the function that a loader, named in `standalone/host.py`, makes of `arguments`."""

    _wants_parsed = False

    def __init__(
        self,
        setup: Setup,
        options: HostedOptions,
        info: TargetInfo,
        loader: str,
        arguments: Mapping[str, Any],
    ) -> None:
        self.info = info
        self._setup = setup
        self._python = options.python
        self._load_timeout = setup.load_timeout(options.load_timeout)
        self._loader = loader
        self._arguments = arguments
        self._first_load: dict[str, Any] | None = None

    def load(self, cleanup: ExitStack) -> Call:
        log = cleanup.enter_context(closing(ProcessLog(self._setup.log)))
        supervisor = cleanup.enter_context(closing(Supervisor(lambda: self._start(log))))

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            parsed = self._wants_parsed and is_json(text)
            message = json.dumps({"text": text, "known": dict(known), "parsed": parsed}).encode()
            reply = supervisor.ask(message, self._setup.timeout, bytes)
            return read_function_reply(reply, id, self._setup.limits)

        def call_batch(cases: Sequence[Case]) -> list[Output]:
            message = json.dumps({"texts": [case.text for case in cases]}).encode()
            reply = supervisor.ask(message, self._setup.timeout, bytes)
            return read_batch_reply(reply, len(cases), self._setup.limits)

        self._call_batch = call_batch
        return call

    def _start(self, log: ProcessLog) -> Channel:
        message = json.dumps({"loader": self._loader, "arguments": self._arguments}, default=str)
        with ExitStack() as on_failure:
            try:
                channel = PythonProcess(
                    Host(), log, self._setup.limits, self._load_timeout, self._interpreter()
                )
                on_failure.callback(channel.kill)
                reply = channel.exchange(message.encode(), self._load_timeout)
                self._accept(decode_json(reply, Limits()))
            except CallError as fault:
                fix = "Import it in Python to see why."
                if self._python:
                    fix = f"Check that {self._python} is Python 3.9 or later, and can import it."
                raise self.load_error(fault, self._load_timeout, fix) from None
            on_failure.pop_all()
        return channel

    def _interpreter(self) -> str | None:
        if self._python is None:
            return None
        # Links are not followed: a virtual environment's python is a link out of it.
        python = shutil.which(Path(self._python).expanduser())
        if python is None:
            raise LeakbenchError(
                f"--python {self._python} is not a program. Name the interpreter itself, such as "
                ".venv/bin/python."
            )
        return python

    def _accept(self, loaded: dict[str, Any]) -> None:
        if "error" in loaded:
            fix = ""
            if loaded["is_missing_module"]:
                fix = " Install it, or name its environment with --python."
                if (kind := built_in_kinds().get(self._setup.kind)) and kind.install:
                    where = f"{self._python} -m " if self._python else ""
                    fix = f" Install it with: {where}{kind.install}"
            raise LeakbenchError(f"Cannot load {self.info.name}. {loaded['error']}{fix}")
        # A file that is edited during the run must not be run under the old stamp.
        self._first_load = self._first_load or loaded
        if loaded != self._first_load:
            raise LeakbenchError(f"{self.info.name} has changed since the run began. Put it back.")
        self.info.version = loaded["version"]
        self.info.config |= loaded["config"]
        if self._python:
            self.info.config["python"] = loaded["python"]
