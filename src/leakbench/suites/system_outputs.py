"""Reads a system's labelled file as outputs: its labels are spans, and its text is the input."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from leakbench.model import Case, Output, Span
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.conll import SENTENCE
from leakbench.suites.labelled.document import LabelledDocument, in_code_points
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.suite import Suite

NOT_IN_SUITE = "its id is not in the suite. Check that these outputs belong to it."

_BY_SPANS = "documents judged by their labels, with no redacted text to check them against"
_TOKEN = re.compile("[^ ]+")


def system_outputs(
    documents: Iterator[LabelledDocument], suite: Suite, reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Output]]:
    first = next(documents, None)
    if first is not None:
        pair = _by_position if SENTENCE in first.meta else _by_text_or_id
        yield from pair(chain([first], documents), suite, reading, remarks)


def text_key(text: str) -> bytes:
    """Hash a text without its final white space, which editors change and no offset depends on."""
    return hashlib.sha256(text.rstrip().encode()).digest()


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
            raise bad_input(document.where, "its id repeats an earlier one. Keep one of them.")
        paired[case_id] = replace(document, text=None)
    remarks[_BY_SPANS] += len(paired)
    for case in suite:
        if found := paired.pop(case.id, None):
            yield found.where, Output(id=case.id, spans=spans_in(case, found, reading, remarks))


def spans_in(
    case: Case, document: LabelledDocument, reading: Reading, remarks: Remarks
) -> list[Span]:
    """Return a document's labels as spans of the case's text, in order and with repeats."""
    reading = replace(reading, offsets=reading.offsets or document.offsets)
    labels = document.identifiers
    if "inclusive" not in reading.counting:
        labels = [each for each in labels if each.start != each.end]
        remarks["empty spans skipped"] += len(document.identifiers) - len(labels)
    claimed = Case(id=case.id, text=case.text, identifiers=labels)
    labels = in_code_points(claimed, document.where, reading, remarks).identifiers
    return [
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
