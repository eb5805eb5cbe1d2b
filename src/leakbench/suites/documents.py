"""Picks distinct texts from unlabelled documents."""

import hashlib
import heapq
import re
from array import array
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.model import COLUMNS, SOURCE_ID
from leakbench.suites.archives import source_sha256
from leakbench.suites.reading import Reading
from leakbench.suites.tables import Row, TextTable, read_table
from leakbench.suites.tables.columns import WHOLE_RECORD, column_key

DEFAULT_ROWS = 500
_ID_LENGTH = 16
_SHORT_CELL = 100
_ROW_IDS = ("id", "note id", "doc id", "document id", "record id", "row id")  # before a person's
_ID_COLUMN = re.compile(r"(?:.* )?(?:id|uid|uuid)|file")


class SourceText(Struct, frozen=True):
    """Holds a text. `meta` has its row's id and short cells, which are as private as it is."""

    id: str
    text: str
    meta: dict[str, Any] = {}


class TextSample(Struct, frozen=True):
    """Holds the texts that were picked, and where they came from.

    `skipped` counts by cause: `empty` and `repeated` rows, and what the reader left out.
    `has_unread_fields` is true if each text is one field of a JSON record that has others.
    """

    documents: list[SourceText]
    sha256: str
    column: str | None
    total_rows: int
    skipped: dict[str, int]
    has_unread_fields: bool = False

    @property
    def usable_rows(self) -> int:
        return self.total_rows - self.skipped.get("empty", 0) - self.skipped.get("repeated", 0)


def open_documents(path: Path, reading: Reading) -> tuple[TextTable, str | None]:
    """Return a corpus as a table, and the column that names its rows, if it has one."""
    if any(role not in ("id", "text") for role, _ in reading.fields):
        raise LeakbenchError("These documents have no labels, so --field names only id and text.")
    table = read_table(
        path,
        column=next(iter(reading.named("text")), reading.column),
        also=reading.named("id"),
        nested=True,
        encoding=reading.encoding,
        limits=reading.limits,
    )
    return table, _id_column(table, reading)


def pick_documents(path: Path, reading: Reading, *, rows: int | None, seed: int) -> TextSample:
    """Pick `rows` distinct texts in one pass. Without `rows`, pick 500 or as many as there are.

    The choice, the ids and the order depend only on the seed and the texts, which lose the space
    around them and end their lines with LF. A smaller pick is the start of a larger one.
    """
    if rows is not None and rows < 1:
        raise LeakbenchError(f"--rows must be above 0, not {rows}.")
    table, id_column = open_documents(path, reading)
    sample = _Sampler(rows or DEFAULT_ROWS, seed)
    total = empty = 0
    for row in table:
        total += 1
        if text := row.cells[table.text_column].strip():
            sample.add(
                text.replace("\r\n", "\n").replace("\r", "\n"),
                partial(_meta, row, table, id_column),
            )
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
    column, others = table.text_column, {*table.columns} - {table.text_column, id_column}
    is_part = table.is_json and column != WHOLE_RECORD and bool(others)
    return TextSample(sample.documents(), source_sha256(path), column, total, skipped, is_part)


def _id_column(table: TextTable, reading: Reading) -> str | None:
    """Return the column that names a row: `id`, or else the first such as `note_id` or `noteId`."""
    if named := reading.named("id"):
        return table.own_name(named[0])
    others = [name for name in table.columns if name != table.text_column]
    keys = {name: column_key(re.sub("(?<=[a-z])(?=I[dD]$)|[.]", " ", name)) for name in others}
    found = [name for name in others if _ID_COLUMN.fullmatch(keys[name])]
    return min(found, key=lambda name: keys[name] not in _ROW_IDS, default=None)


def _meta(row: Row, table: TextTable, id_column: str | None) -> dict[str, Any]:
    cells = {name: row.cells[name].strip() for name in table.columns if name != table.text_column}
    own_id = cells.get(id_column or "")
    short = {name: cell for name, cell in cells.items() if name and 0 < len(cell) <= _SHORT_CELL}
    return {name: each for name, each in [(SOURCE_ID, own_id), (COLUMNS, short)] if each}


class _Sampler:
    """Keeps the texts whose seeded hashes are highest. Of any other it keeps eight bytes."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._salt = size, f"{seed} ".encode()
        self._ranks: list[bytes] = []
        self._kept: dict[bytes, SourceText] = {}
        # Packed and split by their first byte, since a set of millions takes ten times the room.
        self._seen = [array("Q") for _ in range(256)]

    def add(self, text: str, meta: Callable[[], dict[str, Any]]) -> None:
        content = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        self._seen[content[0]].append(int.from_bytes(content[1:9]))
        rank = hashlib.sha256(self._salt + content).digest()
        is_full = len(self._ranks) == self._size
        if rank in self._kept or (is_full and rank < self._ranks[0]):
            return
        if is_full:
            del self._kept[heapq.heappop(self._ranks)]
        heapq.heappush(self._ranks, rank)
        self._kept[rank] = SourceText(f"doc-{content.hex()[:_ID_LENGTH]}", text, meta())

    def distinct(self) -> int:
        return sum(len(set(hashes)) for hashes in self._seen)

    def documents(self) -> list[SourceText]:
        return [self._kept[rank] for rank in sorted(self._kept, reverse=True)]
