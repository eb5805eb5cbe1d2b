"""Judges JSON by what it says, so that spacing, key order and escapes never change a verdict."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from leakbench.judging.ranges import merge
from leakbench.model import VERDICTS, Case, Identifier, Keep, Range
from leakbench.spelling.encodings import unescape
from leakbench.spelling.json_text import PlainJson, is_json, plain_like

if TYPE_CHECKING:
    from leakbench.judging.judge import Judgement

Label = TypeVar("Label", Identifier, Keep)
TextJudge = Callable[[Case, str], "Judgement"]


def judge_json(case: Case, output: str, judge: TextJudge) -> "Judgement":
    """Judge the output of a case that is JSON."""
    if is_json(output):
        return _judge_plain(case, plain_like(output, case.text), judge)
    judgement = judge(case, output)
    if "\\" in case.text:
        # Broken JSON does not show whether its backslashes are escapes, so it is read both ways.
        unescaped = _judge_plain(case, unescape(output), judge).verdict.identifiers
        judgement.verdict.identifiers = [
            max(pair, key=lambda each: VERDICTS.index(each.verdict))
            for pair in zip(judgement.verdict.identifiers, unescaped, strict=True)
        ]
    return judgement


def _judge_plain(case: Case, output: str, judge: TextJudge) -> "Judgement":
    """Judge the plain form of a case, and give the result the case's own offsets."""
    plain = PlainJson(case.text)

    def moved(label: Label) -> Label:
        start, end = plain.from_source((label.start, label.end))
        return replace(label, start=start, end=end, value=None)

    def back(ranges: list[Range]) -> list[Range]:
        return merge(map(plain.to_source, ranges))

    identifiers, keep = [*map(moved, case.identifiers)], [*map(moved, case.keep)]
    plain_case = replace(case, text=plain.text, identifiers=identifiers, keep=keep)
    judgement = judge(plain_case, output)
    verdict = judgement.verdict
    for judged, label in zip(verdict.identifiers, case.identifiers, strict=True):
        judged.start, judged.end = label.start, label.end
        judged.remains = judged.remains and back(judged.remains)
    for kept, own in zip(verdict.keep, case.keep, strict=True):
        kept.start, kept.end = own.start, own.end
    verdict.lost = back(verdict.lost)
    return replace(
        judgement,
        taken=back(judgement.taken),
        labelled=merge([(each.start, each.end) for each in case.identifiers]),
        left=back(judgement.left),
        find_replacements=partial(_replacements, case, plain_case, judgement),
        changes=[],
    )


def _replacements(case: Case, plain: Case, judgement: "Judgement") -> list[str | None]:
    """Return the replacements. A value that was left alone is written as the case has it."""
    rows = zip(case.identifiers, plain.identifiers, judgement.replacements, strict=True)
    return [
        case.text[own.start : own.end] if new == plain.text[label.start : label.end] else new
        for own, label, new in rows
    ]
