"""A run's outputs, written as they arrive and in any order, so that no call is paid for twice.

The first line is a `JournalHeader`. Each later one is a `Call` or a `Step`, and replaces any
earlier line for the same call or step.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.files import create_private
from leakbench.model import Case, Output, Stamp
from leakbench.runs.shareable import content_hash
from leakbench.secret import secret_named

T = TypeVar("T")

_SYNC_SECONDS = 5  # what a power cut can cost. A killed process loses nothing that it wrote.


class JournalHeader(Struct, kw_only=True):
    """How the run was first started. Version 0.1.0 journalled one kind, and did not name it."""

    schema: Literal[1] = 1
    kind: str = "run"
    stamp: Stamp
    settings: dict[str, Any] = {}
    has_retried: bool = False


class Call(Struct):
    """What stood after a layer. `hash` is the case's, and `repeat` and `layer` count from 0."""

    hash: str
    repeat: int
    layer: int
    output: Output


class Step(Struct, omit_defaults=True):
    """A study's own record of some finished work, for calls that no executor makes."""

    key: str
    record: msgspec.Raw
    is_answer: bool = True


_CALLS, _STEPS = msgspec.json.Decoder(Call), msgspec.json.Decoder(Step)


def write_journal(
    path: Path, header: JournalHeader, calls: Iterable[tuple[str, int, int, Output]] = ()
) -> None:
    with create_private(path) as file:
        file.write(msgspec.json.encode(header) + b"\n")
        file.writelines(msgspec.json.encode(Call(*each)) + b"\n" for each in calls)


class Journal:
    """An open journal. Memory holds only the place of each earlier line, and any thread may use it.

    `answers` counts the lines that are not errors. With `retry_errors`, errors are not recalled.
    A journal with no answers is deleted when the run stops, unless the job has set `must_be_kept`.
    """

    def __init__(self, path: Path, retry_errors: bool = False) -> None:
        self.answers = 0
        self.must_be_kept = False
        self.retry_errors = retry_errors
        self._calls: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        self._steps: dict[str, int] = {}
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self._path = path
        self._writer: IO[bytes] | None = None
        self._reader = path.open("rb")
        try:
            self.header = msgspec.json.decode(self._reader.readline(), type=JournalHeader)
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
        """Return an earlier start's outputs for the case's first layers, as far as they came."""
        outputs: list[Output] = []
        while (place := self._calls[repeat, len(outputs)].get(case.id)) is not None:
            call = _CALLS.decode(self._line_at(place))
            if not outputs and call.hash != content_hash(case, self._key):
                raise LeakbenchError(
                    "Cannot resume: the suite's cases are not read as they were. Give the same "
                    "--column, --encoding and --offsets, or start again with --force."
                )
            if self.retry_errors and call.output.error is not None:
                self.has_passed_over_errors = self.has_retried = True
                break
            outputs.append(call.output)
        return outputs

    def count_earlier_calls(self) -> int:
        """Return how many calls, each to one layer, the earlier starts have an output for."""
        return sum(map(len, self._calls.values()))

    def add(self, case: Case, repeat: int, layer: int, output: Output) -> None:
        call = Call(content_hash(case, self._key), repeat, layer, output)
        self._write(call, is_answer=output.error is None)

    def load(self, key: str, record: type[T]) -> T | None:
        """Return what an earlier start saved under this key, if anything."""
        if (place := self._steps.get(key)) is None:
            return None
        return msgspec.json.decode(_STEPS.decode(self._line_at(place)).record, type=record)

    def save(self, key: str, record: object, is_answer: bool = True) -> None:
        """Save a record for a later start. A job's own state is no answer, and is not counted."""
        self._write(Step(key, msgspec.Raw(msgspec.json.encode(record)), is_answer), is_answer)

    def close(self) -> None:
        self._reader.close()
        with self._lock:
            writer, self._writer = self._writer, None
        if writer:
            with suppress(OSError):  # `_write` has raised it
                writer.close()

    def _line_at(self, place: int) -> bytes:
        with self._lock:
            self._reader.seek(place)
            return self._reader.readline()

    def _write(self, record: Call | Step, is_answer: bool) -> None:
        line = msgspec.json.encode(record) + b"\n"
        with self._lock:
            if self._writer is None:  # a call that ended after the run was stopped
                return
            self._writer.write(line)
            self._writer.flush()
            self.answers += is_answer
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._writer.fileno())
                self._synced = time.monotonic()

    def _index(self) -> int:
        """Note where each line is, and return where the whole ones end.

        A line that is torn or spoilt only costs its call again.
        """
        place = self._reader.tell()
        for line in self._reader:
            if not line.endswith(b"\n"):
                break
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                self._index_line(line, place)
            place += len(line)
        return place

    def _index_line(self, line: bytes, place: int) -> None:
        if line.startswith(b'{"key"'):
            step = _STEPS.decode(line)
            self._steps[step.key] = place
            self.answers += step.is_answer
            return
        call = _CALLS.decode(line)
        places = self._calls[call.repeat, call.layer]
        self.has_retried |= call.output.id in places
        places[call.output.id] = place
        self.answers += call.output.error is None
