"""Baselines: a header line, then one case a line, sorted by id. They hold no text."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import chain
from pathlib import Path
from typing import Final, Literal

import msgspec
from msgspec import Struct

from leakbench.config import Limits, load_config
from leakbench.errors import LeakbenchError
from leakbench.files import atomic_output
from leakbench.judging.ranges import merge
from leakbench.model import CaseVerdict, Policy, Range, Record
from leakbench.runs.repeats import keep_outcome, structure_outcome
from leakbench.suites.jsonl import bad_input, decode, numbered_lines

# Higher is worse. A check's outcomes are all from one group.
RANKS = {
    "removed": 0,
    "restored": 0,
    "unmasked": 0,
    "blocked": 1,
    "partial": 2,
    "unrestored": 2,
    "leaked": 3,
    "bypassed": 4,
    "wrong": 4,
    "errored": 5,
    "kept": 0,
    "damaged": 1,
    "unknown": 1,
    "broken": 2,
    "clean": 0,
    "dirty": 1,
    "passed": 0,
    "not_exercised": 1,
    "failed": 2,
}

LEAKS = frozenset({"partial", "leaked", "bypassed", "wrong"})  # these fail a new case
SCHEMA: Final = 2  # version 1 has no `remains`, and may hold cases that errored

Outcome = str | dict[str, int]  # with repeats that disagree, how often each came


class Header(Struct, forbid_unknown_fields=True):
    """How a baseline was made. A run must have its kind, policy and key to be compared with it."""

    schema: Literal[1, 2]
    kind: str
    judge_version: int
    policy: Policy
    key_id: str | None


class Acceptance(Struct, forbid_unknown_fields=True):
    date: str
    reason: str
    losses: list[str]


class Entry(Record, forbid_unknown_fields=True):
    """A case's outcome for each check.

    `remains` holds, by check, the ranges of an identifier that a partial leak left. A case that was
    `dropped` stays in the baseline to keep its accepted reasons. `pseudonyms` is null if the run
    had none, or the baseline is older than those checks. They are then not compared. The same goes
    for `structure`, which only a case that is JSON has.
    """

    id: str
    hash: str
    checks: dict[str, Outcome]
    lost: list[Range] = []
    layers: list["Entry"] = []  # a stack's, but for the last
    accepted: list[Acceptance] = []
    dropped: bool = False
    remains: dict[str, list[Range]] = {}
    pseudonyms: dict[str, Outcome] | None = None
    structure: Outcome | None = None

    def has_outcome(self, outcome: str) -> bool:
        """Return whether any check has this outcome, in any repeat or layer."""
        return any(outcome in counts(each, 1) for each in self.checks.values()) or any(
            layer.has_outcome(outcome) for layer in self.layers
        )

    def as_dropped(self) -> "Entry":
        return Entry(self.id, self.hash, {}, accepted=self.accepted, dropped=True)


class Entries(MutableMapping[str, Entry]):
    """Entries by id. Memory holds only where each stands in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[str, int] = {}

    def __setitem__(self, id: str, entry: Entry) -> None:
        self._offsets[id] = self._file.seek(0, 2)
        self._file.write(msgspec.json.encode(entry) + b"\n")

    def __getitem__(self, id: str) -> Entry:
        self._file.seek(self._offsets[id])
        return msgspec.json.decode(self._file.readline(), type=Entry)

    def __delitem__(self, id: str) -> None:
        del self._offsets[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)


class Baseline(Struct):
    header: Header
    entries: Entries


class Observation(Struct):
    """A case in the run at hand, with what the gate needs and a baseline does not keep."""

    entry: Entry
    repeats: int = 1
    lost_again: list[Range] = []
    expected_misses: set[str] = set()
    layers: list["Observation"] = []
    errored: bool = False  # needed only for a case with no check to show it
    remains_by_repeat: dict[str, list[list[Range]]] = {}  # where the repeats differ

    def has_errored(self) -> bool:
        return (
            self.errored
            or self.entry.has_outcome("errored")
            or any(layer.errored for layer in self.layers)
        )


def observe(verdict: CaseVerdict, repeats: int, has_pseudonyms: bool = False) -> Observation:
    """Turn a case's verdicts into the checks that the gate compares."""

    def outcome(worst: str, runs: dict[str, int] | None) -> Outcome:
        return runs if runs and len(runs) > 1 else worst

    entry = Entry(verdict.id, verdict.hash, {})
    now = Observation(entry, repeats, errored=verdict.errored)
    for each in sorted(verdict.identifiers, key=lambda each: (each.start, each.end)):
        name = f"{each.type} at {each.start}-{each.end}"
        entry.checks[name] = outcome(each.verdict, each.runs)
        if each.remains_by_repeat:
            now.remains_by_repeat[name] = each.remains_by_repeat
            entry.remains[name] = merge(chain.from_iterable(each.remains_by_repeat))
        elif "partial" in counts(entry.checks[name], repeats):
            entry.remains[name] = each.remains or [(each.start, each.end)]
        if each.expected_miss:
            now.expected_misses.add(name)
    for keep in sorted(verdict.keep, key=lambda each: (each.start, each.end)):
        entry.checks[f"keep label at {keep.start}-{keep.end}"] = outcome(
            keep_outcome(keep.kept), keep.runs
        )
    if verdict.structure:
        entry.structure = outcome(structure_outcome(verdict.structure.kept), verdict.structure.runs)
    if has_pseudonyms:
        entry.pseudonyms = {
            f"{each.rate} at {each.start}-{each.end}": (
                each.runs if each.runs and each.runs != {each.outcome: repeats} else each.outcome
            )
            for each in verdict.pseudonyms or ()
        }
    if not verdict.partly_labelled:
        entry.lost = verdict.lost
        now.lost_again = verdict.lost if verdict.lost_again is None else verdict.lost_again
    now.layers = [observe(layer, repeats) for layer in verdict.layers]
    entry.layers = [layer.entry for layer in now.layers]
    return now


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise LeakbenchError(
            f"There is no baseline at {path}. "
            f"Create it from a run with: leakbench gate RUN --baseline {path} --update"
        )
    header = None
    entries = Entries()
    limits = load_config().limits
    try:
        for number, line in numbered_lines(path, None, limits):
            where = f"{path}, line {number}"
            if header is None:
                header = _read_header(line, where)
                continue
            entry = decode(line, Entry, where, limits)
            if entry.id in entries:
                raise bad_input(where, "its id repeats.")
            outcomes = [each for layer in (entry, *entry.layers) for each in layer.checks.values()]
            outcomes += (entry.pseudonyms or {}).values()
            outcomes += [e.structure for e in (entry, *entry.layers) if e.structure is not None]
            if not all(each and set(counts(each, 1)) <= RANKS.keys() for each in outcomes):
                raise bad_input(where, f"an outcome is not one of {', '.join(RANKS)}.")
            entries[entry.id] = entry
        if header is None or not entries:
            raise bad_input(str(path), "it holds no cases.")
    except LeakbenchError as error:
        # With no header it may be any file of the user's, such as the suite.
        fix = "restore it from version control" if header else "check the path"
        raise LeakbenchError(f"{error} This is not a sound baseline: {fix}.") from None
    return Baseline(header, entries)


def read_header(path: Path) -> Header:
    """Read only the first line of a baseline that is known to be sound."""
    _, line = next(numbered_lines(path, None, load_config().limits))
    return _read_header(line, str(path))


def _read_header(line: str, where: str) -> Header:
    try:
        return decode(line, Header, where, Limits())
    except LeakbenchError:
        raise bad_input(where, "it is not a header that this version writes.") from None


def write_baseline(path: Path, header: Header, entries: Mapping[str, Entry]) -> None:
    with atomic_output(path) as file:
        file.write(msgspec.json.encode(header) + b"\n")
        file.writelines(msgspec.json.encode(entries[id]) + b"\n" for id in sorted(entries))


def counts(outcome: Outcome, repeats: int) -> dict[str, int]:
    return {outcome: repeats} if isinstance(outcome, str) else outcome
