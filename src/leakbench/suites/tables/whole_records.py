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
from leakbench.suites.tables.json_paths import field_type, is_turn

_SURE_NAMES = {name for group in NAMES["sure"] for name in group}


def needs_whole_records(sheet: Sheet, records: Iterable[str]) -> bool:
    """Return whether records are a log's entries, or one column would leave out some of their text.

    Text is prose, a chat's turn, or a field such as `email`. It may stand beside the text column of
    a flat table, whose cells are no one message. `records` are the first ones, as JSON.
    """
    try:
        column = sheet.columns[find_text_column(sheet)[0]]
    except NoTextColumnError:
        column = None
    parent, _, name = (column or "").rpartition(".")
    keys = {column_key(each) for each in sheet.columns}
    has_level = not keys.isdisjoint(NAMES["log_fields"])
    is_message = column_key(name) in NAMES["log_messages"]
    if has_level and (
        is_message or (column is None and not keys.isdisjoint(NAMES["log_messages"]))
    ):
        return True
    is_sure = column_key(name) in _SURE_NAMES
    is_entry = is_message and (bool(parent) or not keys.isdisjoint(NAMES["log_times"]))
    for record in records:
        for token, said in strings(record):
            path = ".".join(map(str, token.path))
            if path == column:
                continue
            if is_turn(token.path):
                return True
            # A data set's `text` comes with its labels and its origin, which no redactor is sent.
            is_note = token.path[0] in ("meta", "metadata") or int in map(type, token.path)
            is_beside = path.rpartition(".")[0] == parent and not is_entry
            is_unsent = column is None or not (is_beside or (is_sure and is_note))
            if is_unsent and (is_prose(said) or field_type(token.path, said)):
                return True
    return False
