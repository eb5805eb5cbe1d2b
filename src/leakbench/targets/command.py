"""Implements `cmd:COMMAND` and `jsonl:COMMAND`."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from leakbench.errors import CallError
from leakbench.model import Output
from leakbench.targets.command_line import CodeWatch, command_info, require_program, split_command
from leakbench.targets.replies import OUTPUT_SHAPES, bad_reply, read_output
from leakbench.targets.target import Call, LoadTimeout, Options, Setup, Target
from leakbench.transport.decoding import decode_json, decode_text
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import LineProcess, run_command
from leakbench.transport.supervisor import Supervisor

_FIX = f'Answer each line with one line, {OUTPUT_SHAPES}, and copy the "id" into it.'


class Command(Target):
    """Pipes each document through a new process."""

    def __init__(self, setup: Setup) -> None:
        setup.read_options(Options)
        self._setup = setup
        self._argv = split_command(setup.rest, "the cmd: target")
        self.info = command_info("cmd", self._argv)

    def load(self, cleanup: ExitStack) -> Call:
        require_program(self._argv)
        log = cleanup.enter_context(closing(ProcessLog(self._setup.log)))
        code = CodeWatch(self._argv)

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            code.check()
            data = text.encode(errors="replace")
            reply = run_command(self._argv, data, log, self._setup.limits, self._setup.timeout)
            return Output(text=decode_text(reply))

        return call


class JsonLinesOptions(Options, frozen=True):
    load_timeout: LoadTimeout = None
    known: bool = False


class JsonLines(Target):
    """Keeps one process running, which answers each line of JSON with one."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = setup.read_options(JsonLinesOptions)
        self._argv = split_command(setup.rest, "the jsonl: target")
        self.info = command_info("jsonl", self._argv)
        self.info.config["known"] = self._options.known

    def load(self, cleanup: ExitStack) -> Call:
        require_program(self._argv)
        log = cleanup.enter_context(closing(ProcessLog(self._setup.log)))
        code = CodeWatch(self._argv)
        supervisor = cleanup.enter_context(closing(Supervisor(lambda: self._start(log, code))))

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            request: dict[str, Any] = {"id": id, "text": text}
            if self._options.known:
                request["known"] = dict(known)
            message = json.dumps(request).encode()
            return supervisor.ask(message, self._setup.timeout, lambda line: self._read(line, id))

        return call

    def _start(self, log: ProcessLog, code: CodeWatch) -> LineProcess:
        code.check()
        seconds = self._setup.load_timeout(self._options.load_timeout)
        try:
            return LineProcess(self._argv, log, self._setup.limits, seconds)
        except CallError as fault:
            fix = "It read no input. Run it by itself to see why."
            raise self.load_error(fault, seconds, fix) from None

    def _read(self, line: bytes, id: str) -> Output:
        value = decode_json(line, self._setup.limits)
        output = read_output(value, id, _FIX)
        # Without an id, a late extra line would be judged as the next case's output.
        if value.get("id") != id:
            raise bad_reply("it has no `id`", _FIX)
        return output
