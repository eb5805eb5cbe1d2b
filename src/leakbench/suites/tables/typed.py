"""Converts typed cells to text, and reads tables from JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from math import isfinite, isnan
from typing import Any

import msgspec

from leakbench.config import Limits
from leakbench.spelling.json_text import is_json
from leakbench.suites.archives import File, bounded_lines
from leakbench.suites.jsonl import bad_input, decode_any, mark_lone_surrogates
from leakbench.suites.tables.columns import (
    HEAD_ROWS,
    TEXT_NAMES,
    WHOLE_RECORD,
    Sheet,
    column_key,
    is_prose,
)
from leakbench.suites.tables.json_paths import values_at
from leakbench.suites.tables.whole_records import needs_whole_records

_SAMPLE_CHARACTERS = 10_000
_JSON_HEAD_ROWS = 10_000
_MOST_FIELDS = 1000


def cell_text(value: Any) -> str:
    """Return a value as a person sees it in a spreadsheet."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if isnan(value):
            return ""
        case float() if isfinite(value):
            # Spreadsheets show 15 digits; a whole number, which may be an id, keeps all of its own.
            return str(int(value)) if value.is_integer() else f"{Decimal(f'{value:.15g}'):f}"
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case list() | dict():
            return msgspec.json.encode(value, enc_hook=str).decode() if value else ""
    return str(value)


def sample_of(rows: Iterable[tuple[str, list[str]]]) -> list[list[str]]:
    """Return enough of each cell to tell what its column holds."""
    return [[cell[:_SAMPLE_CHARACTERS] for cell in cells] for _, cells in rows]


def read_documents(file: File, encoding: str, limits: Limits, column: str | None) -> Sheet:
    """Read JSON with a column for the path that is named, or for whole records if they need it."""
    values = partial(_json_values, file, encoding, limits)
    if not any(_is_list_of_objects(value) for _, value, _ in islice(values(), 1)):
        sheet = read_json(file, encoding, limits)
        if column is None:
            first = (_as_sent(value, line) for _, value, line in islice(values(), _JSON_HEAD_ROWS))
            if not needs_whole_records(sheet, first):
                return sheet
        elif column_key(column) in map(column_key, sheet.columns):
            return sheet
    return read_json(file, encoding, limits, (column or WHOLE_RECORD).strip())


def read_json(file: File, encoding: str, limits: Limits, path: str | None = None) -> Sheet:
    """Read JSON Lines or a JSON list. The fields of the first rows are the columns, and `path`."""
    records = partial(_json_records, file, encoding, limits, path)
    names: dict[str, None] = {}
    first: dict[str, str] = {}
    for _, record in islice(records(), _JSON_HEAD_ROWS):
        keys = [column_key(name) for name in record]
        counts = Counter(keys)
        for name, key in zip(record, keys, strict=True):
            # `Text` in one row and `text` in another are one column, but not in the same row.
            if first.setdefault(key, name) == name or counts[key] > 1:
                names[name] = None
    if path in names:  # keys may be data, such as ids, and every row has a cell for each
        names = dict.fromkeys([*islice(names, _MOST_FIELDS), path])

    def rows() -> Iterator[tuple[str, list[str]]]:
        for where, record in records():
            for name in record.keys() - names.keys():
                record.setdefault(first.get(column_key(name), name), record[name])
            yield where, [record.get(name, "") for name in names]

    sample = sample_of(islice(rows(), HEAD_ROWS))
    return Sheet(file.where, [name.strip() for name in names], sample, rows, is_json=True)


def _json_records(
    file: File, encoding: str, limits: Limits, path: str | None
) -> Iterator[tuple[str, dict[str, str]]]:
    for where, value, line in _json_values(file, encoding, limits):
        if not (isinstance(value, dict | str) or (path and _is_list_of_objects(value))):
            raise bad_input(where, 'this is not an object, such as {"text": "..."}.')
        cells = {"text": value} if isinstance(value, str) else {}
        cells |= _flatten(value) if isinstance(value, dict) else ()
        if path == WHOLE_RECORD:
            cells[path] = _as_sent(value, line)
        elif path and (found := values_at(value, path)):
            cells[path] = _joined(found)
        yield where, cells


def _joined(values: list[Any]) -> str:
    """Return texts as the paragraphs of one, and anything else as JSON."""
    if all(isinstance(each, str) and not is_json(each) for each in values):
        return "\n\n".join(values)
    return _as_sent(values if len(values) > 1 else values[0])


def _as_sent(value: Any, line: str = "") -> str:
    """Return a value as text. A line of its own keeps its spacing, unless a NaN spoils it."""
    if isinstance(value, str):
        return value
    is_spoilt = ("NaN" in line or "Infinity" in line) and not is_json(line)
    return line if line and not is_spoilt else json.dumps(value, ensure_ascii=False)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value or [None])


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, cell_text(value)


def _json_values(file: File, encoding: str, limits: Limits) -> Iterator[tuple[str, Any, str]]:
    """Yield the rows, even from inside one object: `{"data": [...]}`, or a list for each column."""
    values = _outer_values(file, encoding, limits)
    first = list(islice(values, 2))
    if len(first) == 1 and (rows := _wrapped_rows(first[0][1])):
        return ((f"{file}, item {at}", row, "") for at, row in enumerate(rows, 1))
    return chain(first, values)


def _wrapped_rows(value: Any) -> list[Any]:
    """Return the rows that an object wraps. One with a text of its own is a row, and wraps none."""
    if not isinstance(value, dict) or any(
        isinstance(each, str) and (is_prose(each) or column_key(name) in TEXT_NAMES)
        for name, each in value.items()
    ):
        return []
    lists = {name: each for name, each in value.items() if isinstance(each, list) and each}
    if len(lists) == 1 and isinstance((rows := next(iter(lists.values())))[0], dict):
        return [] if "role" in rows[0] and "messages" in lists else rows  # a chat is one record
    if len(lists) == len(value) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return []


def _outer_values(file: File, encoding: str, limits: Limits) -> Iterator[tuple[str, Any, str]]:
    """Yield each value's place, the value, and its line if it has one to itself."""
    with file.text(encoding) as text:
        numbered = enumerate(bounded_lines(text, file, limits), 1)
        stripped = ((number, line.strip().removeprefix("\ufeff")) for number, line in numbered)
        lines = (each for each in stripped if each[1])
        head = list(islice(lines, 1))
        if head and (head[0][1] == "{" or head[0][1].startswith("[")):
            head += islice(lines, 1)
            # A list that ends on its line and is followed by another is a record, as a chat is.
            if not (head[1:] and head[0][1].endswith("]") and head[1][1].startswith("[")):
                opening = "".join(f"{line}\n" for _, line in head)
                whole = decode_any(_mended(opening + file.rest(text)), file.where, limits)
                for at, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
                    yield f"{file}, item {at}", item, ""
                return
        for number, line in chain(head, lines):
            where, mended = f"{file}, line {number}", _mended(line)
            yield where, decode_any(mended, where, limits), mended


def _mended(content: str) -> str:
    """Replace half of an emoji, which JavaScript leaves wherever it cuts a string short."""
    may_have_one = "\\ud" in content or "\\uD" in content
    return mark_lone_surrogates(content, "\ufffd") if may_have_one else content
