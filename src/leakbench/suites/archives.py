"""Reads the files in a folder, a zip or a gzip without unpacking them to disk."""

import gzip
import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, AnyStr

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import BUFFER_BYTES, as_text, file_sha256
from leakbench.suites.bombs import check_zip, open_gzip, open_member

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP_MAGIC = b"\x1f\x8b"
_WORKBOOK_ENTRIES = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_DOCUMENTS = {".pdf", ".docx", ".png", ".jpg", ".jpeg"}
USE_FILES = (
    "For PDFs, Word files and images, use `leakbench files`: `files check` finds hidden text, "
    "and `files run` and `files score` judge a redactor."
)
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)
_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class File:
    """Opens a file on disk or in a zip. `name` is its path inside its folder or zip.

    `packing` is its size in a zip as a share of its own.
    """

    where: str
    name: PurePosixPath
    open_stored: Callable[[], IO[bytes]]
    limits: Limits
    packing: float = 1

    def __str__(self) -> str:
        return self.where

    @property
    def ending(self) -> str:
        return PurePosixPath(self.name.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """Open the file's content as bytes, without any gzip around it."""
        with _reading(self.where), ExitStack() as stack:
            stream = stack.enter_context(self.open_stored())
            is_packed = stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
            stream.seek(0)
            if is_packed:
                yield stack.enter_context(open_gzip(self, stream, self.packing, self.limits))
            else:
                yield stream

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        with (
            self.binary() as stream,
            as_text(stream, self.where, encoding) as text,
        ):
            yield text

    def start(self, size: int) -> bytes:
        with self.binary() as stream:
            return stream.read(size)

    def whole_bytes(self) -> bytes:
        with self.binary() as stream:
            return b"".join(self._blocks(stream))

    def rest(self, text: IO[str]) -> str:
        """Read all that is left of its open `text`, within the limit on a file's size."""
        return "".join(self._blocks(text))

    def _blocks(self, stream: IO[AnyStr]) -> Iterator[AnyStr]:
        room = self.limits.file_bytes
        while block := stream.read(BUFFER_BYTES):
            if (room := room - len(block)) < 0:
                what = f"{self} must be read whole, and its size"
                raise LeakbenchError(over_limit(what, "file_bytes", self.limits))
            yield block


def list_files(path: Path, limits: Limits = _DEFAULT_LIMITS) -> list[File]:
    """Return the file itself, or all that are not hidden in a folder or a zip, in order of name."""
    with _reading(str(path)):
        files = sorted(_files(path, limits), key=lambda file: file.name)
    if path.suffix.lower() == ".docx" or (files and all(e.ending in _DOCUMENTS for e in files)):
        raise LeakbenchError(f"{path} is not plain text or a table. {USE_FILES}")
    return files


def bounded_lines(text: IO[str], file: File, limits: Limits) -> Iterator[str]:
    """Yield a file's lines, and refuse one that is too long before it is all in memory."""
    longest = limits.case_characters + limits.reply_bytes
    for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
        if len(line) == longest:
            raise LeakbenchError(over_limit(f"{file}, line {number}", "case_characters", limits))
        yield line


def source_sha256(path: Path) -> str:
    """Return the hash of a file as it is stored, or of a folder's file names and hashes."""
    with _reading(str(path)):
        if not path.is_dir():
            return file_sha256(path)
        lines = [f"{file_sha256(path / file.name)}  {file.name}\n" for file in list_files(path)]
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()


def _files(path: Path, limits: Limits) -> list[File]:
    if path.is_dir():
        found = ((each, PurePosixPath(each.relative_to(path).as_posix())) for each in _walk(path))
        return [_on_disk(each, name, limits) for each, name in found]
    if path.exists() and not path.is_file():
        raise LeakbenchError(f"{path} is not a regular file. Save its content to one first.")
    alone = _on_disk(path, PurePosixPath(path.name), limits)
    with alone.open_stored() as stream:
        if not stream.read(4).startswith(ZIP_MAGIC):
            return [alone]
    # The zip stays open while any of its files is in use. Reopening it would take quadratic time.
    try:
        archive = zipfile.ZipFile(path)
    except (NotImplementedError, ValueError):  # an unknown version, or a name that is not UTF-8
        raise zipfile.BadZipFile from None
    check_zip(path, archive, path.stat().st_size, limits)
    if _WORKBOOK_ENTRIES.intersection(archive.namelist()):
        return [alone]
    files = []
    for entry in archive.infolist():
        name = PurePosixPath(entry.filename.replace("\\", "/"))
        if name.name and not entry.is_dir() and not any(map(_is_hidden, name.parts)):
            where = f"{path}/{name}"
            packing = min(entry.compress_size / max(entry.file_size, 1), 1)
            opener = partial(_open_entry, archive, entry, where)
            files.append(File(where, name, opener, limits, packing))
    return files


def _on_disk(path: Path, name: PurePosixPath, limits: Limits) -> File:
    return File(str(path), name, lambda: path.open("rb", BUFFER_BYTES), limits)


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder. Unlike `rglob`, it fails on a folder that it cannot read."""
    for each in folder.iterdir():
        if _is_hidden(each.name):
            continue
        if each.is_file():
            yield each
        elif each.is_dir() and not each.is_symlink():
            yield from _walk(each)


def _is_hidden(name: str) -> bool:
    return name != ".." and (name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db"))


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, where: str) -> IO[bytes]:
    try:
        return open_member(archive, entry)
    except (ValueError, OverflowError):  # a name or an offset
        raise zipfile.BadZipFile from None
    except RuntimeError:
        raise LeakbenchError(
            f"{where} is encrypted, or not packed with deflate or LZMA. Unzip it first."
        ) from None


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise LeakbenchError(
            f"{where} is damaged or cut short. Download or pack it again."
        ) from None
    except OSError as error:
        raise LeakbenchError(
            f"Cannot read {error.filename or where}: {error.strerror or 'it is damaged'}. "
            "Check the path."
        ) from None
