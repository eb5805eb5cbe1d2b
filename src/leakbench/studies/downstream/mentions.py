"""Counting a leak against every mention of its value.

A reply is a rewrite, so it does not show which mention it repeats.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from leakbench.judging import Judge, Judgement
from leakbench.judging.residue import telling_words
from leakbench.model import VERDICTS, Case, Identifier, IdentifierVerdict, Output
from leakbench.spelling.words import squash
from leakbench.studies.downstream.records import LEAKS
from leakbench.taxonomy import canonical_type


class _Value(NamedTuple):
    text: str
    type: str
    entity: str | None
    words: frozenset[str]

    def is_related(self, other: "_Value") -> bool:
        """Return whether the judge could have taken the one for the other."""
        if self.entity is not None and self.entity == other.entity:
            return True
        is_nested = self.words <= other.words or other.words <= self.words
        return self.type == other.type and (is_nested or squash(self.text) == squash(other.text))


def judge_alone(judge: Judge, value: str, type_name: str, output: str) -> Judgement:
    """Judge a value without its context, so that it is found wherever it stands."""
    label = Identifier(start=0, end=len(value), type=type_name)
    return judge(Case(id="value", text=value, identifiers=[label]), Output(text=output))


def spread_to_mentions(
    judge: Judge, case: Case, verdicts: Sequence[IdentifierVerdict]
) -> Iterator[IdentifierVerdict]:
    """Give each mention the worst that the reply shows of it, whichever mention was charged."""
    values = [_value(case.text, label) for label in case.identifiers]
    worst: dict[_Value, IdentifierVerdict] = {}
    for value, verdict in zip(values, verdicts, strict=True):
        worst[value] = max(worst.get(value, verdict), verdict, key=_rank)
    shown = {value: _shown(value, each) for value, each in worst.items() if each.verdict in LEAKS}
    for value in worst:
        for other, text in shown.items():
            if worst[value].verdict != "leaked" and other != value and value.is_related(other):
                (alone,) = judge_alone(judge, value.text, value.type, text).verdict.identifiers
                worst[value] = max(worst[value], alone, key=_rank)
    for value, own in zip(values, verdicts, strict=True):
        shared = _moved(worst[value], own.start)
        yield max(own, replace(own, verdict=shared.verdict, remains=shared.remains), key=_rank)


def _value(text: str, label: Identifier) -> _Value:
    words = telling_words(text, label.start, label.end, label.type)
    keys = frozenset(squash(text[start:end]) for start, end in words)
    return _Value(text[label.start : label.end], canonical_type(label.type), label.entity, keys)


def _shown(value: _Value, verdict: IdentifierVerdict) -> str:
    pieces = _moved(verdict, 0).remains or [(0, len(value.text))]
    return " ".join(value.text[start:end] for start, end in pieces)


def _moved(verdict: IdentifierVerdict, start: int) -> IdentifierVerdict:
    by = start - verdict.start
    remains = verdict.remains and [(low + by, high + by) for low, high in verdict.remains]
    return replace(verdict, start=start, end=verdict.end + by, remains=remains)


def _rank(verdict: IdentifierVerdict) -> int:
    return VERDICTS.index(verdict.verdict)
