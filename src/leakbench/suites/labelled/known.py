"""Labels a table's texts with the names and numbers that stand in each row's other columns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field

from leakbench.model import Case, Range
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.table import find_role, has_distinct_ids, text_rows
from leakbench.suites.labelled.values import BLANKS, find_reformatted, outermost
from leakbench.suites.labels import find_values
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.tables import read_table
from leakbench.suites.tables.columns import column_key
from leakbench.taxonomy import canonical_type

_WORD_LIKE = 5  # letters; "may", "will" and "brown" are no names


class ColumnMatches(Struct):
    """Counts, for each column, the rows whose value is in the text, is not, or is blank."""

    found: Counter[str] = field(default_factory=Counter)
    absent: Counter[str] = field(default_factory=Counter)
    blank: Counter[str] = field(default_factory=Counter)


def read_known(
    path: Path, types: Mapping[str, str], reading: Reading, seen: ColumnMatches, remarks: Remarks
) -> Iterator[Case]:
    """Yield a labelled case for each row. `types` has the type of each column that holds values."""
    table = read_table(
        path,
        column=next(iter(reading.named("text")), reading.column),
        also=[*types, *reading.named("id")],
        encoding=reading.encoding,
        limits=reading.limits,
    )
    keys = set(map(column_key, types))
    if column_key(table.text_column) in keys:
        raise bad_input(str(path), "--known names the text column. Name those that hold values.")
    ids = find_role(table, "id", reading)
    if ids and (column_key(ids) in keys or not has_distinct_ids(table, ids)):
        ids = None
    for row in text_rows(table, [], remarks):
        text = row.cells[table.text_column]
        known = {name: value for name in types if (value := row.cells[name].strip()) not in BLANKS}
        places = {name: _occurrences(text, value, types[name]) for name, value in known.items()}
        seen.blank.update(types.keys() - known.keys())
        seen.found.update(name for name in known if places[name])
        seen.absent.update(name for name in known if not places[name])
        yield Case(
            id=row.cells[ids].strip() if ids else f"row-{row.number + 1}",
            text=text,
            identifiers=outermost(text, [(spans, types[name]) for name, spans in places.items()]),
            known=known,
            partly_labelled=True,
        )


def _occurrences(text: str, value: str, type_name: str) -> list[Range]:
    """Return where a record's value stands in the text, in the forms that a person writes.

    A record system writes "Quill, Ada" and "1950-03-04" where a person would not.
    """
    kind, spellings = canonical_type(type_name), [value]
    if kind == "NAME" and value.count(",") == 1:
        spellings.append(" ".join(reversed(value.split(","))).strip())
    spans = [span for each in find_values(text, spellings).values() for span in each]
    if kind == "NAME" and len(value) <= _WORD_LIKE and not value.islower():
        return [(start, end) for start, end in spans if not text[start:end].islower()]
    return spans + find_reformatted(text, value, type_name)
