"""Reads a system's labelled file as outputs: its labels are spans, and its text is the input."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import UNPLACED, Case, Output, Span
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.conll import SENTENCE
from leakbench.suites.labelled.document import LabelledDocument, in_code_points
from leakbench.suites.labelled.table import type_named
from leakbench.suites.labels import find_values
from leakbench.suites.pairing import in_order
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.fields import LABEL_NAMES, RECORD, SPAN, flatten, key, shown
from leakbench.suites.suite import Suite

NOT_IN_SUITE = "its id is not in the suite. Check that these outputs belong to it."

_BY_SPANS = "documents judged by their labels, with no redacted text to check them against"
_TOKEN, _WORD = re.compile("[^ ]+"), re.compile(r"\w+")
_COPIED = 0.8  # the share of a text's unlabelled words that a redacted copy has at least
_HEAD_RECORDS = 100
_NO_RESULTS = {*RECORD["inputs"], *RECORD["masked_answers"], *LABEL_NAMES, *SPAN["value"], "values"}


def system_outputs(
    documents: Iterator[LabelledDocument], suite: Suite, reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Output]]:
    first = next(documents, None)
    if first is not None:
        pair = _by_position if SENTENCE in first.meta else _by_text_or_id
        documents = chain([first], documents)
        if first.id is None and first.text is None:
            documents = in_order(documents, suite, reading, remarks)
        yield from pair(documents, suite, reading, remarks)


def text_key(text: str) -> bytes:
    """Hash a text without its final white space, which editors change and no offset depends on."""
    return hashlib.sha256(text.rstrip().encode()).digest()


def check_is_result(records: Iterable[tuple[str, Any]], suite: Suite) -> None:
    """Refuse records whose `text` is their input, while another field is a changed copy of it."""
    head = []
    with suppress(LeakbenchError):  # a fault is reported when its line is read for good
        head = [(at, flatten(e)) for at, e in islice(records, _HEAD_RECORDS) if isinstance(e, dict)]
    head = [(where, fields) for where, fields in head if isinstance(fields.get("text"), str)]
    copies = [(at, shown(name, fields)) for at, fields in head for name in _changed_copies(fields)]
    if not copies:
        return
    inputs = {text_key(case.text) for case in suite}
    if all(text_key(fields["text"]) in inputs for _, fields in head):
        where, name = copies[0]
        raise bad_input(
            where,
            f"its `text` is the input, and `{name}` may be the redacted text. Name the field to "
            f"judge, as in --field text={name}.",
        )


def _changed_copies(fields: dict[str, Any]) -> Iterator[str]:
    """Yield the fields that are not the `text`, but have a quarter of its words."""
    for name, other in fields.items():
        is_known = key(name).rpartition(".")[2] in _NO_RESULTS or type_named(name)
        if not is_known and isinstance(other, str) and other != fields["text"]:
            words = set(_WORD.findall(fields["text"]))
            if 4 * len(words.intersection(_WORD.findall(other))) >= max(len(words), 1):
                yield name


def _by_text_or_id(
    documents: Iterable[LabelledDocument], suite: Suite, reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Output]]:
    """Pair documents with cases by their text, or by id if they have none.

    Two exports seldom share their ids, so these otherwise only choose between equal texts.
    """
    free: dict[bytes, dict[str, None]] = defaultdict(dict)
    for case in suite:
        free[text_key(case.text)][case.id] = None
    paired: dict[str, LabelledDocument] = {}
    for document in documents:
        case_id = document.id
        if document.text is not None:
            ids = free.get(text_key(document.text))
            if ids is None:
                raise bad_input(
                    document.where,
                    "its text is not that of any case in the suite, so its offsets mean nothing "
                    "there. Check that both files have the same documents, line ends and byte "
                    'order marks. Redacted text goes in JSON Lines of {"id", "text"}.',
                )
            if not ids:
                raise bad_input(
                    document.where, "its text repeats an earlier one. Keep one of them."
                )
            case_id = case_id if case_id in ids else next(iter(ids))
            del ids[case_id]
        if case_id is None or case_id not in suite.ids:
            raise bad_input(document.where, NOT_IN_SUITE)
        if case_id in paired:
            raise bad_input(
                document.where, "its id repeats an earlier one. Give each record its case's id."
            )
        if document.id not in suite.ids and document.text_field:
            # Only its text pairs it with a case, so that cannot be a redacted one.
            document.other_texts.pop(document.text_field, None)
        remarks[_BY_SPANS] += document.redacted is None and document.error is None
        if document.text is None and document.identifiers:
            paired[case_id] = document  # its labels need the case's text
        else:
            case = Case(id=case_id, text=document.text or "")
            yield document.where, _output(case, document, reading, remarks)
    for case in suite if paired else ():
        if found := paired.pop(case.id, None):
            yield found.where, _output(case, found, reading, remarks)


def _output(case: Case, document: LabelledDocument, reading: Reading, remarks: Remarks) -> Output:
    if document.error is not None:
        return Output(id=case.id, error=document.error)
    has_spans = document.has_labels or document.redacted is None
    spans = spans_in(case, document, reading, remarks) if has_spans else None
    if spans and document.redacted is None:
        _check_returned_text(case.text, spans, document)
    return Output(id=case.id, text=document.redacted, spans=spans)


def _check_returned_text(text: str, spans: list[Span], document: LabelledDocument) -> None:
    """Refuse to judge a record by its spans if it may hold the text that the system returned."""
    if not document.other_texts:
        return
    claimed = {word for span in spans for word in _WORD.findall(text[span.start : span.end])}
    words = set(_WORD.findall(text))
    words = words - claimed or words
    for name, other in document.other_texts.items():
        given = document.text_field or name
        if len(words.intersection(_WORD.findall(other))) >= _COPIED * max(len(words), 1):
            raise bad_input(
                document.where,
                f"`{name}` may be the text that the system returned, and its spans only a claim. "
                f"If so, use --field text={name}, or rename it `redacted_text`. If the system "
                f"returns spans alone, name its input: --field input={given}.",
            )


def spans_in(
    case: Case, document: LabelledDocument, reading: Reading, remarks: Remarks
) -> list[Span]:
    """Return a document's labels as spans of the case's text, in order and with repeats."""
    reading = document.reading(reading)
    values = [each for each in document.identifiers if each.start == UNPLACED and each.value]
    found = find_values(case.text, [each.value or "" for each in values]) if values else {}
    remarks["values that are not in their text"] += sum(not spans for spans in found.values())
    by_value = [Span(*span, each.type) for each in values for span in found[each.value or ""]]
    labels = [each for each in document.identifiers if each.start != UNPLACED or not each.value]
    if "inclusive" not in reading.counting:
        remarks["empty spans skipped"] += sum(each.start == each.end for each in labels)
        labels = [each for each in labels if each.start != each.end]
    claimed = Case(id=case.id, text=case.text, identifiers=labels)
    labels = in_code_points(claimed, document.where, reading, remarks).identifiers
    return by_value + [
        Span(each.start, each.end, each.type, (each.meta or {}).get("score")) for each in labels
    ]


def _by_position(
    documents: Iterable[LabelledDocument], suite: Suite, reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Output]]:
    """Pair sentences and tokens by position, since taggers often respell their tokens."""
    cases = iter(suite)
    tokens = respelled = 0
    fix = "CoNLL files pair by position, so both need the same sentences and tokens."
    for document in documents:
        case = next(cases, None)
        if case is None:
            raise bad_input(document.where, f"the suite ends before this sentence. {fix}")
        own, theirs = (list(_TOKEN.finditer(text)) for text in (document.text or "", case.text))
        if len(own) != len(theirs):
            raise bad_input(
                document.where,
                f"this sentence has {len(own)} tokens, and the suite's has {len(theirs)}. {fix}",
            )
        remarks[_BY_SPANS] += 1
        tokens += len(own)
        respelled += sum(a[0] != b[0] for a, b in zip(own, theirs, strict=True))
        starts = [token.start() for token in own]
        spans = [
            Span(
                theirs[bisect_right(starts, each.start) - 1].start(),
                theirs[bisect_left(starts, each.end) - 1].end(),
                each.type,
            )
            for each in document.identifiers
        ]
        yield document.where, Output(id=case.id, spans=spans)
    if 2 * respelled > tokens:
        raise bad_input(document.where, f"most tokens up to here are not the suite's. {fix}")
    remarks["tokens that differ from the suite's, paired by position"] += respelled
