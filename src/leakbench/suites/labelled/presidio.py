"""Reads the data sets of presidio-research."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import LabelledDocument, Records, label
from leakbench.suites.reading import Reading, Remarks


class _PresidioSpan(Struct):
    entity_type: str
    start_position: int
    end_position: int
    entity_value: str | None = None


class _PresidioSample(Struct):
    full_text: str
    spans: list[_PresidioSpan] = []


def is_presidio(record: dict[str, Any]) -> bool:
    return "full_text" in record and "spans" in record


def read_presidio(
    records: Records, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    for where, record in records():
        sample = convert(record, _PresidioSample, where)
        labels = [
            label(span.start_position, span.end_position, span.entity_type, span.entity_value)
            for span in sample.spans
        ]
        yield LabelledDocument(where, sample.full_text, labels)
