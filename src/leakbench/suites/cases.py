"""Reads a file's cases, whatever its format."""

from collections.abc import Iterator

from leakbench.model import Case
from leakbench.suites.formats import ForeignFormat, NativeFormat
from leakbench.suites.gauntlet import (
    is_gauntlet,
    read_gauntlet,
)
from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import in_code_points, to_cases
from leakbench.suites.native_jsonl import NativeJsonLines
from leakbench.suites.reading import Reading, Remarks


def read_cases(
    source: ForeignFormat | NativeFormat, reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Case]]:
    """Yield each case, with offsets in code points, and the place to name in an error."""
    if isinstance(source, ForeignFormat):
        return to_cases(source.read(reading, remarks), reading, remarks)
    cases = _own_cases(source, reading)
    if reading.offsets:
        return ((where, in_code_points(case, where, reading, remarks)) for where, case in cases)
    return cases


def _own_cases(source: NativeFormat, reading: Reading) -> Iterator[tuple[str, Case]]:
    if not source.is_one_value:
        yield from NativeJsonLines(source.file, reading).cases()
        return
    for where, item in source.records(reading, "case"):
        if is_gauntlet(item):
            yield from read_gauntlet(item, source.file.where)
        else:
            yield where, convert(item, Case, where)
