"""Finding what was added to a SQLite database: its new rows, and those that changed."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from leakbench.config import Limits
from leakbench.spelling.binary import contents_of, has_hash_size
from leakbench.studies.rag.canaries.values import Canaries, Canary
from leakbench.studies.rag.sinks.unpacking import UnreadableError, unpacked

MAGIC = b"SQLite format 3\0"
SIDE_FILES = ("-wal", "-journal", "-shm")

_VERSION_AT, _WAL_VERSION = 18, b"\2"
_BUSY_SECONDS = 5
_ROWS_AT_ONCE = 500
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 20, 1000


class DatabaseSnapshot(NamedTuple):
    """A hash of each row, and the canaries that stood anywhere in the files."""

    rows: frozenset[bytes] = frozenset()
    on_disk: frozenset[Canary] = frozenset()


def read_database(
    path: Path, before: DatabaseSnapshot | None, canaries: Canaries, limits: Limits
) -> tuple[DatabaseSnapshot, set[Canary], bool]:
    """Return a snapshot, the canaries added since `before`, and whether a new value is not text.

    With no `before`, nothing is searched.
    """
    is_opaque = False
    hashes: set[bytes] = set()
    found: set[Canary] = set()
    rows = _rows(path)
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        values: list[Any] = []
        for key, row in batch:
            digest = hashlib.blake2b(repr((key, row)).encode(), digest_size=16).digest()
            hashes.add(digest)
            if before is not None and digest not in before.rows:
                for each in row:
                    values += unpacked(each, path, limits) if type(each) is bytes else [each]
        for blob in [each for each in values if type(each) is bytes]:
            parts = list(contents_of(blob))
            is_opaque |= None in parts and not has_hash_size(blob)
            values += parts[1:]
        found |= canaries.find(values)
    on_disk = frozenset(_on_disk(path, canaries))
    if before is not None:
        found |= on_disk - before.on_disk
    return DatabaseSnapshot(frozenset(hashes), on_disk), found, is_opaque


def _rows(path: Path) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield each row, after its table's name and its rowid."""
    # Even a reader makes side files, which an app that runs as another user could not then write.
    how = "immutable=1" if _is_closed_wal(path) else "mode=ro"
    address = f"{path.resolve().as_uri()}?{how}"
    try:
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as database:
            database.text_factory = bytes  # text that is not UTF-8 is still searched
            # A virtual table has no page, and keeps its rows in ordinary tables.
            listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            for (name,) in database.execute(listing).fetchall():
                table = '"{}"'.format(name.decode().replace('"', '""'))
                try:
                    rows = database.execute(f"SELECT _rowid_, * FROM {table}")
                except sqlite3.OperationalError:  # WITHOUT ROWID
                    rows = database.execute(f"SELECT 0, * FROM {table}")
                yield from (((name, row[0]), row[1:]) for row in rows)
    except (sqlite3.Error, UnicodeError) as error:
        cause = getattr(error, "sqlite_errorname", "an error")
        raise UnreadableError(
            f"{path}: SQLite says {cause}. Check its permissions, or raise --settle."
        ) from None


def _is_closed_wal(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(_VERSION_AT)
        return stream.read(1) == _WAL_VERSION and not Path(f"{path.resolve()}-wal").exists()


def _on_disk(path: Path, canaries: Canaries) -> Iterator[Canary]:
    """Yield the canaries in the database's files, where a deleted row's bytes remain."""
    for file in (path, *(Path(f"{path.resolve()}{ending}") for ending in SIDE_FILES)):
        with suppress(FileNotFoundError), file.open("rb") as stream:  # a side file comes and goes
            data = b""
            while block := stream.read(_BLOCK_BYTES):
                data = data[-_OVERLAP_BYTES:] + block
                for canary, value in canaries.values.items():
                    if not value.isdigit() and value.encode() in data:
                        yield canary
