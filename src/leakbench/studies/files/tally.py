"""Adds up the verdicts of a run on files."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from leakbench.metrics.rates import Ratio
from leakbench.model import Counts, Slice, Verdict
from leakbench.runs.study import Figures
from leakbench.studies.files.content import PLACES
from leakbench.studies.files.records import FileIdentifierVerdict, FileVerdict


class _Group:
    """The verdicts of one group of identifiers."""

    def __init__(self) -> None:
        self.counts: Counter[Verdict] = Counter()
        self._recall, self._lenient = Ratio(), Ratio()

    def add_case(self, verdicts: list[Verdict]) -> None:
        self.counts.update(verdicts)
        self._recall.add(verdicts.count("removed"), len(verdicts))
        self._lenient.add(verdicts.count("removed") + verdicts.count("partial"), len(verdicts))

    def slice(self) -> Slice:
        counts = self.counts
        outcomes = counts["removed"], counts["partial"], counts["leaked"], counts["errored"]
        return Slice(counts.total(), *outcomes, self._recall.rate(), self._lenient.rate())


def tally(verdicts: Iterable[FileVerdict]) -> Figures:
    """Return the figures of a scorecard."""
    groups: dict[tuple[str, ...], _Group] = defaultdict(_Group)
    counts, damaged, lost = Counts(), Ratio(), Ratio()
    for case in verdicts:
        own: dict[tuple[str, ...], list[Verdict]] = defaultdict(list)
        for each in case.identifiers:
            for key in ["all"], ["type", each.type], ["format", case.format]:
                own[tuple(key)].append(each.verdict)
            for place in each.was_in:
                for key in ["place", place], ["grid", case.format, place]:
                    own[tuple(key)].append(verdict_in(each, place))
        for group, outcomes in own.items():
            groups[group].add_case(outcomes)
        counts.cases += 1
        counts.errored_cases += bool(case.errors)
        damaged.add(sum(not each.kept for each in case.keep), len(case.keep))
        lost.add(case.words_lost, case.words)
    whole = groups["all",].slice()
    counts.identifiers, counts.removed, counts.partial = (
        whole.identifiers,
        whole.removed,
        whole.partial,
    )
    counts.leaked, counts.errored = whole.leaked, whole.errored
    counts.keep, counts.keep_damaged = damaged.trials, damaged.hits

    def slices(*start: str) -> dict[str, Slice]:
        own = {key[-1]: each.slice() for key, each in groups.items() if key[:-1] == start}
        return {name: own[name] for name in dict.fromkeys([*PLACES, *sorted(own)]) if name in own}

    metrics = {"recall": whole.recall, "over_redaction": damaged.rate(), "text_lost": lost.rate()}
    return {
        "counts": counts,
        "metrics": metrics,
        "by_type": slices("type"),
        "by_place": slices("place"),
        "by_format": slices("format"),
        "by_format_and_place": {name: slices("grid", name) for name in slices("format")},
    }


def verdict_in(identifier: FileIdentifierVerdict, place: str) -> Verdict:
    """Return the verdict for one of the places that an identifier was in.

    It was removed from there if it survives only in other places that had it before.
    """
    found_in = set(identifier.found_in)
    is_elsewhere = found_in and place not in found_in and found_in <= set(identifier.was_in)
    return "removed" if is_elsewhere else identifier.verdict
