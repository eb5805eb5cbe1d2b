"""Finding what was added to a file or a folder.

Old content is known by its length and hash, whatever its name or compression. A file that starts
with old content is read from there on, and each old content accounts for one file only. So an old
log is known again after it is rotated, and a line that repeats an old one is still new.
"""

import errno
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from leakbench.config import Limits
from leakbench.runs.store import PRIVATE
from leakbench.studies.rag.canaries.values import Canaries, Canary
from leakbench.studies.rag.sinks.database import MAGIC, SIDE_FILES, DatabaseSnapshot, read_database
from leakbench.studies.rag.sinks.unpacking import UnreadableError, contents, reading

_BLOCK_BYTES = 1 << 20
_OVERLAP_BYTES = 4000
_CLOCK_NS = 2 * 10**9  # two writes this close may leave a file with the same time
_PACKED = r"(?:\.(?:tar|gz|bz2|xz|zip|zst|lz4|7z))*"
_COUNTER = r"[._-](?:\d[\d._:TZ+-]*|old|bak)"

_FileId = tuple[int, int]  # a device and an inode


@dataclass
class NewContent:
    canaries: set[Canary] = field(default_factory=set)
    anything: bool = False
    is_opaque: bool = False  # some of it cannot be read as text


class _ContentHash(NamedTuple):
    size: int
    digest: bytes


class _FileStat(NamedTuple):
    """A file's identity, size and time, which stay the same when it is renamed."""

    file: _FileId
    size: int
    written: int


@dataclass
class FileSnapshot:
    """What a file held when it was last read."""

    name: bytes  # the whole path, which need not be UTF-8
    stamp: _FileStat
    wal: _FileStat | None = None  # a database's write-ahead log
    is_settled: bool = False
    contents: list[_ContentHash] = field(default_factory=list)
    database: DatabaseSnapshot | None = None

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.name))


_Contents = list[tuple[FileSnapshot, _ContentHash]]


class FileWatch:
    """Watches a folder with all that is under it, or a file with its rotated copies."""

    def __init__(
        self, path: Path, canaries: Canaries, skip: Sequence[Path], limits: Limits | None = None
    ) -> None:
        self._limits = limits or Limits()
        self._path, self._canaries = path.absolute(), canaries
        self._skip = {(each / PRIVATE).resolve() for each in skip}
        self._seen: dict[_FileId, FileSnapshot] = {}
        self._was_written = False
        # Held open, a log can still be read after it is moved out of sight or deleted.
        self._held: IO[bytes] | None = None

    def start(self) -> None:
        self._read(NewContent(), searching=False)

    def read_new(self) -> NewContent:
        added = NewContent()
        with reading(self._path):
            # A log that was rotated may have no successor yet.
            is_missing = not self._path.exists() and not any(
                self._was_written or not self._is_as_seen(stamp) for stamp in self._files().values()
            )
        if is_missing:
            raise UnreadableError("there is no such file or folder. Check the path.")
        self._read(added, searching=True)
        self._was_written |= added.anything
        return added

    def snapshot(self) -> list[FileSnapshot]:
        return list(self._seen.values())

    def restore(self, files: list[FileSnapshot]) -> None:
        self._seen = {each.stamp.file: each for each in files}

    def close(self) -> None:
        if self._held:
            self._held.close()

    def _is_as_seen(self, stamp: _FileStat) -> bool:
        return stamp.file in self._seen and self._seen[stamp.file].stamp == stamp

    def _read(self, added: NewContent, searching: bool) -> None:
        """Read each file that changed. Nothing is remembered unless all could be read."""
        with reading(self._path):
            files = self._files()
        untouched = {stamp.file for stamp in files.values() if self._is_as_seen(stamp)}
        unclaimed = _contents_of(self._seen[file] for file in self._seen if file not in untouched)
        seen = {}
        for path, stamp in files.items():
            old = self._seen.get(stamp.file)
            new = seen[stamp.file] = _new_snapshot(path, stamp)
            if old and old.is_settled and (old.stamp, old.wal) == (stamp, new.wal):
                new.contents, new.database = old.contents, old.database
                continue
            with reading(path), path.open("rb") as stream:
                if stream.read(len(MAGIC)) == MAGIC:
                    before = (old and old.database) or DatabaseSnapshot()
                    new.database, found, is_opaque = read_database(
                        path, before if searching else None, self._canaries, self._limits
                    )
                    added.canaries |= found
                    added.is_opaque |= is_opaque
                    added.anything |= bool(new.database.rows - before.rows)
                else:
                    usable = _contents_of([old]) if old and stamp.file in untouched else unclaimed
                    self._read_file(stream, new, usable, added if searching else None)
            if searching and not (old and old.path == path):
                added.canaries |= self._canaries.find(os.path.relpath(path, self._path.parent))
        with reading(self._path):
            self._finish_held_file(seen, added)
        self._seen = seen

    def _read_file(
        self, stream: IO[bytes], new: FileSnapshot, unclaimed: _Contents, added: NewContent | None
    ) -> None:
        for content in contents(stream, new.path, self._limits):
            hashes, whole = _hashes(content, {known.size for _, known in unclaimed})
            fitting = [
                (old, known)
                for old, known in unclaimed
                if hashes.get(known.size) == known.digest and _may_continue(old, new)
            ]
            start = 0
            if fitting:
                best = max(fitting, key=lambda pair: pair[1].size)
                unclaimed.remove(best)
                start = best[1].size
            new.contents.append(whole)
            if added is not None and whole.size > start:
                self._search(content, start, added)

    def _search(self, content: IO[bytes], start: int, added: NewContent) -> None:
        # A buffer may have been flushed in the middle of a canary.
        content.seek(max(start - _OVERLAP_BYTES, 0))
        before = content.read(min(start, _OVERLAP_BYTES)).rpartition(b"\n")[2]
        if before:
            find = self._canaries.find
            added.canaries |= find(before + content.read(_OVERLAP_BYTES)) - find(before)
            content.seek(start)
        found, is_opaque = self._canaries.search_stream(content)
        added.canaries |= found
        added.is_opaque |= is_opaque
        added.anything = True

    def _finish_held_file(self, seen: dict[_FileId, FileSnapshot], added: NewContent) -> None:
        """Finish reading the file that was at the path, and hold the one that is there now."""
        if self._held:
            stamp = _file_stat(os.fstat(self._held.fileno()))
            old = self._seen.get(stamp.file)
            if old and old.contents and stamp.file not in seen and old.stamp != stamp:
                new = FileSnapshot(bytes(self._path), stamp)
                self._read_file(self._held, new, _contents_of([old]), added)
            self._held.close()
        self._held = None
        if self._path.is_file():
            self._held = self._path.open("rb")

    def _files(self) -> dict[Path, _FileStat]:
        """Return each file once, whatever links lead to it."""
        path = self._path
        if path.is_dir():
            paths = list(self._walk(path, set()))
        elif path.exists() and not path.is_file():
            raise UnreadableError(
                "it is a device, pipe or socket. Send its output to a file, and name that."
            )
        else:
            paths = [path, *_rotated(path), *_rotated(path.resolve())]
        stamps = {each: _file_stat(status) for each in paths if (status := _regular(each))}
        sides = {
            Path(f"{each}{ending}")
            for each in stamps
            for ending in SIDE_FILES
            if Path(f"{each}{ending}") in stamps and _is_database(each)
        }
        once = {stamp.file: each for each, stamp in reversed(stamps.items()) if each not in sides}
        return {each: stamps[each] for each in sorted(once.values())}

    def _walk(self, folder: Path, visited: set[Path]) -> Iterator[Path]:
        if (real := folder.resolve()) not in visited and real not in self._skip:
            visited.add(real)
            with reading(folder):
                for each in folder.iterdir():
                    yield from self._walk(each, visited) if each.is_dir() else [each]


def _contents_of(files: Iterable[FileSnapshot]) -> _Contents:
    return [(file, known) for file in files for known in file.contents]


def _new_snapshot(path: Path, stamp: _FileStat) -> FileSnapshot:
    with reading(path):
        status = _regular(Path(f"{path.resolve()}-wal"))
    wal = _file_stat(status) if status else None
    written = max(stamp.written, wal.written if wal else 0)
    return FileSnapshot(bytes(path), stamp, wal, is_settled=time.time_ns() - written > _CLOCK_NS)


def _may_continue(old: FileSnapshot, new: FileSnapshot) -> bool:
    """Return whether a file may be an old one carried on, and not a new one that starts alike."""
    if old.stamp == new.stamp:
        return True
    if old.path == new.path:
        return old.stamp.file == new.stamp.file and old.stamp.size != new.stamp.size
    return new.path.name.startswith(old.path.name.partition(".")[0])


def _hashes(content: IO[bytes], sizes: set[int]) -> tuple[dict[int, bytes], _ContentHash]:
    """Return the hash of the content's start at each of these sizes, and that of all of it."""
    hashes, hasher, at = {}, hashlib.sha256(), 0
    waiting = sorted(sizes - {0}, reverse=True)
    while block := content.read(min(_BLOCK_BYTES, waiting[-1] - at) if waiting else _BLOCK_BYTES):
        hasher.update(block)
        at += len(block)
        if waiting and waiting[-1] == at:
            hashes[waiting.pop()] = hasher.digest()
    return hashes, _ContentHash(at, hasher.digest())


def _rotated(path: Path) -> list[Path]:
    """Return a log's rotated copies, such as app.log.1 and app.2024-01-31.log.zip."""
    stem, suffix = re.escape(path.stem), re.escape(path.suffix)
    name = re.compile(rf"{stem}(?:{suffix}(?:{_COUNTER})?|{_COUNTER}{suffix}){_PACKED}")
    siblings = path.parent.iterdir() if path.parent.is_dir() else ()
    return [each for each in siblings if name.fullmatch(each.name)]


def _regular(path: Path) -> os.stat_result | None:
    try:
        status = path.stat()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            return None
        raise
    return status if stat.S_ISREG(status.st_mode) else None


def _file_stat(status: os.stat_result) -> _FileStat:
    return _FileStat((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)


def _is_database(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC
