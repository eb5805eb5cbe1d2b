"""Implements `cmd:COMMAND`, which pipes each document through a new process."""

from collections.abc import Mapping
from contextlib import ExitStack, closing

from leakbench.model import Output
from leakbench.targets.command_code import CodeWatch
from leakbench.targets.command_line import command_info, require_program, split_command
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.decoding import decode_text
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import run_command


class Command(Target):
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
