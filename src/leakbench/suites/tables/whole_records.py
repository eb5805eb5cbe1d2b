"""Decides whether JSON records are cases as a whole, or rows with one column of text."""

from collections.abc import Iterable

from leakbench.spelling.json_text import strings
from leakbench.suites.tables.columns import (
    NAMES,
    NoTextColumnError,
    Sheet,
    column_key,
    find_text_column,
    is_prose,
)
from leakbench.suites.tables.json_paths import field_type

_SURE_NAMES = {name for group in NAMES["sure"] for name in group}


def leaves_text_unsent(sheet: Sheet, records: Iterable[str]) -> bool:
    """Return whether one column would leave out some text, of records that are no flat table.

    Text is prose, a chat's turn, or a field such as `email`. A record is a flat table's row if that
    stands beside the text column, unless it is a log's entry. `records` are the first few, as JSON.
    """
    try:
        column = sheet.columns[find_text_column(sheet)[0]]
    except NoTextColumnError:
        column = None
    parent, _, name = (column or "").rpartition(".")
    is_log = any(column_key(each) in NAMES["log_fields"] for each in sheet.columns)
    is_sure = column_key(name) in _SURE_NAMES
    for record in records:
        for token, said in strings(record):
            path = ".".join(map(str, token.path))
            is_turn = token.path[0] in NAMES["chat_fields"] and len(token.path) > 1
            if path == column or not (is_turn or is_prose(said) or field_type(token.path, said)):
                continue
            # A data set's `text` comes with its labels and its origin, which no redactor is sent.
            is_note = token.path[0] in ("meta", "metadata") or int in map(type, token.path)
            is_beside = path.rpartition(".")[0] == parent and not is_log
            if is_turn or column is None or not (is_beside or (is_sure and is_note)):
                return True
    return False
