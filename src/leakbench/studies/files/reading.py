"""Reads files in a worker process, so that a hang or a crash costs one file."""

import importlib.util
import os
import resource
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError, LeakbenchError
from leakbench.studies.files.content import Content
from leakbench.transport.errors import TimedOutError
from leakbench.transport.log import ProcessLog
from leakbench.transport.python_process import PythonProcess
from leakbench.transport.supervisor import Supervisor

# "text" leaves out the pictures that a reader of the file sees, "all" reads those by OCR too, and
# "hidden" gives only what `files check` reports.
Depth = Literal["text", "all", "hidden"]

_LIBRARIES = "docx", "lxml", "onnxruntime", "openpyxl", "pikepdf", "PIL", "pypdfium2", "rapidocr"
_START_SECONDS = 120


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise LeakbenchError(
            "`leakbench files` needs more libraries. Install them with: "
            "pip install 'leakbench[files]'"
        )


class FileReader:
    """Gives the content of files. What goes wrong is in the content, and is never raised."""

    def __init__(self, supervisor: Supervisor, limits: Limits) -> None:
        self._supervisor, self._limits = supervisor, limits

    def read(self, path: Path, depth: Depth) -> Content:
        message = msgspec.json.encode([bytes(path.absolute()), depth])
        decode = msgspec.json.Decoder(Content).decode
        try:
            return self._supervisor.ask(message, self._limits.read_seconds, decode)
        except TimedOutError:
            cause = over_limit("The time to read the file", "read_seconds", self._limits)
        except CallError:
            memory = over_limit("the memory to read it", "read_memory_bytes", self._limits)
            cause = f"The reader crashed. Either the file is damaged, or {memory}"
        return Content(unread=[cause])


@contextmanager
def open_reader(limits: Limits) -> Iterator[FileReader]:
    require_extra()
    replies = Limits(reply_bytes=limits.read_memory_bytes)
    with closing(ProcessLog(None)) as log:

        def start() -> PythonProcess:
            try:
                return PythonProcess(_ReadHandler(limits), log, replies, _START_SECONDS)
            except CallError as error:
                raise LeakbenchError(f"The reader of files did not start. {error}") from None

        with closing(Supervisor(start)) as supervisor:
            yield FileReader(supervisor, limits)


class _ReadHandler:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def __call__(self, message: bytes) -> bytes:
        from leakbench.studies.files.readers.formats import read_path

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the text
        with suppress(ValueError):  # there is a lower cap already, or this system has none
            resource.setrlimit(resource.RLIMIT_DATA, (self._limits.read_memory_bytes,) * 2)
        path, depth = msgspec.json.decode(message, type=tuple[bytes, Depth])
        return msgspec.json.encode(read_path(Path(os.fsdecode(path)), depth, self._limits))
