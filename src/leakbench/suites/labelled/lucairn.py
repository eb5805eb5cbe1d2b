"""Reads Lucairn's `ground-truth.jsonl`, whose texts are in the CSV beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.suites.archives import list_files
from leakbench.suites.jsonl import bad_input, convert
from leakbench.suites.labelled.document import LabelledDocument, Records, label
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.tables import read_table

_ROW_COLUMN = "original_row_index"
_TEXTS = "measurement-b-subset.csv"


class _LucairnEntity(Struct):
    category: str
    start_char: int
    end_char: int
    value: str | None = None


class _GroundTruthRow(Struct):
    row_index: int
    entities: list[_LucairnEntity]


def is_lucairn(record: dict[str, Any]) -> bool:
    return "row_index" in record and "entities" in record


def find_texts(path: Path) -> Path:
    """Return the table that goes with the ground truth at `path`, which may be their folder."""
    if path.suffix.lower() == ".zip":
        raise LeakbenchError(f"{path} holds Lucairn's ground truth. Unzip it beside its CSV.")
    folder = path if path.is_dir() else path.parent
    tables = [*folder.glob(f"{_TEXTS}*")] or [
        each for each in folder.glob("*.csv") if _names_rows(each)
    ]
    if len(tables) != 1:
        raise LeakbenchError(
            f"{path} is Lucairn's ground truth, which holds no text. Put one {_TEXTS}, "
            f"with its `{_ROW_COLUMN}` column, beside it."
        )
    return tables[0]


def _names_rows(path: Path) -> bool:
    (file,) = list_files(path)
    return _ROW_COLUMN.encode() in file.start(4096).lower()


def read_spans(records: Records, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    for where, record in records():
        row = convert(record, _GroundTruthRow, where)
        labels = [label(e.start_char, e.end_char, e.category, e.value) for e in row.entities]
        yield LabelledDocument(where, None, labels, id=str(row.row_index), offsets=("utf-16",))


def read_lucairn(
    records: Records, texts: Path, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    waiting: dict[str | None, LabelledDocument] = {}
    for document in read_spans(records, reading, remarks):
        if waiting.setdefault(document.id, document) is not document:
            raise bad_input(document.where, "its `row_index` repeats. Keep one of the two lines.")
    table = read_table(
        texts,
        column=reading.column,
        also=[_ROW_COLUMN],
        encoding=reading.encoding,
        limits=reading.limits,
    )
    fix = "Check that the two files were made together."
    for row in table:
        found = waiting.pop(row.cells[_ROW_COLUMN].strip(), None)
        if found is None:
            raise bad_input(row.where, f"the ground truth has no line for this row. {fix}")
        # The texts that the values went into have identifiers of their own.
        found.text, found.partly_labelled = row.cells[table.text_column], True
        yield found
    for document in waiting.values():
        raise bad_input(document.where, f"{texts} has no row with its `row_index`. {fix}")
