"""`Clue`, which is one thing that a text says, and the sets of table rows that it fits."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from leakbench.studies.reid.traits import Traits

K = TypeVar("K", bound=Hashable)
Rows = NDArray[np.intp]  # row numbers, sorted


class Clue(NamedTuple):
    """The rows that fit one thing that a text says, for each way of reading it.

    An age, for example, is read both exactly and within a year. A clue that is not `whole` is a
    piece of a value. It links, but often stands in a text by chance, so it is no sign that the text
    is about somebody else.
    """

    readings: Sequence[Rows]
    whole: bool = True


class ColumnIndex(Protocol):
    """Looks up what a text says in one column of the table."""

    def clues(self, traits: Traits, written_in: int | None) -> Iterator[Clue]:
        """Yield the text's clues. `written_in` is the year of the document, if it shows one."""


class UnreadableCellError(Exception):
    def __init__(self, cell: str, wanted: str) -> None:
        self.cell, self.wanted = cell, wanted


class Postings(Generic[K]):
    """An inverted index, from a key to the rows that have it."""

    def __init__(self) -> None:
        self._lists: defaultdict[K, list[int]] = defaultdict(list)
        self._arrays: dict[K, Rows] = {}

    def add(self, keys: Iterable[K], rows: list[int]) -> None:
        for key in keys:
            self._lists[key] += rows

    def __iter__(self) -> Iterator[K]:
        return iter(self._lists)

    def __contains__(self, key: K) -> bool:
        return key in self._lists

    def __getitem__(self, key: K) -> Rows:
        if key not in self._arrays:
            self._arrays[key] = np.unique(np.array(self._lists.get(key, []), np.intp))
        return self._arrays[key]


def rows_by_cell(cells: Sequence[str]) -> dict[str, list[int]]:
    """Group row numbers by cell, so that each distinct cell is read once."""
    rows = defaultdict(list)
    for row, cell in enumerate(cells):
        rows[cell].append(row)
    return rows


def has_row(rows: Rows, row: int) -> bool:
    at = int(rows.searchsorted(row))
    return at < len(rows) and bool(rows[at] == row)


def intersection(sets: Iterable[Rows]) -> Rows:
    kept, *others = sorted(sets, key=len)
    for other in others:
        kept = kept[other.take(other.searchsorted(kept), mode="clip") == kept]
    return kept
