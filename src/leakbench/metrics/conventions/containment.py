"""Scores by Lucairn's rule: a label is a hit if it contains a redacted value, or the reverse."""

from leakbench.judging import Judgement
from leakbench.metrics.conventions.findings import findings
from leakbench.metrics.conventions.rate_table import Matches
from leakbench.model import Case, Output


class Containment(Matches):
    def add(self, case: Case, output: Output, judgement: Judgement) -> None:
        gold = [(_normalise(case.text[i.start : i.end]), i.type) for i in case.identifiers]
        found = [(_normalise(each.value), each.type) for each in findings(case, output, judgement)]
        labelled, redacted = ({value for value, _ in side if value} for side in (gold, found))
        pairs = [(a, b) for a in labelled for b in redacted if a in b or b in a]
        caught, used = {a for a, _ in pairs}, {b for _, b in pairs}
        self.add_matches(
            [name for value, name in gold if value in caught],
            [name for value, name in gold if value not in caught],
            [name for value, name in found if value not in used],
        )


def _normalise(value: str) -> str:
    return " ".join(value.lower().split())
