"""Takes records out of the wrappers and tables that hold them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from leakbench.suites.labelled.tags import are_tags, split_tags
from leakbench.suites.reading import Reading
from leakbench.suites.records.fields import (
    LABEL_NAMES,
    RECORD,
    SPAN,
    find,
    flatten,
    key,
    keys,
    literal,
)
from leakbench.suites.tables import read_table
from leakbench.suites.tables.columns import TEXT_NAMES, column_key
from leakbench.taxonomy import bundled_table

_DEPTH = 5
_GAP = 10  # characters between two passages
_TEXTS = RECORD["text"] + RECORD["tokens"]


def unwrapped(
    records: Iterable[tuple[str, Any]], reading: Reading
) -> Iterator[tuple[str, Any, bool]]:
    """Yield each record, and whether it was in a wrapper, under its id or in a pair."""
    labels = LABEL_NAMES + keys(reading.named("labels"))
    texts = _TEXTS + keys(reading.named("text"))
    for where, saved in records:
        value = _with_whole_text(saved)
        inner = _inner_records(value, labels, texts, 0) if isinstance(value, dict) else []
        if not inner:
            yield where, _as_record(value), not isinstance(value, dict)
        elif len(inner) == 1 and isinstance(inner[0], dict) and "id" in value:
            inner[0]["id"] = value["id"]  # the caller's own, saved around a service's reply
        for number, record in enumerate(inner, 1):
            yield f"{where.removesuffix(', document 1')}, record {number}", record, True


def table_records(path: Path, reading: Reading) -> Iterator[tuple[str, Any]]:
    """Yield a table's rows, with the columns `spans.start` and `spans.end` as one field."""
    names = bundled_table("records")["record"]
    wanted = [*names["text"], *names["tokens"], *names["redacted"], *TEXT_NAMES]
    wanted += [*reading.named("text"), *filter(None, [reading.column])]
    header = frozenset(map(column_key, wanted))
    for row in read_table(path, column=header, encoding=reading.encoding, limits=reading.limits):
        record: dict[str, Any] = {}
        for name, cell in row.cells.items():
            parent, _, child = name.partition(".")
            if child and key(parent) in LABEL_NAMES and parent not in row.cells:
                record.setdefault(parent, {})[child] = literal(cell or "[]")
            else:
                record[name] = cell
        yield row.where, record


def _with_whole_text(record: Any) -> Any:
    """Join BigBio's `passages` into the text that the offsets of its entities count in."""
    passages = literal(record.get("passages")) if isinstance(record, dict) else None
    text = ""
    for passage in passages if isinstance(passages, list) else ():
        match passage:
            case {"text": [str(piece)], "offsets": [[int(start), _]]} if (
                0 <= start - len(text) < _GAP
            ):
                text = text.ljust(start) + piece
            case _:
                return record
    return {**record, "passages": None, "text": text} if text else record


def _as_record(value: Any) -> Any:
    """Name the parts of spaCy's `[text, {"entities": ...}]`, and of a bare list of spans."""
    match value:
        case {"passages": _}:
            return _with_whole_text(value)
        case [str(text), dict(more)]:
            return {"text": text, **more}
        case [str(text), list(spans)]:
            return {"text": text, "entities": spans}
        case []:
            return {"entities": value}
        case [dict(first), *_] if find(tuple(first), SPAN["start"]):
            return {"entities": value}
    return value


def _inner_records(
    value: Any, labels: tuple[str, ...], texts: tuple[str, ...], depth: int
) -> list[Any]:
    """Return the records that a value wraps, or none if it is no wrapper."""
    if isinstance(value, list):
        items = [_as_record(each) for each in value if each is not None]
        if any(_is_record(each, labels, texts) for each in items):
            return items
        if depth <= _DEPTH and value and isinstance(value[0], dict):
            return [r for each in value for r in _inner_records(each, labels, texts, depth + 1)]
    if depth > _DEPTH or not isinstance(value, dict):
        return []
    own = [value[name] for name in find(tuple(value), texts)]
    likely = [value[name] for name in find(tuple(value), RECORD["likely_text"])]
    has_spans = any(_starts_with_span(value[name]) for name in find(tuple(value), labels))
    if any(isinstance(each, str) for each in own + likely * has_spans):
        return []
    if own:
        return _transposed(value, own[0], labels)
    members = {name: _as_record(each) for name, each in value.items()}
    records = sum(_is_record(each, labels, texts) for each in members.values())
    with_text = sum(isinstance(e, dict) and bool(find(tuple(e), texts)) for e in members.values())
    is_keyed = records > 1 or (records and with_text > 1)
    if (
        is_keyed
        and not find(tuple(members), labels)
        and all(type(e) is dict for e in members.values())
    ):
        return [{"id": name, **each} for name, each in members.items()]
    return [r for each in value.values() for r in _inner_records(each, labels, texts, depth + 1)]


def _transposed(columns: dict[str, Any], first: Any, labels: tuple[str, ...]) -> list[Any]:
    """Return the rows of an object that has a list, or a data frame's object, for each column."""
    if not isinstance(first, list | dict) or any(
        type(each) is not type(first) or len(each) != len(first) for each in columns.values()
    ):
        return []
    places = first if isinstance(first, dict) else range(len(first))
    try:
        rows = [{name: each[at] for name, each in columns.items()} for at in places]
    except KeyError:
        return []
    cells = [row[name] for row in rows for name in find(tuple(columns), labels)]
    # Tokens with their tags or spans are lists too, but are one record.
    is_table = any(
        isinstance(cell, list) and (isinstance(cell[0], list | dict) or isinstance(token, list))
        for cell, token in zip(cells, map(first.__getitem__, places), strict=False)
        if cell
    )
    return rows if is_table else []


def _is_record(value: Any, labels: tuple[str, ...], texts: tuple[str, ...]) -> bool:
    """Return whether this has labels or a redacted text, which a span never has."""
    if not isinstance(value, dict):
        return False
    fields = flatten(value, labels)
    paths = tuple(fields)
    if find(tuple(value), SPAN["start"]) or "value.start" in fields:
        return False
    if find(paths, RECORD["redacted"]) or value.keys() in ({"id", "error"}, {"id", "text"}):
        return True
    has_labels = any(_holds_lists(e) or (type(e) is list and are_tags(e)) for e in fields.values())
    if has_labels and find(paths, texts + RECORD["likely_text"]):
        return True
    return any(
        each == []
        or _holds_lists(each)
        or isinstance(each, dict)
        or are_tags(_items(each))
        or (
            isinstance(each, list)
            and find(paths, texts)
            and (key(path) not in SPAN["type"] or find(paths, ("tokens",)))
        )
        for path in find(paths, labels)
        for each in [literal(fields[path])]
    )


def _starts_with_span(value: Any) -> bool:
    return _holds_lists(value) and not _is_record(_as_record(value[0]), LABEL_NAMES, _TEXTS)


def _items(value: Any) -> list[Any]:
    return split_tags(value) if isinstance(value, str) else value if isinstance(value, list) else []


def _holds_lists(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, list | dict) for each in value[:1])
