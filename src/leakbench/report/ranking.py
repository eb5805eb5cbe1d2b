"""Choosing the worst cases to show, in one pass and with one byte of memory for each case."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from heapq import heappush, heapreplace
from itertools import chain, zip_longest
from typing import NamedTuple

MOST_CASES = 500
_MOST_TOPICS = 100

# A case's group, how bad it is within that group, and its topics, such as the types that leaked.
Severity = tuple[str, float, Collection[str]]


class RankedCase(NamedTuple):
    """A case's place in the verdicts. These sort with the worst first."""

    group: int
    mildness: float
    line: int


class Ranking:
    """Cases by severity. `groups` go from the worst to the last, which has nothing wrong."""

    def __init__(self, groups: Sequence[str], severities: Iterable[Severity] = ()) -> None:
        self.groups = groups
        self.totals: Counter[str] = Counter()
        self._group_by_line = bytearray()
        self._heaps: dict[str, list[tuple[float, int]]] = {name: [] for name in groups}
        self._by_topic: dict[str, RankedCase] = {}
        for severity in severities:
            self.add(*severity)

    def add(self, group: str, harm: float, topics: Collection[str]) -> None:
        """Add the next case, in the order of the verdicts."""
        line, heap, by_topic = len(self._group_by_line), self._heaps[group], self._by_topic
        self.totals[group] += 1
        if len(heap) < MOST_CASES:
            heappush(heap, (harm, -line))
        elif harm > heap[0][0]:
            heapreplace(heap, (harm, -line))
        rank = self.groups.index(group), -harm, line
        self._group_by_line.append(rank[0])
        for topic in topics:
            if rank < by_topic[topic] if topic in by_topic else len(by_topic) < _MOST_TOPICS:
                by_topic[topic] = RankedCase(*rank)

    def worst(self) -> list[RankedCase]:
        """Return the worst cases that have something wrong.

        Groups and topics take turns, so that common leaks do not crowd out rare ones and errors.
        """
        by_group = map(self._worst_of, self.groups[:-1])
        turns = zip_longest(*by_group, sorted(self._by_topic.values()))
        return [each for each in dict.fromkeys(chain(*turns)) if each]

    def clean(self) -> list[RankedCase]:
        """Return the first cases that have nothing wrong."""
        return self._worst_of(self.groups[-1])

    def lines_with_findings(self) -> list[int]:
        """Return the line of every case that has something wrong, the worst group first."""
        groups, last = self._group_by_line, len(self.groups) - 1
        return sorted((at for at, each in enumerate(groups) if each < last), key=groups.__getitem__)

    def _worst_of(self, group: str) -> list[RankedCase]:
        at = self.groups.index(group)
        return sorted(RankedCase(at, -harm, -line) for harm, line in self._heaps[group])
