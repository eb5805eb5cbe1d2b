"""Reads the items of a record's field as labels: offsets, values or both."""

import re
from collections.abc import Iterator
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import UNPLACED, Identifier
from leakbench.suites.labelled.document import label
from leakbench.suites.reading import Reading
from leakbench.suites.records.fields import (
    LABEL_NAMES,
    SPAN,
    Fields,
    find,
    flatten,
    key,
    keys,
    listed,
)
from leakbench.suites.tables.typed import cell_text

IN_BYTES = "in_bytes"  # in a label's `meta`, until the reader has seen it
PIECE_MARK = re.compile("^(?:##|▁|Ġ)")  # before a part of a word

_DEPTH = 4
_PARTS = (*LABEL_NAMES, *SPAN["range"], "positions", "points", "result")
_WHOLE = re.compile(r"\s*(-?\d{1,18})(?:\.0)?\s*")
_TYPE_AND_VALUE = re.compile(r"([^:]{1,48}): (.+)", re.DOTALL)


class FieldError(LeakbenchError):
    """Raised when a field cannot be read. The reader adds the place and the field's name."""


class SpanReader:
    """Reads labels with their offsets as written. One that is given by value is `UNPLACED`."""

    def __init__(self, reading: Reading) -> None:
        self._names = {role: keys(reading.named(role)) or names for role, names in SPAN.items()}
        self._is_output = reading.is_output

    def read(self, value: Any, record: Fields, text: str, kind: str | None) -> Iterator[Identifier]:
        """Yield the labels in a field. `kind` is the type of those that name none."""
        if not isinstance(value, dict):
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield from self._with_parts(flatten(item), record, text, kind)
                elif item is not None and item != "":
                    yield _item(item, text, kind)
        elif self._paths(value, "start") or (
            self._paths(value, "value") and self._paths(value, "type")
        ):
            yield from self.read(_rows(value), record, text, kind)
        else:
            for name, items in value.items():
                yield from self._under(name, items, record, text)

    def holds_spans(self, value: Any, text: str, untyped: bool = False, depth: int = 0) -> bool:
        """Return whether a field holds labels at any depth, or with `untyped`, any offsets."""
        if depth > _DEPTH or not isinstance(value, list | dict):
            return False
        if isinstance(value, list):
            words = [each for each in value[:5] if isinstance(each, str)]
            if depth and _offsets_at(value) is not None:
                return bool(words) or (untyped and len(value) == 2)
            if depth and len(value) == len(words) == 2:
                return (words[0] in text) != (words[1] in text)
            inner = value[:3]
        else:
            quotes = [cell_text(value[path]) for path in self._paths(value, "value")]
            has_start = self._paths(value, "start") or self._paths(value, "range")
            if self._paths(value, "type") and (has_start or any(e and e in text for e in quotes)):
                return True
            if untyped and has_start:
                return True
            inner = [*value.values()]
        return any(self.holds_spans(each, text, untyped, depth + 1) for each in inner)

    def _with_parts(
        self, fields: Fields, record: Fields, text: str, kind: str | None
    ) -> Iterator[Identifier]:
        """Yield an object's label, or the labels in it: an annotator's, or an entity's mentions."""
        parts = [
            fields.pop(path)
            for path in find(tuple(fields), _PARTS)
            if isinstance(fields[path], list)
            and all(isinstance(each, list | dict) for each in fields[path])
        ]
        if any(parts) and self._paths(fields, "value") and not self._paths(fields, "type"):
            raise FieldError("has texts with labels of their own. Make each of them a record.")
        has_own = self._paths(fields, "start") or (not any(parts) and self._paths(fields, "value"))
        if has_own or not parts:
            yield self._object(fields, record, kind)
        names = [fields[path] for path in self._paths(fields, "type")]
        for part in parts:
            yield from self.read(part, record, text, _first(names[0]) if names else kind)

    def _paths(self, fields: Fields, role: str) -> tuple[str, ...]:
        return find(tuple(fields), self._names[role])

    def _under(self, name: str, items: Any, record: Fields, text: str) -> Iterator[Identifier]:
        """Yield the labels under `TYPE`, `TYPE: value`, or a value that has its type under it."""
        if isinstance(items, str) and name in text and items not in text:
            name, items = items, name
        if isinstance(items, list) and len(items) == 2 and _offsets_at(items) == 0:
            items = [items] if type(items[0]) is int else items
        if isinstance(items, dict) and not self.holds_spans(items, text):
            raise FieldError("has an object where a list of labels should be.")
        both = _TYPE_AND_VALUE.fullmatch(name)
        for each in self.read(items, record, text, both[1] if both else name):
            each.value = each.value or (both[2] if both else None)
            yield each

    def _object(self, fields: Fields, record: Fields, kind: str | None) -> Identifier:
        paths = {role: next(iter(self._paths(fields, role)), "") for role in self._names}
        if paths["type"] == paths["value"]:
            has_offsets = paths["start"] or paths["range"]
            others = self._paths(fields, "value")[1:]
            paths["value" if has_offsets or others else "type"] = next(iter(others), "")
        start, end, length, pair, name, value, score = (
            fields.get(paths[role]) if paths[role] else None
            for role in ("start", "end", "length", "range", "type", "value", "score")
        )
        if any(str(fields[path]).startswith("/") for path in self._paths(fields, "start")):
            raise FieldError("has regions of HTML, whose offsets are not those of a plain text.")
        if isinstance(pair, list) and len(pair) == 2 and end is None:
            start, end = pair
        elif start is None and key(paths["end"]).endswith("range.end"):
            start = 0  # Google leaves out a number that is zero
        if end is None and start is not None and length is not None:
            end = _offset(start) + _offset(length)
        if start is None and end is None and cell_text(value):
            start = end = UNPLACED
        elif start is None or end is None:
            raise FieldError(
                f"has a label that lacks a start or an end. {listed(fields, record)} Name "
                "them with --field start=NAME --field end=NAME, or --field value=NAME."
            )
        if key(paths["value"]) == "word":
            value = PIECE_MARK.sub("", cell_text(value))
        found = label(_offset(start), _offset(end), _first(name) or kind, cell_text(value))
        if "byterange" in key(paths["end"]):
            found.meta = {IN_BYTES: True}
        elif self._is_output and isinstance(score, float):
            found.meta = {"score": score}
        return found


def _first(name: Any) -> str:
    return cell_text(next(iter(name), None) if isinstance(name, list) else name)


def _item(item: Any, text: str, kind: str | None) -> Identifier:
    if isinstance(item, list):
        return _tuple(item, text, kind)
    value = cell_text(item)
    if value not in text and (both := _TYPE_AND_VALUE.fullmatch(value)):
        kind, value = both[1], both[2]
    return label(UNPLACED, UNPLACED, kind, value)


def _rows(value: dict[str, Any]) -> list[Any]:
    """Return the labels of an object that is one label, or that has a list for each part."""
    if not all(isinstance(each, list) for each in value.values()):
        return [value]
    if len({len(each) for each in value.values()}) > 1:
        raise FieldError("has lists of different lengths for the parts of its labels.")
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


def _tuple(item: list[Any], text: str, kind: str | None) -> Identifier:
    """Read `[start, end, type]` or `[value, type]`, in any order and with or without a quote."""
    if [*map(type, item)] == [int, int, int, str]:
        item = item[1:]  # doccano once wrote each label's id first
    at = _offsets_at(item)
    rest = item if at is None else item[:at] + item[at + 2 :]
    if at is not None:
        rest = [e[0] if isinstance(e, list) and e and type(e[0]) is str else e for e in rest]
    words = [cell_text(each) for each in rest if isinstance(each, str | int)]
    if len(words) > 2 or (at is None and (len(words) != 2 or len(item) != 2)):
        raise FieldError("has a label that is neither [start, end, type] nor [value, type].")
    start, end = (UNPLACED, UNPLACED) if at is None else map(_offset, item[at : at + 2])
    if len(words) < 2:
        return label(start, end, words[0] if words else kind)
    is_value_first = at != 0
    if (words[0] in text) != (words[1] in text):
        is_value_first = words[0] in text
    value, name = words if is_value_first else reversed(words)
    return label(start, end, name, value)


def _offsets_at(item: list[Any]) -> int | None:
    """Return where a short list has two whole numbers in a row. Numbers in quotes come second."""
    for kinds in (int, float), (int, float, str):
        whole = [type(each) in kinds and bool(_WHOLE.fullmatch(str(each))) for each in item[:6]]
        for at in range(len(item) - 1 if len(item) < 6 else 0):
            if whole[at] and whole[at + 1]:
                return at
    return None


def _offset(value: Any) -> int:
    if type(value) is int and abs(value) < 2**62:
        return value
    if not (number := _WHOLE.fullmatch(str(value))):
        raise FieldError("has a label whose start or end is not a whole number.")
    return int(number[1])
