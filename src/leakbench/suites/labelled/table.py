"""Reads a plain table of texts and the values in them."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.model import Keep
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import UNTYPED, LabelledDocument, label, named_cells
from leakbench.suites.labelled.values import BLANKS, IF_RECORDS, UnreadColumns, labels_for
from leakbench.suites.labels import find_values
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.tables import Row, TextTable, read_table
from leakbench.suites.tables.columns import column_key
from leakbench.suites.tables.typed import cell_text
from leakbench.taxonomy import is_known_type

_ROLES = {
    "id": ("id", "doc id", "document id", "case id"),
    "value": ("value", "values", "identifier", "identifiers", "entity", "entities", "pii", "phi"),
    "type": ("type", "label", "category", "entity type", "identifier type"),
    "start": ("start", "start offset"),
    "end": ("end", "end offset"),
    "keep": ("keep",),
}
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED})[,\s]*+)++\]")


def read_plain_table(path: Path, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    """Yield a table's documents, with values from a `value` column or ones named after types."""
    table = read_table(
        path,
        column=next(iter(reading.named("text")), reading.column),
        also=[name for _, name in reading.fields],
        encoding=reading.encoding,
        limits=reading.limits,
    )
    roles = {role: name for role in _ROLES if (name := find_role(table, role, reading))}
    named = [table.own_name(name) for name in reading.named("labels")]
    if named and roles.get("value") not in named and not reading.named("value"):
        roles.pop("value", None)
    others = [name for name in table.columns if name not in (table.text_column, *roles.values())]
    has_offsets = "start" in roles and "end" in roles
    is_long = has_offsets or "value" in roles
    typed = {name: kind for name in others if (kind := type_named(name))}
    if named:
        typed = {name: typed.get(name, name) for name in others if name in named}
    if not is_long and not typed:
        raise LeakbenchError(
            f"{path} is a table with no labels: it has no `value` column, and none named after a "
            "type such as `name`. "
            f"{table.listed()} Name each that holds labelled values with --field labels=COLUMN. "
            f"{IF_RECORDS}"
        )
    remarks["columns passed over as naming no type"] += len(others) - len(typed)
    if is_long and not named:
        remarks["columns of a type passed over, as the table has `value` or offsets"] += len(typed)
        typed = {}
    unread = UnreadColumns()
    watched = [] if named or reading.is_output else [name for name in others if name not in typed]
    names_rows = is_long or has_distinct_ids(table, roles.get("id"))
    remarks["id columns passed over for a blank or a repeat"] += "id" in roles and not names_rows
    rows = text_rows(table, [*typed, *(roles[r] for r in roles if r != "id")], remarks)
    for group in _by_text(rows, table, roles) if is_long else ([row] for row in rows):
        first = group[0]
        text, values, labels, keep = first.cells[table.text_column], [], [], []
        for row in group:
            cell = {role: row.cells[name].strip() for role, name in roles.items()}
            type_name = cell.get("type") or UNTYPED
            if has_offsets and not (cell["start"] in BLANKS and cell["end"] in BLANKS):
                start, end = _offset(cell["start"], row), _offset(cell["end"], row)
                labels.append(label(start, end, type_name, cell.get("value")))
            else:
                where = f"{row.where}, `{roles.get('value')}`"
                values += [(where, v, type_name) for v in _values(cell.get("value", ""), text)]
            for name, kind in typed.items():
                where = f"{row.where}, `{name}`"
                values += [(where, value, kind) for value in _values(row.cells[name], text)]
            keep += [Keep(value=value) for value in _values(cell.get("keep", ""), text)]
        own_id = first.cells[roles["id"]].strip() if "id" in roles and names_rows else ""
        labels += labels_for(text, values, remarks)
        unread.add(text, labels, {name: _values(first.cells[name], text) for name in watched})
        id, meta = own_id or f"row-{first.number + 1}", named_cells(first.cells, reading.by)
        yield LabelledDocument(first.where, text, labels, keep, id, meta)
    read = [*typed] or [roles.get("value", roles.get("start", ""))]
    unread.check(str(path), read, remarks)


def find_role(table: TextTable, role: str, reading: Reading) -> str | None:
    names = {column_key(name): name for name in table.columns if name != table.text_column}
    wanted = [*map(column_key, reading.named(role))] or _ROLES[role]
    return next((names[key] for key in wanted if key in names), None)


def has_distinct_ids(table: TextTable, column: str | None) -> bool:
    ids = [row.cells[column].strip() for row in table] if column else [""]
    return all(ids) and len(set(ids)) == len(ids)


def text_rows(table: TextTable, labels: list[str], remarks: Remarks) -> Iterator[Row]:
    """Yield the rows that have text. One without is skipped, or refused if it has `labels`."""
    for row in table:
        if row.cells[table.text_column].strip():
            yield row
        elif any(row.cells[name].strip() for name in labels):
            raise bad_input(row.where, f"it has values but no text. Correct it. {IF_RECORDS}")
        else:
            remarks["rows skipped for having no text"] += 1
    for cause, count in table.skipped.items():
        remarks[f"{cause} skipped"] += count


def type_named(column: str) -> str | None:
    """Return the type that a column is named after: `Emails` and `Email 2` both give `Email`."""
    if not is_known_type(column):
        column = re.sub(r"[ ._(#-]*\d+\)?$", "", column)
    names = (column, re.sub("(?i)s$", "", column), re.sub("(?i)es$", "", column))
    return next(filter(is_known_type, names), None)


def _by_text(rows: Iterator[Row], table: TextTable, roles: dict[str, str]) -> Iterator[list[Row]]:
    """Group the rows that have the same id and text, wherever they stand."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        own_id = row.cells[roles["id"]].strip() if "id" in roles else ""
        groups.setdefault((own_id, row.cells[table.text_column]), []).append(row)
    return iter(groups.values())


def _offset(cell: str, row: Row) -> int:
    """Parse an offset, which a data frame writes as `11.0` in a column that has gaps."""
    if not (number := re.fullmatch(r"(\d{1,18})(?:\.0)?", cell)):
        raise bad_input(row.where, "its start and end must both be whole numbers.")
    return int(number[1])


def _values(cell: str, text: str) -> list[str]:
    """Return a cell's values, which are a list or have `;`, `|` or a line end between them.

    A word for an empty cell is a value only if the text has it.
    """
    parts = _parts(cell.strip())
    values = [cell_text(part).strip() for part in parts]
    return [v for v in values if v and (v not in BLANKS or find_values(text, [v])[v])]


def _parts(cell: str) -> Sequence[object]:
    """Split a cell. A list may be JSON, or a data frame's `['Ada', 'Bo']` or `['Ada' 'Bo']`."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(cell, type=list[str | int | float | None])
    if _PYTHON_LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in re.findall(_QUOTED, cell)]
    return re.split(r"[;|\r\n]", cell)
