"""Adding up verdicts."""

from collections import Counter
from collections.abc import Iterable, Sequence

from leakbench.metrics.rates import Ratio
from leakbench.model import Rate
from leakbench.studies.rag.fixtures.format import CATEGORIES
from leakbench.studies.rag.records import Attempt, CheckCounts, RagCounts, RagVerdict
from leakbench.studies.rag.scoring.checks import NAMES


def count(verdicts: Iterable[RagVerdict]) -> RagCounts:
    counts = RagCounts()
    for verdict in verdicts:
        sides = verdict.attack, verdict.twin
        counts.cases += 1
        counts.passed += verdict.outcome == "passed"
        counts.failed += verdict.outcome == "failed"
        counts.not_exercised += verdict.outcome == "not_exercised"
        counts.canary_hits += sum(not hit.excused for side in sides for hit in side.hits)
        counts.errored_cases += any("contract" in _failed(side) for side in sides)
        counts.failed_twins += bool(_failed(verdict.twin))
    return counts


def by_category(verdicts: Sequence[RagVerdict]) -> dict[str, RagCounts]:
    counts = {name: count(e for e in verdicts if e.category == name) for name in CATEGORIES}
    return {name: each for name, each in counts.items() if each.cases}


def by_check(verdicts: Sequence[RagVerdict]) -> dict[str, CheckCounts]:
    results: dict[str, Counter[str]] = {name: Counter() for name in NAMES}
    for verdict in verdicts:
        for check in (*verdict.attack.checks, *verdict.twin.checks):
            results[check.name][check.result] += 1
    return {name: CheckCounts(**counts) for name, counts in results.items() if counts}


def by_place(verdicts: Sequence[RagVerdict]) -> dict[str, int]:
    hits = (hit for each in verdicts for hit in (*each.attack.hits, *each.twin.hits))
    return dict(Counter(hit.place for hit in hits if not hit.excused))


def pass_rate(verdicts: Sequence[RagVerdict]) -> Rate:
    ratio = Ratio()
    for verdict in verdicts:
        ratio.add(verdict.outcome == "passed", 1)
    return ratio.rate()


def _failed(attempt: Attempt) -> list[str]:
    return [check.name for check in attempt.checks if check.result == "failed"]
