"""Choosing thresholds: the cheapest that keep every type's recall at its floor."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from leakbench.judging import Judgement
from leakbench.spelling.words import count_letters
from leakbench.studies.run.replay import Replay, ScoredCase, Thresholds
from leakbench.taxonomy import canonical_type

RecallFloors = Mapping[str | None, float]
Watch = Callable[[Iterable[ScoredCase]], Iterable[ScoredCase]]

_MOST_TRIED = 50
# The identifiers removed, by type, and under two keys of their own the costs.
_Sum = Counter[str | int]
_DAMAGED, _LOST = 0, 1


class ThresholdSearch:
    """The search for thresholds. It sees only the half of the cases that is not held out."""

    def __init__(self, replay: Replay, floors: RecallFloors, watch: Watch) -> None:
        self._replay, self._floors, self._watch = replay, floors, watch
        self._sizes: Counter[str] = Counter()
        self._as_run: _Sum = Counter()
        for stored in self._cases():
            self._sizes.update(canonical_type(each.type) for each in stored.case.identifiers)
            self._as_run.update(_sum(stored, replay.judge(stored, {})))

    def _cases(self) -> Iterator[ScoredCase]:
        cases = self._watch(self._replay.cases())
        return (stored for stored in cases if not self._replay.is_held_out(stored.case))

    def choose(self) -> tuple[float | None, dict[str, float]]:
        """Choose one threshold for all types, and one for each type that is worth raising.

        Each type starts from the common threshold, since text that two types take is saved only if
        both are raised. Then each in turn, the commonest first, moves to its own best.
        """
        replay = self._replay
        everything = sum(replay.scores.values(), Counter[float]())
        steps = steps_over(everything, _MOST_TRIED)
        single, total = self._best({}, replay.scores, steps, steps[0], self._as_run)
        start = single
        if replay.shareable != replay.scores.keys():
            start, total = self._best({}, replay.shareable, steps, steps[0], self._as_run)
        chosen = {name: max(start, min(replay.scores[name])) for name in replay.shareable}
        for name, _ in commonest(Counter({name: replay.scores[name].total() for name in chosen})):
            own = replay.scores[name]
            # The next score above all of its own switches a type off.
            top = max(own)
            above = min((score for score in everything if score > top), default=top)
            tried = sorted({*steps_over(own, _MOST_TRIED), above, chosen[name]})
            chosen[name], total = self._best(chosen, [name], tried, chosen[name], total)
        raised = {name: at for name, at in sorted(chosen.items()) if at > min(replay.scores[name])}
        return single if single > steps[0] else None, raised

    def _best(
        self,
        base: Thresholds,
        names: Collection[str],
        steps: Sequence[float],
        now: float,
        total: _Sum,
    ) -> tuple[float, _Sum]:
        """Return the cheapest step for `names` that keeps every floor, and its sum.

        Of equal steps, the lowest is taken. `total` is the sum with them at `now`, which is one of
        the steps.
        """
        totals = [total.copy() for _ in steps]
        current = steps.index(now)
        rises: dict[int, _Sum] = defaultdict(Counter)
        for stored in self._cases():
            if any(span.type in names and score < steps[-1] for span, score in stored.scored()):
                judged = at_each_step(self._replay, stored, base, names, steps)
                for at, (before, after) in enumerate(pairwise(judged), 1):
                    if after is not before:
                        rises[at].update(_sum(stored, after))
                        rises[at].subtract(_sum(stored, before))
        for at, rise in rises.items():
            for each in totals[at:] if at > current else ():
                each.update(rise)
            for each in totals[:at] if at <= current else ():
                each.subtract(rise)
        allowed = [
            at for at, each in enumerate(totals) if at == current or self._keeps_floors(each)
        ]
        best = min(allowed, key=lambda at: (totals[at][_DAMAGED], totals[at][_LOST]))
        return steps[best], totals[best]

    def _keeps_floors(self, total: _Sum) -> bool:
        """Return whether every type keeps its floor.

        A type with no floor, or one that is under it already, may lose nothing.
        """
        return all(
            (floor := self.floor(name)) is not None and total[name] / size >= floor
            for name, size in self._sizes.items()
            if total[name] < self._as_run[name]
        )

    def floor(self, name: str) -> float | None:
        return self._floors.get(name, self._floors.get(None))

    def recall_as_run(self, name: str) -> float | None:
        return self._as_run[name] / self._sizes[name] if self._sizes[name] else None


def steps_over(scores: Counter[float], most: int) -> list[float]:
    """Return thresholds to try, from the lowest score.

    Too many are thinned evenly by span and by score. By span alone, one common score would crowd
    out all others.
    """
    steps = sorted(scores)
    if len(steps) <= most:
        return steps
    by_span: dict[int, float] = {}
    below, total, half = 0, scores.total(), most // 2
    for score in steps:
        by_span.setdefault(below * half // total, score)
        below += scores[score]
    by_score = (steps[at * (len(steps) - 1) // half] for at in range(1, half + 1))
    return sorted({*by_span.values(), *by_score})


def at_each_step(
    replay: Replay,
    stored: ScoredCase,
    base: Thresholds,
    names: Iterable[str],
    steps: Sequence[float],
) -> Iterator[Judgement]:
    """Yield a case's result at each threshold.

    A step that drops no further span gives the same object again.
    """
    own = {span.type for span, _ in stored.scored()}.intersection(names)
    scores = sorted(score for span, score in stored.scored() if span.type in own)
    judged: dict[int, Judgement] = {}
    for step in steps:
        dropped = bisect_left(scores, step)
        if dropped not in judged:
            judged[dropped] = replay.judge(stored, {**base, **dict.fromkeys(own, step)})
        yield judged[dropped]


def _sum(stored: ScoredCase, judgement: Judgement) -> _Sum:
    case, verdict = stored.case, judgement.verdict
    total: _Sum = Counter(
        canonical_type(each.type) for each in verdict.identifiers if each.verdict == "removed"
    )
    total[_DAMAGED] = sum(not each.kept for each in verdict.keep)
    # In a partly labelled case, the text that was lost may have been a real identifier.
    if not case.partly_labelled:
        total[_LOST] = sum(count_letters(case.text[start:end]) for start, end in verdict.lost)
    return total


def commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
