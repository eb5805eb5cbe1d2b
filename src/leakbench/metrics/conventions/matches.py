"""Computes precision, recall and F1 from hits, misses and false alarms."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from leakbench.metrics.rates import Ratio
from leakbench.model import Rate
from leakbench.taxonomy import canonical_type, is_known_type

_OTHER = "OTHER"


class Matches:
    def __init__(self) -> None:
        self._precision, self._recall, self._f1 = Ratio(), Ratio(), Ratio()

    def add(self, hits: int, misses: int, extras: int) -> None:
        self._precision.add(hits, hits + extras)
        self._recall.add(hits, hits + misses)
        self._f1.add(2 * hits, 2 * hits + misses + extras)

    def rates(self) -> dict[str, Rate]:
        return {
            "precision": self._precision.rate(),
            "recall": self._recall.rate(),
            "f1": self._f1.rate(),
        }


class MatchesByType:
    """Counts matches by type. Only the suite's `types` and the taxonomy's reach a scorecard."""

    def __init__(self, types: Iterable[str]) -> None:
        self._types = set(map(canonical_type, types))
        self._overall = Matches()
        self._by_type: dict[str, Matches] = defaultdict(Matches)

    def add(self, hits: list[str], misses: list[str], extras: list[str]) -> None:
        """Add one case's outcomes, each given as its type."""
        self._overall.add(len(hits), len(misses), len(extras))
        counts = [
            Counter(map(canonical_type, hits)),
            Counter(map(canonical_type, misses)),
            Counter(map(self._shareable, extras)),
        ]
        for name in set().union(*counts):
            self._by_type[name].add(*[each[name] for each in counts])

    def result(self) -> dict[str, Any]:
        by_type = {name: self._by_type[name].rates() for name in sorted(self._by_type)}
        return {**self._overall.rates(), "by_type": by_type}

    def _shareable(self, type_name: str) -> str:
        """Return a known type's name, or else OTHER, since a target may put a value in a type."""
        name = canonical_type(type_name)
        return name if name in self._types or is_known_type(name) else _OTHER
