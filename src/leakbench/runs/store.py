"""Run folders: written whole or not at all, and read back."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, TypeVar

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import (
    BUFFER_BYTES,
    SCORECARD,
    check_unsigned,
    create_private,
    has_mark,
    ignore_in_git,
    pretty_json,
)
from leakbench.model import Case, CaseVerdict, Output, Scorecard
from leakbench.runs.lock import locked
from leakbench.runs.own_files import check_replaceable_in, is_own

T = TypeVar("T")
CardT = TypeVar("CardT")
VerdictT = TypeVar("VerdictT")

DEFAULT_PARENT = Path("leakbench-runs")
VERDICTS, PRIVATE = "verdicts.jsonl", "private"
CASES, LOG, JOURNAL = "cases.jsonl", "target.log", "journal.jsonl"
DRAFT = Path(PRIVATE, ".draft")  # there, since a process that is killed leaves its text behind
_KEPT = JOURNAL, ".gitignore"  # under private/ while a run is unfinished
REPORT = "report.html"
GATE, GATE_BASELINE = "gate.json", "gate-baseline.jsonl"
FIGURES, TABLES, MARKDOWN, JUNIT = "figures", "tables", "report.md", "junit.xml"
# The scorecard marks a run as finished, so it arrives last and leaves first.
_ENTRIES = (
    "CERTIFICATES.csv",
    "findings.jsonl",
    "over-redaction.jsonl",
    PRIVATE,
    VERDICTS,
    SCORECARD,
)
# Written after a run is finished, by its pages and its gate.
_ADDED_LATER = REPORT, f"{PRIVATE}/{REPORT}", GATE, GATE_BASELINE


def outputs_name(repeat: int, layer: int | None = None) -> str:
    """Both count from 0. A stack's last layer, whose outputs are the run's, is None."""
    name = f"outputs-{repeat + 1}.jsonl" if repeat else "outputs.jsonl"
    return name if layer is None else f"layer-{layer + 1}-{name}"


class RunWriter:
    """The one writer of a run. `on_verdict` is called with each verdict that it writes."""

    def __init__(self, path: Path, draft: Path, files: ExitStack, force: bool) -> None:
        self.path, self._force = path, force
        self.draft, self._files = draft, files
        self._verdicts = files.enter_context((draft / VERDICTS).open("wb", BUFFER_BYTES))
        self._private: dict[str, IO[bytes]] = {}
        self.on_verdict: Callable[[Any], None] = lambda verdict: None
        self.private_file(".gitignore").write(b"*\n")

    def private_file(self, name: str) -> IO[bytes]:
        if name not in self._private:
            file = create_private(self.draft / PRIVATE / name)
            self._private[name] = self._files.enter_context(file)
        return self._private[name]

    def log_path(self) -> Path:
        return Path(self.private_file(LOG).name)

    def add_private(self, name: str, record: msgspec.Struct | bytes) -> None:
        """Bytes are a record's line, with its end."""
        line = record if isinstance(record, bytes) else msgspec.json.encode(record) + b"\n"
        self.private_file(name).write(line)

    def add_verdict(self, verdict: msgspec.Struct) -> None:
        self._verdicts.write(msgspec.json.encode(verdict) + b"\n")
        self.on_verdict(verdict)

    def add_shareable(self, name: str, content: bytes) -> None:
        """The caller answers for it: it holds no document text, or only synthetic text."""
        assert name in _ENTRIES, "so that --force can replace it"
        (self.draft / name).write_bytes(content)

    def finish(self, scorecard: msgspec.Struct, force: bool) -> None:
        self._files.close()
        (self.draft / SCORECARD).write_bytes(pretty_json(scorecard))
        check_free(self.path, force)
        private, is_journalled = self.path / PRIVATE, is_unfinished(self.path)
        if is_journalled:  # it must not go before what replaces it is safe from a power cut
            for file in filter(Path.is_file, self.draft.rglob("*")):
                with file.open("rb") as opened:
                    os.fsync(opened.fileno())
        # `private` stays and its files are swapped, so that a journal is there until the very end.
        stale = _derived(self.path) if (self.path / SCORECARD).exists() else []
        taken = (*_ADDED_LATER, *reversed(_ENTRIES))
        inside = (f"{PRIVATE}/{entry.name}" for entry in private.glob("*"))
        old = [*stale, *(name for name in taken if self._force or is_own(self.path, name))]
        old += [name for name in inside if is_own(self.path, name)]
        for number, name in enumerate(old):
            if os.path.lexists(self.path / name) and not (self.path / name).is_dir():
                (self.path / name).rename(self.draft / f"old-{number}")
        for name in (FIGURES, TABLES) if stale else ():
            with suppress(OSError):  # it holds a user's own files
                (self.path / name).rmdir()
        private.chmod(0o700)
        for entry in list((self.draft / PRIVATE).iterdir()):
            entry.rename(private / entry.name)
        for name in _ENTRIES:
            if name != PRIVATE and (self.draft / name).exists():
                (self.draft / name).rename(self.path / name)
        (private / JOURNAL).unlink(missing_ok=True)


def _derived(run: Path) -> list[str]:
    """What was made from a finished run, and so is stale once that is replaced."""
    inner = (run / name for name in (FIGURES, TABLES) if not (run / name).is_symlink())
    entries = (each for folder in (run, *inner) for each in folder.glob("*"))
    names = {entry.relative_to(run).as_posix() for entry in entries}.difference(_ENTRIES)
    return [name for name in names if is_own(run, name)]


@contextmanager
def new_run(
    out: str | PathLike[str] | None, force: bool, resume: bool = False
) -> Iterator[RunWriter]:
    """Unless `finish` is called, the folder is left as it was found, but for a journal.

    `resume` allows a folder that holds a run. Only `force` allows a user's file to be replaced.
    """
    path = DEFAULT_PARENT if out is None else Path(out)
    try:
        check_unsigned(path)
        if path == DEFAULT_PARENT or DEFAULT_PARENT in path.parents:
            DEFAULT_PARENT.mkdir(exist_ok=True)
            ignore_in_git(DEFAULT_PARENT)
        is_new = out is None or not path.exists()
        if out is None:
            prefix = f"{datetime.now().astimezone():%Y%m%d-%H%M%S}-"
            path /= Path(tempfile.mkdtemp(prefix=prefix, dir=path)).name
        path.mkdir(parents=True, exist_ok=True)
        try:
            with locked(path):
                check_free(path, force or resume)
                # A folder under one of these names stays, and costs only that file.
                later = (name for name in _ADDED_LATER if not (path / name).is_dir())
                check_replaceable_in(path, later, force)
                with _draft_in(path) as (draft, files):
                    yield RunWriter(path, draft, files, force)
        finally:
            if is_new:
                with suppress(OSError):
                    path.rmdir()
    except OSError as error:
        raise LeakbenchError(
            f"Cannot write the run to {path}: {error.strerror}. Name another folder with --out."
        ) from None


@contextmanager
def _draft_in(path: Path) -> Iterator[tuple[Path, ExitStack]]:
    draft, files = path / DRAFT, ExitStack()
    shutil.rmtree(draft, ignore_errors=True)  # that of a process that was killed
    try:
        draft.parent.mkdir(mode=0o700, exist_ok=True)
        draft.mkdir(mode=0o700)
        (draft / ".gitignore").write_text("*\n")
        yield draft, files
    finally:
        with suppress(OSError):  # a full disk, which has been reported
            files.close()
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.parent.rmdir()


def is_unfinished(path: Path) -> bool:
    """Whether a run began here and has not ended. The one that it is to replace may be here too."""
    return all((path / PRIVATE / name).exists() for name in _KEPT)


def check_free(path: Path, force: bool) -> None:
    check_unsigned(path)
    if is_unfinished(path):
        if force:
            return
        raise LeakbenchError(
            f"{path} holds an unfinished run. Go on with it by adding --resume to its `leakbench "
            "run` command, or drop its outputs and start again with --force."
        )
    present = [name for name in _ENTRIES if os.path.lexists(path / name)]
    if folders := [name for name in present if name != PRIVATE and (path / name).is_dir()]:
        raise LeakbenchError(f"{path / folders[0]} is a folder. Name another --out.")
    if present == [PRIVATE] and not (path / PRIVATE / CASES).exists():
        if all(map(_is_left_by_a_killed_start, (path / PRIVATE).iterdir())):
            return
        raise LeakbenchError(f"{path} has a `private` of its own. Name another folder with --out.")
    if present and not force:
        what = "a run" if {SCORECARD, VERDICTS} <= set(present) else f"a `{present[-1]}`"
        raise LeakbenchError(
            f"{path} already holds {what}. Name another --out, or replace it with --force."
        )


def _is_left_by_a_killed_start(entry: Path) -> bool:
    return entry.name == DRAFT.name or (entry.name == ".gitignore" and has_mark(entry, r"\A\*\n\Z"))


class _Outline(msgspec.Struct):
    kind: str


def kind_of(path: str | PathLike[str]) -> str:
    """Which command's results a finished folder holds."""
    return _read_scorecard(Path(path), _Outline).kind


class Folder(Generic[CardT, VerdictT]):
    """A finished folder. Each kind is a subclass that names its records and counts its cases."""

    kind: ClassVar[str]
    scorecard_type: type[CardT]
    verdict_type: type[VerdictT]

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if (kind := kind_of(path)) != self.kind:
            raise LeakbenchError(
                f"{self.path} holds a {kind}, not a {self.kind}. Its results are in {SCORECARD}."
            )
        self.scorecard = _read_scorecard(self.path, self.scorecard_type)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def count_cases(self) -> int:
        """As the scorecard has it, so that a verdicts file that was cut short is noticed."""
        raise NotImplementedError

    def verdicts(self) -> Iterator[VerdictT]:
        count = 0
        for verdict in self._records(VERDICTS, self.verdict_type):
            count += 1
            yield verdict
        if count != self.count_cases():
            raise _damaged(self.path, f"{VERDICTS} has {count} of {self.count_cases()} cases")

    def _records(self, name: str, record: type[T]) -> Iterator[T]:
        decoder = msgspec.json.Decoder(record)
        with _reading(self.path, name), (self.path / name).open("rb", BUFFER_BYTES) as file:
            yield from map(decoder.decode, file)


class Run(Folder[Scorecard, CaseVerdict]):
    """A finished run: its `path`, its `scorecard` and its `verdicts()`.

    `was_already_finished` is true if `run` was asked to resume it and found nothing left to do.
    """

    kind = "run"
    was_already_finished = False
    scorecard_type = Scorecard
    verdict_type = CaseVerdict

    def count_cases(self) -> int:
        return self.scorecard.counts.cases


def _read_scorecard(path: Path, record: type[T]) -> T:
    if not (path / SCORECARD).is_file():
        if is_unfinished(path):
            raise LeakbenchError(
                f"{path} is not a finished run: it is still going, or was stopped. If it was "
                "stopped, add --resume to its `leakbench run` command."
            )
        raise LeakbenchError(
            f"{path} is not a finished run: it has no {SCORECARD}. "
            "Name the folder that a command such as `leakbench run` wrote."
        )
    return read_record(path, SCORECARD, record)


def read_record(path: Path, name: str, record: type[T]) -> T:
    """A JSON file in a run's folder."""
    with _reading(path, name):
        return msgspec.json.decode((path / name).read_bytes(), type=record)


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _damaged(path, f"cannot read {name}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise _damaged(path, f"{name} is not as this version of leakbench writes it") from None


def _damaged(path: Path, cause: str) -> LeakbenchError:
    return LeakbenchError(f"The run in {path} is damaged: {cause}. Run it again.")


def has_private(run: Folder[Any, Any]) -> bool:
    return (run.path / PRIVATE / CASES).is_file()


def private_records(run: Folder[Any, Any], name: str, record: type[T]) -> Iterator[T]:
    """What `RunWriter.add_private` wrote under this name."""
    return run._records(f"{PRIVATE}/{name}", record)


def stored_cases(run: Folder[Any, Any]) -> Iterator[Case]:
    """In the order of the verdicts."""
    return private_records(run, CASES, Case)


def stored_outputs(run: Run, case_id: str, layer: int | None = None) -> list[Output]:
    """A case's output from each repeat."""
    return [
        output
        for repeat in range(run.scorecard.stamp.repeat)
        for output in private_records(run, outputs_name(repeat, layer), Output)
        if output.id == case_id
    ]
