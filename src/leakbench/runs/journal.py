"""A run's outputs, written as they arrive and in any order, so that no call is paid for twice.

The first line is a `Header`, and each later one an `Entry`. A later entry replaces an earlier one.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.files import create_private
from leakbench.model import Case, Output, Stamp
from leakbench.runs.shareable import content_hash
from leakbench.secret import secret_named

_SYNC_SECONDS = 5  # what a power cut can cost. A killed process loses nothing that it wrote.


class Header(Struct, kw_only=True):
    """The stamp is that of the run's first start."""

    schema: Literal[1] = 1
    stamp: Stamp
    has_retried: bool = False


class Entry(Struct):
    """What stood after a layer. `hash` is the case's, and `repeat` and `layer` count from 0."""

    hash: str
    repeat: int
    layer: int
    output: Output


_DECODER = msgspec.json.Decoder(Entry)


def write_journal(path: Path, header: Header, entries: Iterable[Entry] = ()) -> None:
    with create_private(path) as file:
        file.write(msgspec.json.encode(header) + b"\n")
        file.writelines(msgspec.json.encode(entry) + b"\n" for entry in entries)


class Journal:
    """Memory holds only the place of each earlier entry. Any thread may `add`.

    With `retry_errors`, the earlier entries that are errors are not recalled.
    """

    def __init__(self, path: Path, retry_errors: bool = False) -> None:
        self.answers = 0  # the entries that are not errors
        self.retry_errors = retry_errors
        self._places: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self._path = path
        self._writer: IO[bytes] | None = None
        self._reader = path.open("rb")
        try:
            self.header = msgspec.json.decode(self._reader.readline(), type=Header)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            self._reader.close()
            raise LeakbenchError(
                f"{path} is damaged, or was written by a later version of leakbench. "
                "Start again with --force."
            ) from None
        self.has_retried, self.has_passed_over_errors = self.header.has_retried, False
        self._key = secret_named(self.header.stamp.key_id)
        self._end = self._index()

    def open_to_add(self) -> None:
        os.truncate(self._path, self._end)
        self._writer = self._path.open("ab")

    def recall(self, case: Case, repeat: int) -> list[Output]:
        """The case's outputs from its first layers, as far as they came."""
        outputs: list[Output] = []
        while (place := self._places[repeat, len(outputs)].get(case.id)) is not None:
            self._reader.seek(place)
            entry = _DECODER.decode(self._reader.readline())
            if not outputs and entry.hash != content_hash(case, self._key):
                raise LeakbenchError(
                    "Cannot resume: the suite's cases are not read as they were. Give the same "
                    "--column, --encoding and --offsets, or start again with --force."
                )
            if self.retry_errors and entry.output.error is not None:
                self.has_passed_over_errors = self.has_retried = True
                break
            outputs.append(entry.output)
        return outputs

    def add(self, case: Case, repeat: int, layer: int, output: Output) -> None:
        line = (
            msgspec.json.encode(Entry(content_hash(case, self._key), repeat, layer, output)) + b"\n"
        )
        with self._lock:
            if self._writer is None:  # a call that ended after the run was stopped
                return
            self._writer.write(line)
            self._writer.flush()
            self.answers += output.error is None
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._writer.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        self._reader.close()
        with self._lock:
            writer, self._writer = self._writer, None
        if writer:
            with suppress(OSError):  # `add` has raised it
                writer.close()

    def _index(self) -> int:
        """Return where the whole lines end. One that is torn or spoilt costs its call again."""
        place = self._reader.tell()
        for line in self._reader:
            if not line.endswith(b"\n"):
                break
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                entry = _DECODER.decode(line)
                places = self._places[entry.repeat, entry.layer]
                self.has_retried |= entry.output.id in places
                places[entry.output.id] = place
                self.answers += entry.output.error is None
            place += len(line)
        return place
