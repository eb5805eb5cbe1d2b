"""Choosing the cases that a page shows, in one pass and in flat memory."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from heapq import heappush, heapreplace
from itertools import chain, count, zip_longest
from typing import NamedTuple

MOST_CASES = 500
_MOST_TOPICS = 100

# A case's group, how bad it is within that group, and its topics, such as the types that leaked.
Harm = tuple[str, float, Collection[str]]


class Pick(NamedTuple):
    """Sorted, these are in the order of the page."""

    group: int
    mildness: float
    line: int


class Ranking:
    """`groups` go from the worst to the last, which holds the cases with nothing wrong."""

    def __init__(self, groups: Sequence[str], harms: Iterable[Harm] = ()) -> None:
        self.groups = groups
        self.totals: Counter[str] = Counter()
        self._lines = count()
        self._heaps: dict[str, list[tuple[float, int]]] = {name: [] for name in groups}
        self._by_topic: dict[str, Pick] = {}
        for harm in harms:
            self.add(*harm)

    def add(self, group: str, harm: float, topics: Collection[str]) -> None:
        """The next case, in the order of the verdicts."""
        line, heap, by_topic = next(self._lines), self._heaps[group], self._by_topic
        self.totals[group] += 1
        if len(heap) < MOST_CASES:
            heappush(heap, (harm, -line))
        elif harm > heap[0][0]:
            heapreplace(heap, (harm, -line))
        pick = self.groups.index(group), -harm, line
        for topic in topics:
            if pick < by_topic[topic] if topic in by_topic else len(by_topic) < _MOST_TOPICS:
                by_topic[topic] = Pick(*pick)

    def troubled(self) -> list[Pick]:
        """Groups take turns, so that common leaks do not crowd out rare ones, errors and costs."""
        worst = map(self._worst, self.groups[:-1])
        turns = zip_longest(*worst, sorted(self._by_topic.values()))
        return [pick for pick in dict.fromkeys(chain(*turns)) if pick]

    def sound(self) -> list[Pick]:
        return self._worst(self.groups[-1])

    def _worst(self, group: str) -> list[Pick]:
        at = self.groups.index(group)
        return sorted(Pick(at, -harm, -line) for harm, line in self._heaps[group])
