"""Adds up a convention's rates, overall and for each type."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from leakbench.metrics.rates import Ratio
from leakbench.taxonomy import canonical_type, is_known_type

_OTHER = "OTHER"


class RateTable:
    """Holds a ratio for each name in `overall`, and for each type one for each in `by_type`."""

    def __init__(self, overall: Collection[str], by_type: Collection[str]) -> None:
        self.overall = {name: Ratio() for name in overall}
        self._by_type: dict[str, dict[str, Ratio]] = defaultdict(
            lambda: {name: Ratio() for name in by_type}
        )

    def add_outcomes(self, rate: str, outcomes: Sequence[tuple[str, bool]]) -> None:
        """Add one case's outcomes to a rate. Each is a type, and whether it was a hit."""
        self.overall[rate].add(sum(is_hit for _, is_hit in outcomes), len(outcomes))
        by_type = defaultdict(list)
        for name, is_hit in outcomes:
            by_type[name].append(is_hit)
        for name, hits in by_type.items():
            self._by_type[name][rate].add(sum(hits), len(hits))

    def result(self) -> dict[str, Any]:
        """Return the rates by name, with the rates of each type under `by_type`."""
        by_type = {name: _rates(self._by_type[name]) for name in sorted(self._by_type)}
        return {**_rates(self.overall), "by_type": by_type}


class Matches(RateTable):
    """Holds precision, recall and F1. Only the suite's `types` and the taxonomy's are named."""

    def __init__(self, types: Iterable[str] = ()) -> None:
        names = "precision", "recall", "f1"
        super().__init__(names, names)
        self._types = set(map(canonical_type, types))

    def add_matches(self, hits: list[str], misses: list[str], extras: list[str]) -> None:
        """Add one case's hits, misses and false alarms, each given as its type."""
        right = [(canonical_type(name), True) for name in hits]
        missed = [(canonical_type(name), False) for name in misses]
        wrong = [(self._shareable(name), False) for name in extras]
        self.add_outcomes("precision", right + wrong)
        self.add_outcomes("recall", right + missed)
        self.add_outcomes("f1", 2 * right + missed + wrong)

    def _shareable(self, type_name: str) -> str:
        """Return a known type's name, or else OTHER, since a target may put a value in a type."""
        name = canonical_type(type_name)
        return name if name in self._types or is_known_type(name) else _OTHER


def _rates(ratios: dict[str, Ratio]) -> dict[str, Any]:
    return {name: ratio.rate() for name, ratio in ratios.items()}
