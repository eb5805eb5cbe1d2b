"""Judging the outputs under private/ again, to see that they give the stored verdicts."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.evidence.recounting import MALFORMED, Outline, differences
from leakbench.files import SCORECARD
from leakbench.judging import JUDGE_VERSION
from leakbench.model import VERDICTS as OUTCOMES
from leakbench.model import Case
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.shareable import WITHHELD_FILE, Sharing
from leakbench.runs.store import CASES, PRIVATE, VERDICTS
from leakbench.runs.study import AnyStudy, Figures
from leakbench.runs.suite_types import SUITE_TYPES, kept_types
from leakbench.secret import VARIABLE
from leakbench.suites import Suite

_UNMISTAKABLE = 5  # characters


class Rejudged(Struct):
    """What judging again found. `not_done` says why it was not, and `caveats` what was left out."""

    cases: int = 0
    faults: list[str] = []
    not_done: str | None = None
    caveats: list[str] = []
    other_judge: int | None = None  # the version that gave the stored verdicts, if not today's
    worse: int = 0  # the identifiers for which today's judge is stricter than that one


class _UnreadableError(Exception):
    """A file cannot be read. The message names the file, and quotes nothing from it."""


class Rejudging:
    """A folder's stored cases and outputs, and the comparison of new verdicts with the stored."""

    def __init__(self, study: AnyStudy, stored_lines: Iterator[bytes]) -> None:
        self.result = Rejudged()
        self._study, self._lines = study, stored_lines
        self._path, self._stamp = study.path, study.scorecard.stamp
        with _reading(self._path, CASES):
            self._suite = Suite(
                # A sample may lack a case's twin, which a suite may not.
                lambda: ((CASES, replace(case, twin=None)) for case in self.cases()),
                CASES,
                str,
                Limits(case_characters=sys.maxsize),
            )
            self._suite.twins = {case.id: case.twin for case in self.cases() if case.twin}
        with _reading(self._path, WITHHELD_FILE):
            self.sharing = Sharing.for_run(self._path, self._stamp)
        if self._stamp.judge_version != JUDGE_VERSION:
            self.result.other_judge = self._stamp.judge_version
        self._lacks_secret = bool(self._stamp.key_id and not self.sharing.key)
        if self._lacks_secret:
            self.result.caveats.append(
                "Ids and the cases' hashes were not compared, since they are keyed with a secret "
                f"that this machine lacks. Set {VARIABLE} to the run's secret to compare them."
            )

    def cases(self) -> Iterator[Case]:
        return self._study.stored_cases()

    def labelled_suite(self) -> Suite:
        """Return the cases as a suite, with the types of the whole suite that they came from."""
        with _reading(self._path, SUITE_TYPES):
            self._suite.types |= kept_types(self._path, self._stamp)
        return self._suite

    def outputs(self, name: str) -> RunOutputs:
        with _reading(self._path, name):
            return RunOutputs(self._path, name)

    def compare(self, verdict: Any, compared: Callable[[Any], object] = lambda each: each) -> None:
        """Hold a new verdict to the next stored one. `compared` picks the parts that must agree."""
        self.result.cases += 1
        if (line := next(self._lines, None)) is None:
            self.result.faults.append(f"Line {self.result.cases:,} of {PRIVATE}/{CASES} was added.")
            return
        stored = msgspec.json.decode(line, type=type(verdict))
        if self._lacks_secret:
            verdict = replace(verdict, id=stored.id, hash=stored.hash)
        if (verdict.id, verdict.hash) != (stored.id, stored.hash):
            self.result.faults.append(f"Case {stored.id} in {PRIVATE}/ is not the one judged.")
        elif self._contradicts(verdict, stored, compared):
            self.result.faults.append(
                f"Case {stored.id}: its output in {PRIVATE}/ does not give the stored verdicts."
            )

    def compare_figures(self, figures: Figures) -> None:
        """Hold newly worked out figures to the scorecard, unless a verdict already differs."""
        if not self.result.faults and self.result.other_judge is None:
            stored = msgspec.to_builtins(self._study.scorecard)
            self.result.faults += [
                f"The outputs in {PRIVATE}/ do not give the {name} of {SCORECARD}."
                for name in differences(stored, figures, self._stamp)
            ]

    def _contradicts(self, now: Any, stored: Any, compared: Callable[[Any], object]) -> bool:
        """Return whether the output cannot have given the stored verdicts.

        Judges differ on hard cases. None of them calls a value removed that stands whole in its
        place, unless it is short enough to be there by chance.
        """
        if self.result.other_judge is None:
            return compared(now) != compared(stored)
        pairs = list(zip(stored.identifiers, now.identifiers, strict=True))
        self.result.worse += sum(
            OUTCOMES.index(b.verdict) > OUTCOMES.index(a.verdict) for a, b in pairs
        )
        return any(
            (was.verdict, new.verdict, getattr(new, "reason", None)) == ("removed", "leaked", None)
            and new.end - new.start >= _UNMISTAKABLE
            for was, new in pairs
        )


@runtime_checkable
class Rejudgeable(Protocol):
    """A study whose stored outputs can be judged again."""

    def rejudge(self, again: Rejudging) -> None:
        """Judge each of `again.cases()` in order, and give the verdict to `again.compare`."""


def judge_again(path: Path, outline: Outline, kind: type[AnyStudy]) -> Rejudged:
    """Judge the stored outputs of a folder or a zip whose shareable files are sound."""
    if not issubclass(kind, Rejudgeable):
        return Rejudged(not_done=f"for a {outline.kind} folder, the verdicts are only counted")
    # This finds nothing in a folder that only its owner may list.
    if not any((path / PRIVATE).glob("*.jsonl")):
        return Rejudged(not_done=f"they are kept in {PRIVATE}/, which is not there to read")
    try:
        with (path / VERDICTS).open("rb") as lines:
            study = kind(path)
            again = Rejudging(study, lines)
            study.rejudge(again)
            if next(lines, None):
                return Rejudged(faults=[f"{PRIVATE}/{CASES} lacks some of the run's cases."])
    except _UnreadableError as error:
        return Rejudged(faults=[str(error)])
    except (*MALFORMED, OSError, LeakbenchError):
        return Rejudged(faults=[f"{PRIVATE}/ was edited: its outputs do not fit its cases."])
    return again.result


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, OSError, LeakbenchError):
        cause = "cannot be read" if os.path.lexists(path / PRIVATE / name) else "is missing"
        raise _UnreadableError(
            f"{PRIVATE}/{name} {cause}. Restore it, or check a copy that has no {PRIVATE}/."
        ) from None
