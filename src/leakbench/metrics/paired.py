"""Measures and tests the difference in recall between two runs on the same cases."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from leakbench.metrics.rates import Z_95

_DRAWS = 99_999
_EXACT_UP_TO = 5_000  # identifiers that differ; the exact test is quadratic in them

# How many cases had each (identifiers that b removed and a did not, net; identifiers in the case).
Differences = Mapping[tuple[int, int], int]


class Difference(Struct):
    value: float | None
    low: float
    high: float


def recall_difference(cases: Differences) -> Difference:
    """Return the difference in recall, with a 95% interval.

    As for a rate, one imagined case that differs whole widens the interval.
    """
    count = sum(times for (_, size), times in cases.items() if size)
    total = sum(size * times for (_, size), times in cases.items())
    if not total:
        return Difference(None, -1.0, 1.0)
    value = sum(gain * times for (gain, _), times in cases.items()) / total
    # A large case pulls the value towards its own, which hides how far it is from the others.
    spread = sum(
        times * (gain - value * size) ** 2 / (1 - size / total)
        for (gain, size), times in cases.items()
        if size < total
    )
    variance = spread + (total / count) ** 2
    half = Z_95 * math.sqrt(variance) / total
    return Difference(value, max(value - half, -1.0), min(value + half, 1.0))


def sign_flip_p(cases: Differences, seed: int = 0) -> float:
    """Return the chance of a total gain this far from 0, if each case's sign were random."""
    import numpy

    observed = abs(sum(gain * times for (gain, _), times in cases.items()))
    sizes: Counter[int] = Counter()
    for (gain, _), times in cases.items():
        if gain:
            sizes[abs(gain)] += times
    reach = sum(size * times for size, times in sizes.items())
    if reach <= _EXACT_UP_TO:
        chances = numpy.zeros(reach + 1)  # of each total over the cases that come up heads
        chances[0] = 1
        for size in sizes.elements():
            chances = (chances + numpy.roll(chances, size)) / 2
        totals = 2 * numpy.arange(reach + 1) - reach
        return min(1.0, float(chances[abs(totals) >= observed].sum()))
    coins = numpy.random.default_rng(seed)
    heads = numpy.zeros(_DRAWS, dtype=numpy.int64)
    for size, times in sorted(sizes.items()):
        heads += size * coins.binomial(times, 0.5, _DRAWS)
    return (int((abs(2 * heads - reach) >= observed).sum()) + 1) / (_DRAWS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values with Holm's correction, which bounds the chance of any false alarm."""
    corrected = [0.0] * len(p_values)
    floor = 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = floor = min(1.0, max(floor, (len(p_values) - rank) * p_values[at]))
    return corrected
