"""Keeps one reviewer's marks, and puts each change on disk before it is acknowledged."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.files import check_unsigned
from leakbench.model import Case, Identifier, Name, Offset
from leakbench.runs.store import PRIVATE
from leakbench.studies.audit.passages import (
    DRAFTS,
    check_started,
    labels_path,
    place_of,
    read_passages,
    read_review,
)


class MarkedRange(Struct, frozen=True, order=True):
    """A range of a passage's text, in code points."""

    start: Offset
    end: Offset
    type: Name


class Decision(Struct):
    """A passage's marks, and whether the reviewer has finished with it."""

    marks: list[MarkedRange]
    done: bool


class MarksUpdate(Struct, forbid_unknown_fields=True):
    """New marks for the passage at `index`. `seen` holds the marks that they replace."""

    index: Offset
    seen: list[MarkedRange]
    marks: list[MarkedRange]
    done: bool


class StaleChangeError(Exception):
    """The marks were changed, as by another tab, since the sender of a change last saw them."""


class ReviewProgress:
    """One reviewer's work on a sample. A passage that is done stays done."""

    def __init__(self, folder: Path, reviewer: str) -> None:
        self.folder, self.reviewer = folder, reviewer
        self.passages = read_passages(folder)
        self._labels = labels_path(folder, reviewer)
        self._drafts = folder / PRIVATE / DRAFTS / self._labels.name
        self._lock = threading.Lock()
        self.decisions = self._read_decisions()

    @property
    def done(self) -> int:
        return sum(each.done for each in self.decisions)

    def other_reviewers(self) -> list[str]:
        paths = self._labels.parent.glob("*.jsonl")
        return sorted(path.stem for path in paths if path != self._labels)

    def passage(self, index: int) -> Case:
        if not 0 <= index < len(self.passages):
            raise LeakbenchError("The sample has no such passage.")
        return self.passages[index]

    def save(self, change: MarksUpdate) -> Decision:
        """Write a change to disk, and return the passage's new state."""
        passage, marks = self.passage(change.index), sorted(set(change.marks))
        _check_marks(passage, marks)
        identifiers = [Identifier(start=it.start, end=it.end, type=it.type) for it in marks]
        with self._lock:
            current = self.decisions[change.index]
            if sorted(change.seen) != current.marks:
                raise StaleChangeError
            new = Decision(marks, current.done or change.done)
            if new != current:
                path = self._labels if new.done else self._drafts
                _append(path, replace(passage, identifiers=identifiers))
                self.decisions[change.index] = new
            return new

    def _read_decisions(self) -> list[Decision]:
        texts = {passage.id: passage.text for passage in self.passages}
        decisions = {id: Decision([], False) for id in texts}
        for path, done in (self._drafts, False), (self._labels, True):
            for id, line in read_review(path).items():
                if texts.get(id) != line.text:
                    raise LeakbenchError(
                        f"{path} holds a passage that is not in this sample. Move the file away, "
                        "or give another name with --reviewer."
                    )
                marks = sorted(MarkedRange(it.start, it.end, it.type) for it in line.identifiers)
                decisions[id] = Decision(marks, done)
        return list(decisions.values())


@contextmanager
def open_review(folder: Path, reviewer: str) -> Iterator[ReviewProgress]:
    """Open a reviewer's work, and keep other commands from writing to it."""
    check_started(folder)
    check_unsigned(folder)
    lock_path = folder / PRIVATE / DRAFTS / f"{labels_path(folder, reviewer).stem}.lock"
    lock = FileLock(lock_path, mode=0o600)
    try:
        lock_path.parent.mkdir(mode=0o700, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise LeakbenchError(
            f"The review by {reviewer} is open in another command. Use the address that it "
            "printed, stop it, or give another name with --reviewer."
        ) from None
    except OSError as error:
        raise LeakbenchError(f"Cannot write to {lock_path.parent}: {error.strerror}.") from None
    try:
        yield ReviewProgress(folder, reviewer)
    finally:
        lock.release()


def _check_marks(passage: Case, marks: list[MarkedRange]) -> None:
    place = place_of(passage)
    for mark in marks:
        # One that starts earlier is not counted, but shows that its last words are no useful text.
        if mark.end <= place.start or mark.start >= place.end:
            raise LeakbenchError("A mark must touch the highlighted text. The rest is context.")
        if mark.end > len(passage.text) or not passage.text[mark.start : mark.end].strip():
            raise LeakbenchError("A mark must cover some of the text, and end within it.")


def _append(path: Path, passage: Case) -> None:
    """Add a line to a reviewer's file, and return once it is on the disk."""
    check_unsigned(path)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.seek(0)
            content = file.read()
            if last_line := content.rpartition(b"\n")[2]:
                try:
                    msgspec.json.decode(last_line, type=Case)
                    file.write(b"\n")
                except (msgspec.DecodeError, UnicodeError):  # a crash or a full disk cut it short
                    file.truncate(len(content) - len(last_line))
            file.write(msgspec.json.encode(passage) + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise LeakbenchError(f"Cannot write {path}: {error.strerror}.") from None
