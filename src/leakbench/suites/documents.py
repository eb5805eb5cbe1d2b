"""Picks distinct texts from unlabelled documents."""

import hashlib
import heapq
from array import array
from pathlib import Path

from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.suites.archives import source_sha256
from leakbench.suites.tables import read_table

DEFAULT_ROWS = 500
_ID_LENGTH = 16


class SourceText(Struct, frozen=True):
    id: str
    text: str


class TextSample(Struct, frozen=True):
    """Holds the texts that were picked, and where they came from.

    `skipped` counts by cause: `empty` and `repeated` rows, and what the reader left out.
    """

    documents: list[SourceText]
    sha256: str
    column: str | None
    total_rows: int
    skipped: dict[str, int]

    @property
    def usable_rows(self) -> int:
        return self.total_rows - self.skipped.get("empty", 0) - self.skipped.get("repeated", 0)


def pick_documents(
    path: Path,
    *,
    rows: int | None,
    seed: int,
    column: str | None = None,
    encoding: str,
    limits: Limits,
) -> TextSample:
    """Pick `rows` distinct texts in one pass. Without `rows`, pick 500 or as many as there are.

    The choice, the ids and the order depend only on the seed and the texts, which lose the space
    around them and end their lines with LF. A smaller pick is the start of a larger one.
    """
    if rows is not None and rows < 1:
        raise LeakbenchError(f"--rows must be above 0, not {rows}.")
    table = read_table(path, column=column, encoding=encoding, limits=limits)
    sample = _Sampler(rows or DEFAULT_ROWS, seed)
    total = empty = 0
    for row in table:
        total += 1
        if text := row.cells[table.text_column].strip():
            sample.add(text.replace("\r\n", "\n").replace("\r", "\n"))
        else:
            empty += 1
    usable = sample.distinct()
    counts = {"empty": empty, "repeated": total - empty - usable, **table.skipped}
    if usable < (rows or 1):
        fix = f"Ask for --rows {usable} or fewer." if usable else "Is --column the right one?"
        raise LeakbenchError(
            f"{path} has too few usable rows: {usable:,}{f', not {rows:,}' if rows else ''}. "
            f"Of its {total:,} rows, {empty:,} are empty in `{table.text_column}` and "
            f"{counts['repeated']:,} repeat another. {fix}"
        )
    skipped = {cause: count for cause, count in counts.items() if count}
    return TextSample(sample.documents(), source_sha256(path), table.text_column, total, skipped)


class _Sampler:
    """Keeps the texts whose seeded hashes are highest. Of any other it keeps eight bytes."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._salt = size, f"{seed} ".encode()
        self._ranks: list[bytes] = []
        self._kept: dict[bytes, SourceText] = {}
        # Packed and split by their first byte, since a set of millions takes ten times the room.
        self._seen = [array("Q") for _ in range(256)]

    def add(self, text: str) -> None:
        content = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        self._seen[content[0]].append(int.from_bytes(content[1:9]))
        rank = hashlib.sha256(self._salt + content).digest()
        is_full = len(self._ranks) == self._size
        if rank in self._kept or (is_full and rank < self._ranks[0]):
            return
        if is_full:
            del self._kept[heapq.heappop(self._ranks)]
        heapq.heappush(self._ranks, rank)
        self._kept[rank] = SourceText(f"doc-{content.hex()[:_ID_LENGTH]}", text)

    def distinct(self) -> int:
        return sum(len(set(hashes)) for hashes in self._seen)

    def documents(self) -> list[SourceText]:
        return [self._kept[rank] for rank in sorted(self._kept, reverse=True)]
