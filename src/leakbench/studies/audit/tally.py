"""Judging the reviewed passages, and working out the figures from their verdicts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import msgspec
from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.judging.ranges import overlap, subtract
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, IdentifierVerdict, Output, Range
from leakbench.runs.shareable import Sharing
from leakbench.spelling.words import count_letters
from leakbench.studies.audit.estimating import Estimator, Unit
from leakbench.studies.audit.records import (
    AuditCounts,
    AuditVerdict,
    Design,
    Estimate,
    FloorCheck,
    JudgedPassage,
    ReviewedPassage,
    SecondReview,
    TypeEstimate,
)
from leakbench.taxonomy import canonical_type

Marked = Sequence[IdentifierVerdict]

# The output of another document of the same corpus keeps about 30% of the text by chance.
_MOST_LOST = 0.5


def judge_document(case: Case, output: Output, judge: Judge, sharing: Sharing) -> AuditVerdict:
    """Judge a labelled document whole, and keep what lies in its sampled passages."""
    judgement = judge(sharing.with_names(case), output)
    verdict, passages, reviewed = judgement.verdict, [], []

    def letters(ranges: Iterable[Range]) -> int:
        return sum(count_letters(case.text[start:end]) for start, end in ranges)

    for each in msgspec.convert(case.meta["passages"], list[ReviewedPassage]):
        other = subtract([(each.own_text, each.end)], judgement.labelled)
        fields, lost = msgspec.structs.asdict(each), overlap(other, verdict.lost)
        passages.append(JudgedPassage(**fields, letters=letters(other), letters_lost=letters(lost)))
        reviewed += other
    # A document's own id is often a record number, which no one was asked to label.
    return AuditVerdict(
        sharing.hidden_id(case.id),
        verdict.identifiers,
        [],
        overlap(reviewed, verdict.lost),
        errored=verdict.errored,
        hash=sharing.hash(case),
        passages=passages,
    )


def figures(
    design: Design, floors: Iterable[FloorCheck], verdicts: Iterable[AuditVerdict]
) -> dict[str, Any]:
    """Return the fields of the scorecard that follow from the design and the verdicts."""
    units: list[Unit] = []
    passages: list[JudgedPassage] = []
    marked: list[Marked] = []
    errored = []
    for number, verdict in enumerate(verdicts):
        errored.append(verdict.errored)
        for each in verdict.passages:
            units.append(Unit(each.band, number))
            passages.append(each)
            marked.append([e for e in verdict.identifiers if each.start <= e.start < each.end])
    estimator = Estimator(design, units)
    overall, found = _estimate(estimator, marked), [len(each) for each in marked]
    types = sorted({canonical_type(e.type) for each in marked for e in each})
    by_type = {
        name: _estimate(
            estimator, [[e for e in m if canonical_type(e.type) == name] for m in marked]
        )
        for name in types
    }
    lost = estimator.share([e.letters_lost for e in passages], [e.letters for e in passages])
    given = Counter(e.verdict for each in marked for e in each)
    outcomes = given["removed"], given["partial"], given["leaked"], given["errored"]

    def check(floor: FloorCheck) -> FloorCheck:
        own = [[e for e in m if floor.type in (None, canonical_type(e.type))] for m in marked]
        fault = _fault(floor, _estimate(estimator, own).recall, _flattery(passages, own))
        return replace(floor, fault=fault or why_discarded(lost))

    return {
        "exact": estimator.is_exact,
        "counts": AuditCounts(len(errored), sum(errored), len(units), sum(found), *outcomes),
        "metrics": {"recall": overall.recall, "text_lost": lost},
        "estimated_leaks": overall.estimated_leaks,
        "estimated_identifiers": estimator.total(found, found),
        "by_type": dict(sorted(by_type.items(), key=lambda item: -item[1].estimated_leaks.value)),
        "reviewers": dict(Counter(n for each in passages for n in each.reviewers).most_common()),
        "second_review": _second_review(passages, marked),
        "floors": list(map(check, floors)),
    }


def _estimate(estimator: Estimator, marked: Sequence[Marked]) -> TypeEstimate:
    found = [len(each) for each in marked]
    leaks = [sum(e.verdict != "removed" for e in each) for each in marked]
    removed = [count - left for count, left in zip(found, leaks, strict=True)]
    recall = estimator.share(removed, found)
    return TypeEstimate(sum(found), sum(leaks), recall, estimator.total(leaks, found))


def _second_review(
    passages: Sequence[JudgedPassage], marked: Sequence[Marked]
) -> SecondReview | None:
    twice = [pair for pair in zip(passages, marked, strict=True) if len(pair[0].reviewers) > 1]
    of_all, of_leaks = Ratio(), Ratio()
    for passage, own in twice:
        leaks = [each for each in own if each.verdict != "removed"]
        of_all.add(sum(each.start in passage.overlooked for each in own), len(own))
        of_leaks.add(sum(each.start in passage.overlooked for each in leaks), len(leaks))
    return SecondReview(len(twice), of_all.rate(), of_leaks.rate()) if twice else None


def _flattery(passages: Sequence[JudgedPassage], marked: Sequence[Marked]) -> float:
    """Estimate by how much recall would fall if every passage had a second review."""
    twice = sum(len(each.reviewers) > 1 for each in passages)
    found = [
        (each.verdict == "removed", each.start in passage.overlooked)
        for passage, own in zip(passages, marked, strict=True)
        for each in own
    ]
    if not (twice and found):
        return 0.0
    # Each that was overlooked stands for more in the passages that were read once.
    weights = [len(passages) / twice if is_overlooked else 1 for _, is_overlooked in found]
    removed = [is_removed for is_removed, _ in found]
    return fmean(removed) - fmean(removed, weights)


def _fault(floor: FloorCheck, recall: Estimate, flattery: float) -> str | None:
    """Say why a floor is not met. One that nothing was measured for is not met."""
    if recall.value is None:
        return "the sample has no such identifiers to measure"
    if recall.low < floor.min_recall:
        return f"the lower bound of recall is {recall.low:.2%}, under {floor.min_recall:.2%}"
    if recall.low - flattery < floor.min_recall:
        return (
            "at the rate at which the first reviewer overlooked leaks, the lower bound of recall "
            f"is {max(recall.low - flattery, 0):.2%}, so give the other passages a second review"
        )
    return None


def why_discarded(lost: Estimate) -> str | None:
    """Say why recall shows nothing, if it was gained by losing the text."""
    if (lost.value or 0) <= _MOST_LOST:
        return None
    return (
        "the outputs lose over half of the ordinary text, so the target may be misconfigured, or "
        "the outputs paired with the wrong documents"
    )
