"""Scores by Lucairn's rule: a label is a hit if it contains a redacted value, or the reverse."""

from collections.abc import Iterable
from typing import Any

from leakbench.judging import Judgement
from leakbench.metrics.conventions.findings import findings
from leakbench.metrics.conventions.matches import MatchesByType
from leakbench.model import Case, Output


class Containment:
    def __init__(self, types: Iterable[str]) -> None:
        self._matches = MatchesByType(types)

    def add(self, case: Case, output: Output, judgement: Judgement) -> None:
        gold = [(_normalise(case.text[i.start : i.end]), i.type) for i in case.identifiers]
        found = [(_normalise(each.value), each.type) for each in findings(case, output, judgement)]
        labelled, redacted = ({value for value, _ in side if value} for side in (gold, found))
        pairs = [(a, b) for a in labelled for b in redacted if a in b or b in a]
        caught, used = {a for a, _ in pairs}, {b for _, b in pairs}
        self._matches.add(
            [name for value, name in gold if value in caught],
            [name for value, name in gold if value not in caught],
            [name for value, name in found if value not in used],
        )

    def result(self) -> dict[str, Any]:
        return self._matches.result()


def _normalise(value: str) -> str:
    return " ".join(value.lower().split())
