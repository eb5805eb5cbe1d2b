"""One judgement from several repeats of a case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, combinations
from typing import get_args

from msgspec.structs import replace

from leakbench.judging import Judgement
from leakbench.judging.ranges import merge, overlap
from leakbench.model import (
    VERDICTS,
    IdentifierVerdict,
    PseudonymCheck,
    PseudonymOutcome,
    StructureCheck,
)


def worst_repeat(judgements: Sequence[Judgement]) -> int:
    def harm(at: int) -> tuple[int, ...]:
        verdict = judgements[at].verdict
        ranks = sum(VERDICTS.index(each.verdict) for each in verdict.identifiers)
        return verdict.errored, ranks, sum(not each.kept for each in verdict.keep)

    return max(range(len(judgements)), key=harm)


def combine(judgements: Sequence[Judgement]) -> Judgement:
    """Merge the repeats' judgements, giving each label its worst verdict and the counts."""
    if len(judgements) == 1:
        return judgements[0]
    verdicts = [each.verdict for each in judgements]
    worst = judgements[worst_repeat(judgements)]
    identifiers = [
        _combine_identifier(repeats)
        for repeats in zip(*(each.identifiers for each in verdicts), strict=True)
    ]
    keep = [
        replace(
            repeats[0],
            kept=all(each.kept for each in repeats),
            runs=dict(sorted(Counter(keep_outcome(each.kept) for each in repeats).items())),
        )
        for repeats in zip(*(each.keep for each in verdicts), strict=True)
    ]
    pairs = combinations((each.lost for each in verdicts), 2)
    verdict = replace(
        worst.verdict,
        identifiers=identifiers,
        keep=keep,
        lost=merge(lost for each in verdicts for lost in each.lost),
        lost_again=merge(lost for pair in pairs for lost in overlap(*pair)),
        pseudonyms=_combine_pseudonyms([e for each in verdicts for e in each.pseudonyms or ()]),
        structure=_combine_structure([each.structure for each in verdicts if each.structure]),
    )
    return replace(worst, verdict=verdict, is_rewrite=any(each.is_rewrite for each in judgements))


def _combine_identifier(repeats: Sequence[IdentifierVerdict]) -> IdentifierVerdict:
    """Return the worst verdict, with all that any partial leak left."""
    combined = replace(
        max(repeats, key=lambda each: VERDICTS.index(each.verdict)),
        runs=dict(sorted(Counter(each.verdict for each in repeats).items())),
    )
    remains = [each.remains for each in repeats if each.remains]
    if any(each != combined.remains for each in remains):
        combined.remains_by_repeat = remains
        if combined.verdict == "partial":
            combined.remains = merge(chain.from_iterable(remains))
    return combined


def _combine_pseudonyms(checks: Sequence[PseudonymCheck]) -> list[PseudonymCheck] | None:
    """Return each check's worst outcome. Replacements are never compared between repeats."""
    repeats = defaultdict(list)
    for check in checks:
        repeats[check.rate, check.start].append(check)
    return [
        replace(
            max(same, key=lambda each: get_args(PseudonymOutcome).index(each.outcome)),
            runs=dict(sorted(Counter(each.outcome for each in same).items())),
        )
        for _, same in sorted(repeats.items())
    ] or None


def _combine_structure(checks: Sequence[StructureCheck]) -> StructureCheck | None:
    runs = Counter(structure_outcome(each.kept) for each in checks)
    return StructureCheck("broken" not in runs, dict(sorted(runs.items()))) if checks else None


def structure_outcome(kept: bool) -> str:
    return "kept" if kept else "broken"


def keep_outcome(kept: bool) -> str:
    return "kept" if kept else "damaged"
