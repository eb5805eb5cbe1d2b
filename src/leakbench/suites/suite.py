"""Loads a suite, which is checked whole once and then read a case at a time."""

import hashlib
import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.model import Case
from leakbench.suites.archives import source_sha256
from leakbench.suites.cases import read_cases
from leakbench.suites.dataframes import as_file, is_dataframe
from leakbench.suites.formats import ForeignFormat, NativeFormat, detect
from leakbench.suites.jsonl import bad_input, from_python
from leakbench.suites.labelled.document import in_code_points
from leakbench.suites.labels import place_labels
from leakbench.suites.native_jsonl import NativeJsonLines
from leakbench.suites.reading import Reading, Remarks, as_notes

BUNDLED = Path(__file__).parents[1] / "data" / "adversarial.jsonl"

Reader = Callable[[], Iterable[tuple[str, Case]]]
SuiteSource = str | PathLike[str] | Iterable[Case | dict[str, Any]] | None


class Suite:
    """Yields its cases, with offsets on every label. Only their ids stay in memory.

    `ids` gives each case's position. With `lines`, which are only skimmed at first, a fault in a
    case's text or labels may come to light only when iterating reaches it.
    """

    def __init__(
        self,
        read: Reader,
        name: str,
        sha256: Callable[[], str],
        limits: Limits,
        lines: NativeJsonLines | None = None,
    ) -> None:
        self._read, self._name, self._limits, self._lines = read, name, limits, lines
        self.ids: dict[str, int] = {}
        self.types: set[str] = set()
        self.twins: dict[str, str] = {}
        self.synthetic = True
        self.format = NativeFormat.name
        self.notes: list[str] = []
        twin_places = {}
        for where, case in lines.outlines() if lines else read():
            if isinstance(case, Case):
                self.types.update([label.type for label in self._checked(case, where).identifiers])
            if case.id in self.ids:
                first = next(place for place, other in read() if other.id == case.id)
                earlier = first.removeprefix(f"{name}, ")
                raise bad_input(where, f"its id repeats that of {earlier}. Give each case its own.")
            self.ids[case.id] = len(self.ids)
            self.synthetic &= case.synthetic
            if case.twin is not None:
                self.twins[case.id], twin_places[case.id] = case.twin, where
        if not self.ids:
            raise LeakbenchError(f"{name} holds no cases. Check that it is the right file.")
        for case_id, twin in self.twins.items():
            if twin == case_id or twin not in self.ids:
                raise bad_input(twin_places[case_id], "its `twin` is not the id of another case.")
        self.sha256 = sha256()

    def __iter__(self) -> Iterator[Case]:
        for id, (where, case) in zip_longest(self.ids, self._read(), fillvalue=("", None)):
            if case is None or case.id != id:
                raise LeakbenchError(f"{self._name} changed while it was in use. Run this again.")
            yield self._checked(case, where)

    def __len__(self) -> int:
        return len(self.ids)

    def unplaced_cases(self) -> Iterator[Case]:
        """Yield the cases as they are written, unchecked and with no offsets added, for speed."""
        return (case for _, case in self._read())

    def bare_cases(self) -> Iterator[Case]:
        """Yield the unplaced cases for a reader that needs neither `meta` nor keep labels."""
        return self._lines.bare_cases() if self._lines else self.unplaced_cases()

    def as_read(self, case: Case) -> Case | bytes:
        """Return the line that a case was just read from if it can be reused, or else the case."""
        line = self._lines.line_of(case) if self._lines else None
        return line if line and line.endswith(b"}\n") else case

    def _checked(self, case: Case, where: str) -> Case:
        if len(case.text) > self._limits.case_characters:
            raise bad_input(where, over_limit("its text", "case_characters", self._limits))
        return place_labels(case, where)

    def sample(self, rows: int | None, seed: int) -> Collection[str]:
        """Return the ids of `rows` cases, or all. A case's chance rests on the seed and its id."""
        if rows is None:
            return self.ids
        return set(
            heapq.nsmallest(
                rows, self.ids, key=lambda id: hashlib.sha256(f"{seed} {id}".encode()).digest()
            )
        )


def load_suite(
    source: SuiteSource = None, reading: Reading | None = None, *, check_later: bool = False
) -> Suite:
    """Load and check a file or some cases, or the bundled suite if there is no source.

    `check_later` is for a job that will read every case, and loses nothing if it stops half way.
    """
    reading = reading or Reading()
    if isinstance(source, Suite):
        return source
    if source is None:
        return _load_file(BUNDLED, Reading(limits=reading.limits))
    if isinstance(source, str | PathLike):
        return _load_file(Path(source), reading, check_later)
    if is_dataframe(source):
        return _load_dataframe(source, reading)
    if not isinstance(source, Iterable) or isinstance(source, dict):
        raise LeakbenchError(
            "A suite is a path, a DataFrame or a list of cases. Put a lone case in a list."
        )
    cases = [
        (f"case {number}", from_python(item, Case, f"case {number}"))
        for number, item in enumerate(source, 1)
    ]
    content = b"".join(msgspec.json.encode(case) + b"\n" for _, case in cases)
    if reading.offsets:
        cases = [(at, in_code_points(case, at, reading, Remarks())) for at, case in cases]
    sha256 = hashlib.sha256(content).hexdigest
    return Suite(lambda: cases, "The suite", sha256, reading.limits)


def _load_dataframe(frame: object, reading: Reading) -> Suite:
    with as_file(frame) as path:
        read = _load_file(path, replace(reading, encoding=DEFAULT_ENCODING))
        cases = [(f"row {number}", case) for number, case in enumerate(read, 1)]
    suite = Suite(lambda: cases, "The DataFrame", lambda: read.sha256, reading.limits)
    suite.notes = read.notes
    return suite


def _load_file(path: Path, reading: Reading, check_later: bool = False) -> Suite:
    source, remarks = detect(path, reading), Remarks()
    if reading.fields and not (isinstance(source, ForeignFormat) and source.has_field):
        raise LeakbenchError(f"{path} is read as {source.name}, which takes no --field.")

    def read() -> Iterator[tuple[str, Case]]:
        remarks.clear()
        cases = read_cases(source, reading, remarks)
        first = next(cases, None)
        if first is None and remarks.total():
            raise LeakbenchError(
                " ".join([f"{path} has no usable cases.", *as_notes(remarks, "file")])
            )
        return chain([first] if first else [], cases)

    def sha256() -> str:
        companions = source.companions if isinstance(source, ForeignFormat) else ()
        hashes = sorted(map(source_sha256, [path, *companions]))
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest() if companions else hashes[0]

    if (
        check_later
        and isinstance(source, NativeFormat)
        and not source.is_one_value
        and not reading.offsets
    ):
        lines = NativeJsonLines(source.file, reading)
        return Suite(lines.cases, str(path), sha256, reading.limits, lines)
    suite = Suite(read, str(path), sha256, reading.limits)
    suite.format, suite.notes = source.name, as_notes(remarks, "suite")
    return suite
