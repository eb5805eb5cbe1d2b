"""The life of a run folder: its lock, its journal, its results and its pages."""

import logging
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD, check_unsigned, create_private, ignore_in_git
from leakbench.model import Stamp, TargetInfo
from leakbench.report.text import visible
from leakbench.runs import resuming
from leakbench.runs.arguments import StrPath
from leakbench.runs.journal import Journal, JournalHeader, write_journal
from leakbench.runs.lock import locked
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.pages import write_pages
from leakbench.runs.store import JOURNAL, PRIVATE, PRIVATE_REPORT, is_unfinished, kind_of
from leakbench.runs.study import AnyStudy, FindStudy
from leakbench.runs.writer import ADDED_LATER, RunWriter, check_free, drafting
from leakbench.targets.stamping import digests_keyed_with

StudyT = TypeVar("StudyT", bound=AnyStudy)

DEFAULT_PARENT = Path("leakbench-runs")
RETRIED = "Calls that errored were made again with --retry-errors, and only their last try counts."


@dataclass(frozen=True)
class Destination:
    """Where a run is written, and what may be done with a run that is there already."""

    out: StrPath | None = None
    force: bool = False
    resume: bool = False
    retry_errors: bool = False

    def __post_init__(self) -> None:
        if self.resumes and self.out is None:
            raise LeakbenchError("Name the folder of the run to go on with, with --out.")

    @property
    def resumes(self) -> bool:
        return self.resume or self.retry_errors


class _AlreadyFinishedError(Exception):
    """Leaves the job's block when there is nothing to resume."""


class RunFolder(RunWriter, Generic[StudyT]):
    """A run in the making. `earlier` is the journal that it goes on from, if any."""

    result: StudyT  # set by `finish`, or by `open_journal` if the run was finished already

    def __init__(
        self,
        path: Path,
        study: type[StudyT],
        destination: Destination,
        own: OwnFiles,
        files: ExitStack,
        cleanup: ExitStack,
    ) -> None:
        super().__init__(path, study, files)
        self._study, self._destination, self._own, self._cleanup = study, destination, own, cleanup
        # A journal is made whole in the draft before the run depends on it.
        self._staged = self.draft / "journal" / JOURNAL
        self._journal: Journal | None = None
        self.earlier = self._earlier_journal() if destination.resumes else None
        if self.earlier:
            cleanup.callback(self.earlier.close)
            resuming.check_same_study(self.earlier.header, study.kind, path)
            cleanup.enter_context(digests_keyed_with(resuming.settings_key(self.earlier.header)))

    def check_same_suite(self, stamp: Stamp) -> None:
        """Refuse to resume on other cases. A job may call this before it loads a slow target."""
        if self.earlier:
            resuming.check_same_suite(self.earlier.header, stamp, self.path)

    def open_journal(
        self,
        stamp: Stamp,
        settings: Mapping[str, object] | None = None,
        unkeyed: TargetInfo | None = None,
    ) -> Journal:
        """Start the journal, or take up the earlier one if it was begun in the same way.

        `settings` are whatever else the outputs depend on, each under the name of its flag.
        `unkeyed` is the target as version 0.1.0 stamped it. If the run was finished already, this
        leaves the `with` block, and `result` is the stored run.
        """
        header = JournalHeader(
            kind=self._study.kind, stamp=stamp, settings=msgspec.to_builtins(settings or {})
        )
        if self.earlier:
            self.check_same_suite(stamp)
            resuming.carry_over(self.earlier.header, header, unkeyed or stamp.target, self.path)
            if not is_unfinished(self.path) and not self.earlier.has_passed_over_errors:
                raise _AlreadyFinishedError
            _warn(
                f"Resuming with the outputs that were kept since {stamp.time}. If a data file or a "
                "service that they depend on has changed since then, start again with --force."
            )
        else:
            write_journal(self._staged, header)
        self._journal = self.earlier or Journal(self._staged)
        self._cleanup.enter_context(self._journalling(self._journal))
        return self._journal

    def finish(self, scorecard: msgspec.Struct) -> StudyT:
        """Write the scorecard and put the run in place."""
        if self._journal and self._journal.has_retried:
            scorecard.notes.append(RETRIED)  # type: ignore[attr-defined]
        force = self._destination.force
        check_free(self.path, self._study, force or self._journal is not None)
        self.publish(scorecard, self._own, force)
        self.result = self._study(self.path)
        return self.result

    def finish_preparing(self) -> None:
        """Put the private files in place, for a study whose result comes from a later step."""
        self.publish(None, self._own, self._destination.force)

    def _earlier_journal(self) -> Journal | None:
        """Open that of an unfinished run, or make one from a finished run that is not to go."""
        force, retry_errors = self._destination.force, self._destination.retry_errors
        if is_unfinished(self.path):
            return Journal(self.path / PRIVATE / JOURNAL, retry_errors)
        if (self.path / SCORECARD).exists() and (retry_errors or not force):
            stored = self._study(self.path)
            card = stored.scorecard
            header = JournalHeader(
                kind=stored.kind, stamp=card.stamp, has_retried=RETRIED in card.notes
            )
            write_journal(self._staged, header, stored.stored_calls())
            return Journal(self._staged, retry_errors)
        if retry_errors:
            raise LeakbenchError(f"{self.path} holds no run to retry. Name its folder with --out.")
        check_free(self.path, self._study, force)
        return None

    @contextmanager
    def _journalling(self, journal: Journal) -> Iterator[None]:
        """Keep the journal in the folder, and tell whatever stops the run how to resume it."""
        private = self.path / PRIVATE
        try:
            journal.open_to_add()
            if self._staged.exists():
                with create_private(self._staged.with_name(".gitignore")) as file:
                    file.write(b"*\n")
                for name in ".gitignore", JOURNAL:
                    self._staged.with_name(name).replace(private / name)
            yield
        except BaseException as error:
            journal.close()
            if not is_unfinished(self.path):
                raise
            if self.earlier is None and not (journal.answers or journal.must_be_kept):
                (private / JOURNAL).unlink()
                if not (self.path / SCORECARD).exists():  # of the run that this was to replace
                    (private / ".gitignore").unlink()
                raise
            flag = "--retry-errors" if journal.retry_errors else "--resume"
            advice = (
                f"Outputs kept so far: {journal.answers:,}. To go on from them, run the same "
                f"command with {flag} --out {shlex.quote(str(self.path))}"
            )
            if isinstance(error, OSError):
                cause = f"Cannot write the run to {self.path}: {error.strerror}."
                raise LeakbenchError(f"{cause} {advice}") from None
            if isinstance(error, LeakbenchError):
                raise LeakbenchError(f"{error} {advice}") from None
            error.add_note(advice)
            raise
        finally:
            journal.close()


@contextmanager
def run_folder(
    study: type[StudyT], destination: Destination, find_study: FindStudy
) -> Iterator[RunFolder[StudyT]]:
    """Own a run folder for the length of a job, and write its pages at the end.

    Unless the job calls `finish`, the folder is left as it was found, but for a journal.
    """
    with _locked_folder(destination.out) as path:
        check_free(path, study, destination.force or destination.resumes)
        own = OwnFiles(path, study, *_replaced_study(path, find_study))
        # A folder under one of these names stays, and costs only that file.
        later = (name for name in ADDED_LATER if not (path / name).is_dir())
        own.check_replaceable(later, destination.force)
        try:
            with drafting(path) as files, ExitStack() as cleanup:
                folder = RunFolder(path, study, destination, own, files, cleanup)
                yield folder
        except _AlreadyFinishedError:
            folder.result = _already_finished(study(path))
        else:
            if hasattr(folder, "result"):
                write_pages(folder.result)


@contextmanager
def _locked_folder(out: StrPath | None) -> Iterator[Path]:
    """Make and lock the folder. A new one is removed again if it is left empty."""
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
                yield path
        finally:
            if is_new:
                with suppress(OSError):
                    path.rmdir()
    except OSError as error:
        raise LeakbenchError(
            f"Cannot write the run to {path}: {error.strerror}. Name another folder with --out."
        ) from None


def _replaced_study(path: Path, find_study: FindStudy) -> list[type[AnyStudy]]:
    """Return the study of the run that the folder holds, if it holds one that can be read."""
    try:
        return [find_study(kind_of(path))]
    except LeakbenchError:
        return []


def _already_finished(stored: StudyT) -> StudyT:
    """Return the stored run, with a warning that it is no new result."""
    # The private page is written last, so a stop at the very end costs that one.
    if not (stored.path / PRIVATE_REPORT).exists():
        write_pages(stored)
    stored.was_already_finished = True
    _warn(
        f"Nothing was run: {stored.path} was already finished, so this is its stored result from "
        f"{stored.scorecard.stamp.time}. To call the target again, use --force."
    )
    return stored


def _warn(message: str) -> None:
    logging.getLogger("leakbench").warning(visible(message))
