"""Reads the Text Anonymization Benchmark's gold files, and the masks that systems submit."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.model import Identifier, Keep, Range
from leakbench.suites.jsonl import bad_input, convert
from leakbench.suites.labelled.document import LabelledDocument, Records, label
from leakbench.suites.reading import Reading, Remarks

_KINDS = ("DIRECT", "QUASI", "NO_MASK")


class _TabMention(Struct):
    start_offset: int
    end_offset: int
    identifier_type: str
    entity_id: str | int
    entity_type: str | None = None
    span_text: str | None = None


class _Mask(Struct, array_like=True):
    start: int
    end: int
    type: str | None = None


class _TabAnnotation(Struct):
    entity_mentions: list[_TabMention] = []


class _TabDocument(Struct):
    doc_id: str | int
    text: str
    annotations: dict[str, _TabAnnotation]
    dataset_type: str | None = None


def is_tab(record: dict[str, Any]) -> bool:
    annotations = record.get("annotations")
    return (
        "doc_id" in record
        and isinstance(annotations, dict)
        and all(isinstance(each, dict) for each in annotations.values())
    )


def read_tab(records: Records, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    for where, record in records():
        document = convert(record, _TabDocument, where)
        annotators = [
            each.entity_mentions for each in document.annotations.values() if each.entity_mentions
        ]
        remarks["documents with several annotators, whose labels are joined"] += len(annotators) > 1
        identifiers, keep = _labels(annotators, where)
        meta = {"annotators": len(annotators), "split": document.dataset_type}
        yield LabelledDocument(where, document.text, identifiers, keep, str(document.doc_id), meta)


def _labels(annotators: list[list[_TabMention]], where: str) -> tuple[list[Identifier], list[Keep]]:
    """Return what any annotator would mask as identifiers, and what none would as keep labels.

    Each identifier's `meta.mentions` keeps who marked it, for the `tab` convention.
    """
    required: dict[Range, Identifier] = {}
    optional: dict[Range, Keep] = {}
    for annotator, mentions in enumerate(annotators, 1):
        first_kinds: dict[str, str] = {}
        for mention in mentions:
            kind, entity = mention.identifier_type.upper(), f"{annotator}:{mention.entity_id}"
            if kind not in _KINDS:
                raise bad_input(where, f"an `identifier_type` is none of {', '.join(_KINDS)}.")
            is_direct = first_kinds.setdefault(entity, kind) == "DIRECT"
            start, end = span = mention.start_offset, mention.end_offset
            if kind == "NO_MASK":
                optional[span] = Keep(start=start, end=end, value=mention.span_text or None)
                continue
            if span not in required:
                required[span] = label(start, end, mention.entity_type, mention.span_text)
                required[span].entity, required[span].scope = entity, "quasi"
            identifier = required[span]
            if kind == "DIRECT":
                identifier.scope = "deterministic"
            identifier.meta = identifier.meta or {"mentions": []}
            identifier.meta["mentions"].append(
                {"annotator": annotator, "entity": entity, "direct": is_direct}
            )
    keep = [
        each
        for each in optional.values()
        if len(annotators) == 1
        or not any(start < each.end and each.start < end for start, end in required)
    ]
    return list(required.values()), keep


def is_masks(document: Any) -> bool:
    """Return whether this is an object from each document's id to its spans."""
    return (
        isinstance(document, dict)
        and bool(document)
        and all(
            isinstance(spans, list) and all(_is_mask(span) for span in spans[:1])
            for spans in document.values()
        )
    )


def _is_mask(span: Any) -> bool:
    return isinstance(span, list) and all(str(each).replace(".", "").isdigit() for each in span[:2])


def read_masks(
    document: dict[str, Any], name: str, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    for number, (doc_id, spans) in enumerate(document.items(), 1):
        where = f"{name}, document {number}"
        labels = [label(s.start, s.end, s.type) for s in convert(spans, list[_Mask], where)]
        yield LabelledDocument(where, None, labels, id=doc_id)
