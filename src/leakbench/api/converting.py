"""Turning a labelled file, or a table with known values, into a suite."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from leakbench.config import load_config
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING, check_replaceable, private_output
from leakbench.model import Case
from leakbench.runs.arguments import StrPath
from leakbench.suites import Reading, load_suite
from leakbench.suites.formats import CONVERTED_FROM, TABLE, ForeignFormat, detect
from leakbench.suites.labelled.known import ColumnMatches, read_known
from leakbench.suites.reading import FieldNames, Remarks, as_notes, field_pairs


class Converted(Struct):
    """What was written. `identifiers` counts by type."""

    path: Path
    format: str
    known: ColumnMatches
    cases: int = 0
    identifiers: Counter[str] = msgspec.field(default_factory=Counter)
    keep: int = 0
    notes: list[str] = []


def convert(
    source: StrPath,
    out: StrPath,
    *,
    known: Mapping[str, str] | None = None,
    force: bool = False,
    encoding: str = DEFAULT_ENCODING,
    offsets: Sequence[str] = (),
    column: str | None = None,
    fields: FieldNames | None = None,
    config: StrPath | None = None,
) -> Converted:
    """Write a suite that is as private as its source. `known` maps a table's columns to types."""
    source, out = Path(source), Path(out)
    check_replaceable(out, force, inputs=[source])
    reading = Reading(encoding, load_config(config).limits, offsets, column, field_pairs(fields))
    result, remarks = Converted(out, TABLE, ColumnMatches()), Remarks()
    cases: Iterable[Case]
    if known:
        _check_unlabelled(source, reading)
        cases = read_known(source, known, reading, result.known, remarks)
    else:
        cases = suite = load_suite(source, reading)
        result.format, result.notes = suite.format, suite.notes
    with private_output(out) as file:
        for case in cases:
            meta = {CONVERTED_FROM: result.format, **case.meta}
            file.write(msgspec.json.encode(replace(case, synthetic=False, meta=meta)) + b"\n")
            result.cases += 1
            result.identifiers.update(label.type for label in case.identifiers)
            result.keep += len(case.keep)
        if known and not result.identifiers:
            raise LeakbenchError(
                f"{source} has no known value in its {result.cases:,} rows with text, so there is "
                "nothing to label. Check the columns that --known and --column name."
            )
    result.notes += as_notes(remarks, "table")
    return result


def _check_unlabelled(source: Path, reading: Reading) -> None:
    try:
        found = detect(source, reading)
    except LeakbenchError:
        return  # the table's reader knows better what is wrong
    if isinstance(found, ForeignFormat) and found.name != TABLE:
        raise LeakbenchError(
            f"{source} is labelled, as {found.name}, and --known would lose its labels. "
            "Leave out --known."
        )
