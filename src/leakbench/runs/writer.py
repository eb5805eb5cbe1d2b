"""Writing a run's files to a draft, which then takes the place of what the folder held."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import (
    BUFFER_BYTES,
    SCORECARD,
    check_unsigned,
    create_private,
    has_mark,
    pretty_json,
)
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.store import (
    CASES,
    FIGURES,
    GATE,
    GATE_BASELINE,
    JOURNAL,
    LOG,
    PRIVATE,
    PRIVATE_REPORT,
    REPORT,
    TABLES,
    VERDICTS,
    is_unfinished,
)
from leakbench.runs.study import AnyStudy

DRAFT = Path(PRIVATE, ".draft")  # there, since a process that is killed leaves its text behind
ADDED_LATER = REPORT, PRIVATE_REPORT, GATE, GATE_BASELINE  # by a finished run's pages and gate


class RunWriter:
    """The files of a run in the making. `on_verdict` is called with each verdict that is added."""

    def __init__(self, path: Path, study: type[AnyStudy], files: ExitStack) -> None:
        self.path, self.draft = path, path / DRAFT
        self.on_verdict: Callable[[Any], None] = lambda verdict: None
        self._results, self._files = result_names(study), files
        self._verdicts = files.enter_context((self.draft / VERDICTS).open("wb", BUFFER_BYTES))
        self._private: dict[str, IO[bytes]] = {}
        self.private_file(".gitignore").write(b"*\n")

    def private_file(self, name: str) -> IO[bytes]:
        if name not in self._private:
            file = create_private(self.draft / PRIVATE / name)
            self._private[name] = self._files.enter_context(file)
        return self._private[name]

    def log_path(self) -> Path:
        """Return the private file for what a target prints."""
        return Path(self.private_file(LOG).name)

    def add_private(self, name: str, record: msgspec.Struct | bytes) -> None:
        """Add a line to a private file. Bytes are taken as a whole line, with its end."""
        line = record if isinstance(record, bytes) else msgspec.json.encode(record) + b"\n"
        self.private_file(name).write(line)

    def add_verdict(self, verdict: msgspec.Struct) -> None:
        self._verdicts.write(msgspec.json.encode(verdict) + b"\n")
        self.on_verdict(verdict)

    def add_shareable(self, name: str, content: bytes) -> None:
        """Write one of the study's shareable files, which must hold no text but synthetic text."""
        assert name in self._results, "so that --force can replace it"
        (self.draft / name).write_bytes(content)

    def publish(self, scorecard: msgspec.Struct | None, own: OwnFiles, force: bool) -> None:
        """Move the draft into place. Without `force`, only `own` files make way for it."""
        self._files.close()
        if scorecard is None:
            (self.draft / VERDICTS).unlink()
        else:
            (self.draft / SCORECARD).write_bytes(pretty_json(scorecard))
        private = self.path / PRIVATE
        if is_unfinished(self.path):  # the journal must outlast a power cut until this is safe
            for file in filter(Path.is_file, self.draft.rglob("*")):
                with file.open("rb") as opened:
                    os.fsync(opened.fileno())
        self._set_aside(own, force)
        # `private` stays and its files are swapped, so that a journal is there until the very end.
        private.chmod(0o700)
        for entry in list((self.draft / PRIVATE).iterdir()):
            entry.rename(private / entry.name)
        for name in self._results:
            if (self.draft / name).exists():
                (self.draft / name).rename(self.path / name)
        (private / JOURNAL).unlink(missing_ok=True)

    def _set_aside(self, own: OwnFiles, force: bool) -> None:
        """Move an earlier run, and all that was made from it, into the draft to be deleted."""
        had_run = (self.path / SCORECARD).exists()
        inner = [name for name in (FIGURES, TABLES) if not (self.path / name).is_symlink()]
        folders = [".", *inner, PRIVATE] if had_run else [PRIVATE]
        entries = (each for folder in folders for each in (self.path / folder).glob("*"))
        replaced = (*reversed(self._results), *ADDED_LATER)
        old = [name for name in replaced if force or own.is_own(name)]
        old += filter(own.is_own, (each.relative_to(self.path).as_posix() for each in entries))
        for number, name in enumerate(old):
            if os.path.lexists(self.path / name) and not (self.path / name).is_dir():
                (self.path / name).rename(self.draft / f"old-{number}")
        for name in inner if had_run else ():
            with suppress(OSError):  # it holds a user's own files
                (self.path / name).rmdir()


def result_names(study: type[AnyStudy]) -> Sequence[str]:
    """Name the files that a job writes outside private/, in the order in which they arrive.

    The scorecard marks a run as finished, so it arrives last and leaves first.
    """
    return *study.shareable_files, *study.synthetic_files, VERDICTS, SCORECARD


@contextmanager
def drafting(path: Path) -> Iterator[ExitStack]:
    """Make a folder's draft, and delete it afterwards. The stack is for its open files."""
    draft, files = path / DRAFT, ExitStack()
    shutil.rmtree(draft, ignore_errors=True)  # that of a process that was killed
    try:
        draft.parent.mkdir(mode=0o700, exist_ok=True)
        draft.mkdir(mode=0o700)
        (draft / ".gitignore").write_text("*\n")
        yield files
    finally:
        with suppress(OSError):  # a full disk, which has been reported
            files.close()
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.parent.rmdir()


def check_free(path: Path, study: type[AnyStudy], force: bool) -> None:
    """Refuse a folder that holds a run, or a user's files by the names that a run needs."""
    check_unsigned(path)
    if is_unfinished(path):
        if force:
            return
        raise LeakbenchError(
            f"{path} holds an unfinished run. Go on with it by adding --resume to the command "
            "that began it, or drop its outputs and start again with --force."
        )
    present = [name for name in result_names(study) if os.path.lexists(path / name)]
    if folders := [name for name in present if (path / name).is_dir()]:
        raise LeakbenchError(f"{path / folders[0]} is a folder. Name another --out.")
    if not present and os.path.lexists(path / PRIVATE):
        if any((path / PRIVATE / name).exists() for name in (CASES, *study.prepared_files)):
            present = [PRIVATE]
        elif not all(map(_is_left_by_a_killed_start, (path / PRIVATE).iterdir())):
            raise LeakbenchError(
                f"{path} has a `private` of its own. Name another folder with --out."
            )
    if present and not force:
        what = "a run" if {SCORECARD, VERDICTS} <= set(present) else f"a `{present[-1]}`"
        raise LeakbenchError(
            f"{path} already holds {what}. Name another --out, or replace it with --force."
        )


def _is_left_by_a_killed_start(entry: Path) -> bool:
    return entry.name == DRAFT.name or (entry.name == ".gitignore" and has_mark(entry, r"\A\*\n\Z"))
