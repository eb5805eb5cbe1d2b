"""Counts verdicts in groups that the caller names, such as a column's values or JSON paths."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from leakbench.metrics.rates import Ratio
from leakbench.model import VERDICTS, CaseVerdict, Slice, Verdict


class GroupTally:
    """Adds up a slice for each group. As everywhere, the case is the unit of an interval."""

    def __init__(self) -> None:
        self._groups: dict[str, _Group] = defaultdict(_Group)

    def add(
        self, verdict: CaseVerdict, groups: Sequence[str | None], of_case: str | None = None
    ) -> None:
        """Add a case. `groups` has each identifier's, if any, and `of_case` its keep labels'."""
        counts: dict[str, Counter[Verdict]] = defaultdict(Counter)
        for name, judged in zip(groups, verdict.identifiers, strict=True):
            if name is not None:
                counts[name][judged.verdict] += 1
        for name, own in counts.items():
            group = self._groups[name]
            group.counts.update(own)
            group.recall.add(own["removed"], own.total())
            group.lenient_recall.add(own["removed"] + own["partial"], own.total())
        if of_case is not None:
            damaged = sum(not each.kept for each in verdict.keep)
            self._groups[of_case].over_redaction.add(damaged, len(verdict.keep))

    def slices(self) -> dict[str, Slice]:
        return {name: self._groups[name].as_slice() for name in sorted(self._groups)}


class _Group:
    def __init__(self) -> None:
        self.counts: Counter[Verdict] = Counter()
        self.recall, self.lenient_recall, self.over_redaction = Ratio(), Ratio(), Ratio()

    def as_slice(self) -> Slice:
        return Slice(
            identifiers=self.counts.total(),
            **{name: self.counts[name] for name in VERDICTS},
            recall=self.recall.rate(),
            lenient_recall=self.lenient_recall.rate(),
            over_redaction=self.over_redaction.rate() if self.over_redaction.trials else None,
        )
