"""Sends what child processes print to a file, since it may hold document text."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader, FileIO
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.transport.process_group import ProcessGroup

LOG_BYTES = 5_000_000
_FLUSH_SECONDS = 1
_CHUNK_BYTES = 65536


class ProcessLog:
    """Copies a pipe into a file until the file is full, and then discards the rest.

    `hide` takes the secrets out of each line. The processes that share a log are its `group`, and
    closing the log ends them.
    """

    def __init__(self, path: Path | None, hide: Callable[[str], str] | None = None) -> None:
        try:
            file = FileIO(path or os.devnull, "a")
        except OSError as error:
            raise LeakbenchError(f"Cannot write {path}: {error.strerror}.") from None
        self.group = ProcessGroup()
        reader, writer = os.pipe()
        self._writer = FileIO(writer, "w")
        self._copier = threading.Thread(
            target=_copy, args=(BufferedReader(FileIO(reader)), file, hide), daemon=True
        )
        self._copier.start()

    def fileno(self) -> int:
        return self._writer.fileno()

    def close(self) -> None:
        self.group.close()
        self._writer.close()
        self._copier.join(_FLUSH_SECONDS)


def _copy(pipe: BufferedReader, file: FileIO, hide: Callable[[str], str] | None) -> None:
    read = pipe.readline if hide else pipe.read1
    with pipe, file:
        # The limit is checked against the file's size, since several targets can share one log.
        while (chunk := read(_CHUNK_BYTES)) and (room := _room_in(file)) > 0:
            if hide:
                chunk = os.fsencode(hide(os.fsdecode(chunk)))
            with suppress(OSError):  # on a full disk the pipe must still drain
                file.write(chunk[:room])
        while pipe.read1(_CHUNK_BYTES):
            pass


def _room_in(file: FileIO) -> int:
    return 0 if file.name == os.devnull else LOG_BYTES - os.fstat(file.fileno()).st_size
