"""Moves a built-in target out of this process, so that several workers can compute at once."""

from collections.abc import Mapping
from contextlib import ExitStack, closing

import msgspec

from leakbench.config import Limits
from leakbench.model import Output
from leakbench.targets.target import Call, Target
from leakbench.transport.log import ProcessLog
from leakbench.transport.python_process import PythonProcess
from leakbench.transport.supervisor import Supervisor

# The target has no limits when it runs in this process, and the number
# of workers must not change a verdict.
_NO_LIMITS, _A_DAY = Limits(reply_bytes=2**62), 86_400


class InWorker(Target):
    """Runs a target that `holds_interpreter` in a process of its own."""

    def __init__(self, target: Target) -> None:
        self.info = target.info
        self._target = target

    def load(self, cleanup: ExitStack) -> Call:
        log = cleanup.enter_context(closing(ProcessLog(None)))
        supervisor = Supervisor(
            lambda: PythonProcess(_TargetHandler(self._target), log, _NO_LIMITS, _A_DAY)
        )
        cleanup.callback(supervisor.close)

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            message = msgspec.json.encode([id, text, known])
            return supervisor.ask(message, _A_DAY, msgspec.json.Decoder(Output).decode)

        return call


class _TargetHandler:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._is_loaded = False

    def __call__(self, message: bytes) -> bytes:
        if not self._is_loaded:
            self._target.__enter__()
            self._is_loaded = True
        return msgspec.json.encode(self._target(*msgspec.json.decode(message)))
