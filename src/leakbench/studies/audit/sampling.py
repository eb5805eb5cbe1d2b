"""Drawing a stratified sample of passages in one pass."""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")

BANDS, ERRORED, ALL = ("0", "1-2", "3-5", "6-11", "12+"), "errored", "all"
FEWEST = 2  # passages from a band, since one gives no variance
_MOST_SUSPECTS = (0, 2, 5, 11)


def band_of(suspects: int, errored: bool) -> str:
    return ERRORED if errored else BANDS[bisect_left(_MOST_SUSPECTS, suspects)]


class Sampler(Generic[T]):
    """Keeps a uniform sample of each band, as large as the whole sample, to draw from at the end.

    The draw depends on `random` and on the order of the passages, and never on a hash of text.
    """

    def __init__(self, size: int, random: Random) -> None:
        self._size, self._random = size, random
        self._kept: dict[str, list[tuple[float, int, T]]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        self._suspects: Counter[str] = Counter()
        self._seen = 0

    def add(self, passage: T, suspects: int, errored: bool = False) -> bool:
        """Add a passage, and return whether it may be drawn."""
        band = band_of(suspects, errored)
        self._sizes[band] += 1
        self._suspects[band] += suspects
        self._seen += 1
        kept, entry = self._kept[band], (self._random.random(), self._seen, passage)
        if len(kept) < self._size:
            heapq.heappush(kept, entry)
            return True
        return heapq.heappushpop(kept, entry) is not entry

    def draw(self) -> tuple[dict[str, int], list[tuple[str, T]]]:
        """Return the size of each band, and the sample in random order with each one's band."""
        sizes = {band: self._sizes[band] for band in (*BANDS, ERRORED) if self._sizes[band]}
        kept: Mapping[str, list[tuple[float, int, T]]] = self._kept
        if self._size < sum(min(FEWEST, size) for size in sizes.values()):
            sizes, kept = {ALL: self._seen}, {ALL: [e for each in kept.values() for e in each]}
        rates = {band: math.sqrt(1 + self._suspects[band] / sizes[band]) for band in sizes}
        drawn = [
            (band, passage)
            for band, count in _allocate(self._size, sizes, rates).items()
            for _, _, passage in heapq.nlargest(count, kept[band])
        ]
        self._random.shuffle(drawn)
        return sizes, drawn


def _allocate(total: int, sizes: Mapping[str, int], rates: Mapping[str, float]) -> dict[str, int]:
    """Share out the sample, so that each band is sampled in proportion to its rate."""
    counts = {band: min(FEWEST, size) for band, size in sizes.items()}
    for _ in range(min(total, sum(sizes.values())) - sum(counts.values())):
        unfilled = (band for band in sizes if counts[band] < sizes[band])
        counts[max(unfilled, key=lambda b: sizes[b] * rates[b] / (counts[b] + 0.5))] += 1
    return counts
