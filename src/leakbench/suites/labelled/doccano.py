"""Reads doccano's exports for sequence labelling, with or without relations."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import (
    LabelledDocument,
    Records,
    first_item,
    has_items_with,
    label,
)
from leakbench.suites.reading import Reading, Remarks

_KEYS = ("label", "labels", "entities")


class _DoccanoEntity(Struct):
    start_offset: int
    end_offset: int
    label: str


_DoccanoSpan = tuple[int, int, str] | _DoccanoEntity


class _DoccanoExample(Struct):
    id: str | None = None
    text: str | None = None
    data: Any = None  # the text, in older versions
    label: list[_DoccanoSpan] = []
    labels: list[_DoccanoSpan] = []
    entities: list[_DoccanoSpan] = []


def is_doccano(record: dict[str, Any]) -> bool:
    return any(
        isinstance(first_item(record.get(key)), list)
        or has_items_with(record.get(key), "start_offset")
        for key in _KEYS
    )


def is_unlabelled_doccano(record: dict[str, Any]) -> bool:
    return any(record.get(key) == [] for key in _KEYS)


def read_doccano(
    records: Records, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    for where, record in records():
        example = convert(record, _DoccanoExample, where)
        labels = [
            label(*span)
            if isinstance(span, tuple)
            else label(span.start_offset, span.end_offset, span.label)
            for span in (*example.label, *example.labels, *example.entities)
        ]
        text = example.data if example.text is None else example.text
        yield LabelledDocument(
            where, text if isinstance(text, str) else None, labels, id=example.id
        )
