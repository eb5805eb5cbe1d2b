"""Judging the outputs under private/ again, to see that they give the stored verdicts."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.evidence.recounting import MALFORMED, Outline, differences
from leakbench.files import SCORECARD
from leakbench.judging import JUDGE_VERSION, Judge
from leakbench.metrics.conventions import start_conventions
from leakbench.model import Case, CaseVerdict, Stamp
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.shareable import WITHHELD_FILE, Sharing
from leakbench.runs.store import CASES, PRIVATE, VERDICTS, Run, RunWriter, outputs_name
from leakbench.runs.suite_types import SUITE_TYPES, kept_types
from leakbench.secret import VARIABLE, secret_named
from leakbench.studies.downstream.records import REPLIES, DownstreamVerdict
from leakbench.studies.downstream.verdicts import judge_reply
from leakbench.studies.run.scoring import score_cases
from leakbench.suites import Suite


class Rejudged(Struct):
    """`not_done` says why nothing was judged again, and `caveats` what was left out."""

    cases: int = 0
    faults: list[str] = []
    not_done: str | None = None
    caveats: list[str] = []


class _UnreadableError(Exception):
    """The message names a file under private/, and quotes nothing from it."""


def judge_again(path: Path, outline: Outline) -> Rejudged:
    """`path` is a folder or a zip whose shareable files are sound."""
    stamp = outline.stamp
    if outline.kind not in _JUDGES:
        return Rejudged(not_done=f"for a {outline.kind} folder, the verdicts are only counted")
    # This finds nothing in a folder that only its owner may list.
    if not any((path / PRIVATE).glob("*.jsonl")):
        return Rejudged(not_done=f"they are kept in {PRIVATE}/, which is not there to read")
    if stamp.judge_version != JUDGE_VERSION:
        return Rejudged(
            not_done=f"judge version {stamp.judge_version} gave these verdicts, and this leakbench "
            f"has version {JUDGE_VERSION}. That is no sign of tampering"
        )
    try:
        result = _compare(path, outline)
    except _UnreadableError as error:
        return Rejudged(faults=[str(error)])
    except (*MALFORMED, OSError, LeakbenchError):
        return Rejudged(faults=[f"{PRIVATE}/ was edited: its outputs do not fit its cases."])
    if stamp.key_id and not secret_named(stamp.key_id):
        result.caveats.append(
            "Ids and the cases' hashes were not compared, since they are keyed with a secret that "
            f"this machine lacks. Set {VARIABLE} to the run's secret to compare them."
        )
    return result


def _compare(path: Path, outline: Outline) -> Rejudged:
    with _reading(path, CASES):
        suite = Suite(
            # A sample may lack a case's twin, which a suite may not.
            lambda: ((CASES, replace(case, twin=None)) for case in _cases(path)),
            CASES,
            str,
            Limits(case_characters=sys.maxsize),
        )
        suite.twins = {case.id: case.twin for case in _cases(path) if case.twin}
    if outline.kind != "survey":  # which has no labels
        with _reading(path, SUITE_TYPES):
            suite.types |= kept_types(path, outline.stamp)
    with _reading(path, WITHHELD_FILE):
        sharing = Sharing.for_run(path, outline.stamp)
    with (path / VERDICTS).open("rb") as lines:
        rows = _Comparer(lines, bool(sharing.key or not outline.stamp.key_id))
        _JUDGES[outline.kind](path, outline.stamp, suite, sharing, rows)
        if next(lines, None):
            return Rejudged(faults=[f"{PRIVATE}/{CASES} lacks some of the run's cases."])
    return rows.result


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, OSError, LeakbenchError):
        cause = "cannot be read" if os.path.lexists(path / PRIVATE / name) else "is missing"
        raise _UnreadableError(
            f"{PRIVATE}/{name} {cause}. Restore it, or check a copy that has no {PRIVATE}/."
        ) from None


def _outputs(path: Path, name: str) -> RunOutputs:
    with _reading(path, name):
        return RunOutputs(path, name)


def _cases(path: Path) -> Iterator[Case]:
    with (path / PRIVATE / CASES).open("rb") as lines:
        yield from map(msgspec.json.Decoder(Case).decode, lines)


class _Comparer:
    """Takes verdicts as a run's writer does, and holds each to the stored one."""

    def __init__(self, lines: Iterator[bytes], same_secret: bool) -> None:
        self._lines, self._same_secret = lines, same_secret
        self.result = Rejudged()

    def add_verdict(self, verdict: CaseVerdict | DownstreamVerdict) -> None:
        self.result.cases += 1
        if (line := next(self._lines, None)) is None:
            self.result.faults.append(f"Line {self.result.cases:,} of {PRIVATE}/{CASES} was added.")
            return
        stored = msgspec.json.decode(line, type=type(verdict))
        if not self._same_secret:
            verdict = replace(verdict, id=stored.id, hash=stored.hash)
        if (verdict.id, verdict.hash) != (stored.id, stored.hash):
            self.result.faults.append(f"Case {stored.id} in {PRIVATE}/ is not the one judged.")
        elif _compared(verdict) != _compared(stored):
            self.result.faults.append(
                f"Case {stored.id}: its output in {PRIVATE}/ does not give the stored verdicts."
            )

    def add_private(self, name: str, record: Struct | bytes) -> None:
        """Nothing is written."""


def _compared(verdict: CaseVerdict | DownstreamVerdict) -> Any:
    if isinstance(verdict, CaseVerdict):
        return verdict
    # Version 0.1.0 did not store `expected_miss`, which is a label and no verdict.
    identifiers = [replace(each, expected_miss=False) for each in verdict.identifiers]
    return identifiers, verdict.leaked, verdict.errored


def _run(path: Path, stamp: Stamp, suite: Suite, sharing: Sharing, rows: _Comparer) -> None:
    card = Run(path).scorecard
    names = [layer.target for layer in card.layers] or [""]
    layers = [*range(len(names) - 1), None]
    files = [
        [_outputs(path, outputs_name(repeat, layer)) for layer in layers]
        for repeat in range(stamp.repeat)
    ]
    results = (
        (case, [[layer.of(case) for layer in each] for each in files]) for case in _cases(path)
    )
    conventions = start_conventions(card.conventions, sharing.types(suite))
    figures = asdict(
        score_cases(results, suite, sharing, stamp, conventions, cast(RunWriter, rows), names)
    )
    figures |= {"stamp": {}, "usage": {}, "notes": card.notes}  # no verdict gives these
    figures["layers"] = [asdict(layer) | {"usage": {}} for layer in figures["layers"]]
    if not rows.result.faults:
        rows.result.faults += [
            f"The outputs in {PRIVATE}/ do not give the {name} of {SCORECARD}."
            for name in differences(msgspec.to_builtins(card), figures, stamp)
        ]


def _survey(path: Path, stamp: Stamp, suite: Suite, sharing: Sharing, rows: _Comparer) -> None:
    judge, outputs = Judge(), _outputs(path, outputs_name(0))
    for case in _cases(path):
        verdict = judge(case, outputs.of(case)).verdict
        rows.add_verdict(replace(verdict, id=sharing.id(case), hash=sharing.hash(case)))


def _downstream(path: Path, stamp: Stamp, suite: Suite, sharing: Sharing, rows: _Comparer) -> None:
    judge = Judge(stamp.policy, suite.types, year=int(stamp.time[:4]))
    redacted, replies = (_outputs(path, name) for name in (outputs_name(0), REPLIES))
    for case in _cases(path):
        shared = sharing.with_names(case)
        verdict = judge_reply(judge, shared, redacted.of(case), replies.of(case))
        hashed = shared if sharing.is_first_version else case
        rows.add_verdict(replace(verdict, id=sharing.id(hashed), hash=sharing.hash(hashed)))
    rows.result.caveats.append(
        "Only the identifiers were judged again. Hijacks and controls were counted from the "
        "verdicts, since they depend on the prompt, which is not kept."
    )


_JUDGES: dict[str, Callable[[Path, Stamp, Suite, Sharing, _Comparer], None]] = {
    "run": _run,
    "survey": _survey,
    "downstream": _downstream,
}
