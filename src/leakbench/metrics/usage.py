"""Adds up what calls cost in time and tokens."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from leakbench.model import Output, Usage

# A target's own keys could hold document text, so only these reach a scorecard.
_SUMMED = ("calls", "input_tokens", "output_tokens", "invented")
_MAX_AMOUNT = 1e12


class UsageTally:
    def __init__(self) -> None:
        self._totals: Counter[str] = Counter()
        self._seconds = 0.0
        self._latencies: Counter[float] = Counter()  # to two digits, so that memory stays flat

    def add(self, outputs: Iterable[Output]) -> None:
        """Add the outputs of the layers that one case went through, once."""
        times = []
        for output in outputs:
            if not (usage := output.usage):
                continue
            self._totals.update(
                {key: usage[key] for key in _SUMMED if _is_amount(usage.get(key), int)}
            )
            if _is_amount(usage.get("seconds"), int, float):
                times.append(usage["seconds"])
        if times:
            self._seconds += sum(times)
            self._latencies[float(f"{sum(times):.2g}")] += 1

    def usage(self) -> Usage:
        return Usage(
            **self._totals,
            seconds=round(self._seconds, 3) if self._latencies else None,
            median_seconds=self._quantile(0.5),
            p95_seconds=self._quantile(0.95),
        )

    def _quantile(self, share: float) -> float | None:
        rank = math.ceil(share * self._latencies.total())
        for seconds in sorted(self._latencies):
            rank -= self._latencies[seconds]
            if rank <= 0:
                return seconds
        return None


def _is_amount(value: Any, *types: type) -> bool:
    return type(value) in types and bool(0 <= value < _MAX_AMOUNT)
