"""Reads Prodigy's annotated examples."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import LabelledDocument, Records, has_items_with, label
from leakbench.suites.reading import Reading, Remarks


class _Token(Struct):
    text: str
    start: int
    end: int


class _ProdigySpan(Struct):
    start: int
    end: int
    label: str
    text: str | None = None
    token_start: int = 0
    token_end: int = -1


class _ProdigyExample(Struct):
    text: str
    id: str | None = None
    spans: list[_ProdigySpan] = []
    tokens: list[_Token] = []
    answer: str = "accept"


def is_prodigy(record: dict[str, Any]) -> bool:
    """Return whether a record has the keys that Prodigy adds."""
    return "text" in record and (
        "_input_hash" in record
        or record.get("answer") in ("accept", "reject", "ignore")
        or has_items_with(record.get("spans"), "token_start")
    )


def has_labelled_spans(record: dict[str, Any]) -> bool:
    """Return whether a record has Prodigy's layout as scripts write it, without its keys."""
    spans = record.get("spans")
    return "text" in record and has_items_with(spans, "label") and not has_items_with(spans, "type")


def read_prodigy(
    records: Records, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    for where, record in records():
        example = convert(record, _ProdigyExample, where)
        if example.answer != "accept":
            remarks["examples skipped as rejected or ignored"] += 1
            continue
        labels = [
            label(span.start, span.end, span.label, span.text or _quote(span, example.tokens))
            for span in example.spans
        ]
        yield LabelledDocument(where, example.text, labels, id=example.id)


def _quote(span: _ProdigySpan, tokens: list[_Token]) -> str | None:
    """Return the span's tokens as text, if it is made of whole ones."""
    own = tokens[span.token_start : span.token_end + 1]
    if own and (own[0].start, own[-1].end) == (span.start, span.end):
        return " ".join(token.text for token in own)
    return None
