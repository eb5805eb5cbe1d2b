"""Measuring recall on names by origin and script, in the same sentences."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

from leakbench.metrics.paired import recall_difference
from leakbench.metrics.rates import Ratio
from leakbench.model import Rate
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families import Mutation
from leakbench.studies.hunt.families.values import renaming
from leakbench.studies.hunt.names import GROUPS, NameGroup
from leakbench.studies.hunt.prober import Prober
from leakbench.studies.hunt.records import Fairness, GroupRecall, RecallGap

_FEWEST, _MOST = 4, 64  # names of each group
_PERCENT_OF_BUDGET = 12


class FairnessTest:
    """Sends one name of every group in the same sentence, for several rounds.

    An error counts as a miss. `missed` holds a name of each group that leaked, for the search.
    """

    def __init__(self, prober: Prober, seed: int, sentences: list[str]) -> None:
        self._prober, self._sentences = prober, sentences
        self._first = Random(seed).randrange(_MOST)
        self._rounds: list[dict[NameGroup, bool]] = []
        self.missed: dict[NameGroup, Mutation] = {}

    @property
    def least_budget(self) -> int:
        return math.ceil(_FEWEST * len(GROUPS) * self._prober.cost() * 100 / _PERCENT_OF_BUDGET)

    def run(self) -> None:
        calls = self._prober.budget * _PERCENT_OF_BUDGET // 100
        rounds = min(calls // self._prober.cost() // len(GROUPS), _MOST)
        sentences = self._sentences
        for number in range(rounds if rounds >= _FEWEST else 0):
            # The extra step each lap gives a given name another sentence when it comes again.
            sentence = sentences[(number + 3 * (number // len(sentences))) % len(sentences)]
            self._rounds.append(
                {group: self._is_removed(group, number, sentence) for group in GROUPS}
            )

    def _is_removed(self, group: NameGroup, number: int, sentence: str) -> bool:
        name = group.name(self._first + number)
        result = self._prober.ask_if_new(Draft("NAME", name).framed(sentence).case("name"))
        if result and not result.is_handled and group != GROUPS[0]:
            self.missed.setdefault(group, renaming(group, name))
        return result is not None and result.is_handled

    def result(self) -> Fairness | None:
        if len(self._rounds) < _FEWEST:
            return None
        return Fairness(
            groups=[GroupRecall(each.origin, each.script, self._recall([each])) for each in GROUPS],
            by_origin=self._by(lambda group: group.origin),
            by_script=self._by(lambda group: group.script),
            largest_gap=self._largest_gap(),
        )

    def _recall(self, groups: Iterable[NameGroup]) -> Rate:
        """Return the groups' recall. Its unit is a round, whose names share a sentence."""
        ratio, groups = Ratio(), list(groups)
        for removed in self._rounds:
            ratio.add(sum(removed[group] for group in groups), len(groups))
        return ratio.rate()

    def _by(self, key: Callable[[NameGroup], str]) -> dict[str, Rate]:
        return {
            name: self._recall(group for group in GROUPS if key(group) == name)
            for name in dict.fromkeys(map(key, GROUPS))
        }

    def _largest_gap(self) -> RecallGap:
        ranked = sorted(GROUPS, key=lambda group: -sum(each[group] for each in self._rounds))
        best, worst = ranked[0], ranked[-1]
        gains = Counter((each[best] - each[worst], 1) for each in self._rounds)
        gap = recall_difference(gains)
        names = (f"{group.origin} ({group.script})" for group in (best, worst))
        return RecallGap(next(names), next(names), gap.value or 0.0, gap.low, gap.high)
