"""Computes the Text Anonymization Benchmark's scores, without its part-of-speech allowance."""

import re
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from leakbench.judging import Judgement
from leakbench.metrics.conventions.findings import found_spans
from leakbench.metrics.conventions.rate_table import RateTable
from leakbench.model import Case, Identifier, Output, Range
from leakbench.suites.outputs import NO_ROW
from leakbench.taxonomy import canonical_type

_WORD = re.compile(r"\w+")
# The official tokenizer keeps "Mr." whole, and that token is not on its list.
_FORGIVEN = re.compile(
    r"""[ ,.\-;:/&()\[\]'"\u2013\u2019\u201c\u201d]"""
    r"|\b(?!(?:Mr|Mrs|Ms)\.)(?ai:mrs|mr|ms|no|nr|about)\b"
)
_RECALLS = {True: "recall_direct", False: "recall_quasi"}


class _AnnotatorMark(Struct):
    """Records one annotator's mark on an identifier."""

    annotator: int
    entity: str
    direct: bool


class Tab(RateTable):
    def __init__(self) -> None:
        super().__init__([*_RECALLS.values(), "token_precision"], by_type=_RECALLS.values())

    def add(self, case: Case, output: Output, judgement: Judgement) -> None:
        if output.error == NO_ROW:
            return
        spans = [(span.start, span.end) for span in found_spans(case, output, judgement)]
        mentions = [(each, mark) for each in case.identifiers for mark in _mentions(case, each)]
        # Stretches end at a letter or digit, but the output may have lost "%" or "£" too.
        is_text = output.spans is None and not judgement.verdict.errored
        self._add_recall(case.text, mentions, spans + judgement.taken if is_text else spans)
        annotators = case.meta.get("annotators")
        if not isinstance(annotators, int):
            annotators = 1
        annotators = max(annotators, len({mark.annotator for _, mark in mentions}))
        tokens = [word.span() for span in spans for word in _WORD.finditer(case.text, *span)]
        self.overall["token_precision"].add(_points(tokens, mentions), len(tokens) * annotators)

    def _add_recall(
        self, text: str, mentions: list[tuple[Identifier, _AnnotatorMark]], masks: list[Range]
    ) -> None:
        hidden = bytearray(len(text))
        for start, end in [*masks, *(match.span() for match in _FORGIVEN.finditer(text))]:
            hidden[start:end] = b"\1" * (end - start)
        firsts: dict[str, tuple[str, str]] = {}
        exposed = set()
        for label, mark in mentions:
            firsts.setdefault(mark.entity, (_RECALLS[mark.direct], canonical_type(label.type)))
            if 0 in hidden[label.start : label.end]:
                exposed.add(mark.entity)
        outcomes = defaultdict(list)
        for entity, (metric, type_name) in firsts.items():
            outcomes[metric].append((type_name, entity not in exposed))
        for metric, own in outcomes.items():
            self.add_outcomes(metric, own)


def _mentions(case: Case, label: Identifier) -> list[_AnnotatorMark]:
    """Return the marks that TAB's reader kept, or else one made from the label's scope."""
    try:
        return msgspec.convert((label.meta or {}).get("mentions"), list[_AnnotatorMark])
    except msgspec.ValidationError:
        entity = label.entity or f"{label.type} {case.text[label.start : label.end]}"
        return [_AnnotatorMark(1, entity, label.scope != "quasi")]


def _points(tokens: Iterable[Range], mentions: list[tuple[Identifier, _AnnotatorMark]]) -> int:
    """Count a point for each token and each annotator who has a single mention that holds it."""
    waiting = sorted(mentions, key=lambda mention: -mention[0].start)
    reach: dict[int, int] = defaultdict(int)
    points = 0
    for start, end in sorted(tokens):
        while waiting and waiting[-1][0].start <= start:
            label, mark = waiting.pop()
            reach[mark.annotator] = max(reach[mark.annotator], label.end)
        points += sum(furthest >= end for furthest in reach.values())
    return points
