"""Runs a Python handler in a child process, so that a hang or a crash costs one call."""

import inspect
import json
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import LineProcess

Handler = Callable[[bytes], bytes]

_HEADER = b"%012d "
_MAIN = Path(__file__).with_name("python_process_main.py")


class PythonProcess(LineProcess):
    """Runs a copy of `handler`, which keeps its state from one message to the next.

    The handler must pickle. Messages and replies hold no line break, as in compact JSON.

    Another `python` may lack leakbench. It makes a new handler of the same class, whose module may
    import only the standard library and its own neighbours.
    """

    header_bytes = len(_HEADER % 0)

    def __init__(
        self,
        handler: Handler,
        log: ProcessLog,
        limits: Limits,
        timeout: float,
        python: str | None = None,
    ) -> None:
        if python:
            setup = ["new", inspect.getfile(type(handler)), type(handler).__name__]
        else:
            setup = ["copy", pickle.dumps(handler).hex(), *map(str, sys.path)]
        argv = [python or sys.executable, "-u", str(_MAIN)]
        super().__init__(argv, log, limits, timeout)
        self._sent = 0
        try:
            self.exchange(json.dumps(setup).encode(), timeout)
        except BaseException:
            self.kill()
            raise

    def exchange(self, message: bytes, timeout: float) -> bytes:
        """Return the reply to `message`. Each is numbered, so that no other reply passes for it."""
        self._sent += 1
        header = _HEADER % self._sent
        line = super().exchange(header + message, timeout)
        if not line.startswith(header):
            raise CallError("The process wrote something that is not the reply to this request.")
        return line[len(header) :]

    def close(self) -> None:
        self.kill()
