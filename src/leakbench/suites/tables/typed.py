"""Converts typed cells to text, and reads tables from JSON."""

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
from leakbench.suites.archives import File, bounded_lines
from leakbench.suites.jsonl import bad_input, decode_any
from leakbench.suites.tables.columns import HEAD_ROWS, TEXT_NAMES, Sheet, column_key, is_prose

_SAMPLE_CHARACTERS = 10_000
_JSON_HEAD_ROWS = 10_000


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


def read_json(file: File, encoding: str, limits: Limits) -> Sheet:
    """Read JSON Lines or a JSON list. The fields of the first rows are the columns."""
    records = partial(_json_records, file, encoding, limits)
    names: dict[str, None] = {}
    first: dict[str, str] = {}
    for _, record in islice(records(), _JSON_HEAD_ROWS):
        keys = [column_key(name) for name in record]
        counts = Counter(keys)
        for name, key in zip(record, keys, strict=True):
            # `Text` in one row and `text` in another are one column, but not in the same row.
            if first.setdefault(key, name) == name or counts[key] > 1:
                names[name] = None

    def rows() -> Iterator[tuple[str, list[str]]]:
        for where, record in records():
            for name in record.keys() - names.keys():
                record.setdefault(first.get(column_key(name), name), record[name])
            yield where, [record.get(name, "") for name in names]

    sample = sample_of(islice(rows(), HEAD_ROWS))
    return Sheet(file.where, [name.strip() for name in names], sample, rows)


def _json_records(
    file: File, encoding: str, limits: Limits
) -> Iterator[tuple[str, dict[str, str]]]:
    for where, value in _json_values(file, encoding, limits):
        if not isinstance(value, dict | str):
            raise bad_input(where, 'this is not an object, such as {"text": "..."}.')
        yield where, dict(_flatten(value)) if isinstance(value, dict) else {"text": value}


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, cell_text(value)


def _json_values(file: File, encoding: str, limits: Limits) -> Iterator[tuple[str, Any]]:
    """Yield the rows, even from inside one object: `{"data": [...]}`, or a list for each column."""
    values = _outer_values(file, encoding, limits)
    first = list(islice(values, 2))
    if len(first) == 1 and (rows := _wrapped_rows(first[0][1])):
        return ((f"{file}, item {at}", row) for at, row in enumerate(rows, 1))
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
        return rows
    if len(lists) == len(value) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return []


def _outer_values(file: File, encoding: str, limits: Limits) -> Iterator[tuple[str, Any]]:
    with file.text(encoding) as text:
        for number, line in enumerate(bounded_lines(text, file, limits), 1):
            if not (line := line.strip().removeprefix("\ufeff")):
                continue
            if line == "{" or line.startswith("["):
                whole = decode_any(line + file.rest(text), file.where, limits)
                for at, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
                    yield f"{file}, item {at}", item
                return
            where = f"{file}, line {number}"
            yield where, decode_any(line, where, limits)
