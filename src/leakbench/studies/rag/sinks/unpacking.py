"""Reading a sink's bytes through whatever compressed them."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.spelling.binary import MOST_INFLATED, inflate
from leakbench.suites.bombs import check_unpacking, open_member, watched

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_ZLIB = (b"\x78\x01", b"\x78\x9c", b"\x78\xda")
_ZIP = b"PK\x03\x04"
_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
    b"\xff\x06\x00\x00sNaPpY": "Snappy",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"PAR1\x15": "Parquet",
    b"LPKSHHRH": "systemd journal",
}
_MAGIC_BYTES = 16
_LAYERS = 4
_BLOB_BYTES = 1 << 28
# zipfile raises RuntimeError for a password or a method that it lacks, and ValueError for a
# name that is not UTF-8.
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError)


class UnreadableError(Exception):
    """A sink, or a part of one, cannot be read. The message names the part and the fix."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, locked or still being written"
        raise UnreadableError(
            f"{name}: {cause}. Check its path and permissions, or raise --settle."
        ) from None


def contents(stream: IO[bytes], name: object, limits: Limits) -> Iterator[IO[bytes]]:
    """Yield the stream itself, what it holds compressed, or each member of its archive."""
    packed, total = stream.seek(0, io.SEEK_END), 0

    def counted(inner: IO[bytes]) -> IO[bytes]:
        furthest = 0

        def check(position: int) -> None:
            nonlocal total, furthest
            total, furthest = total + max(position - furthest, 0), max(position, furthest)
            try:
                check_unpacking(name, total, packed, limits)
            except LeakbenchError as error:
                raise UnreadableError(str(error)) from None

        return watched(inner, check)

    return _layers(stream, name, counted, _LAYERS)


def _layers(
    stream: IO[bytes], name: object, counted: Callable[[IO[bytes]], IO[bytes]], layers: int
) -> Iterator[IO[bytes]]:
    stream.seek(0)
    magic = stream.read(_MAGIC_BYTES)
    stream.seek(0)
    unsupported = next((_UNSUPPORTED[e] for e in _UNSUPPORTED if magic.startswith(e)), None)
    if unsupported or not layers:
        raise UnreadableError(
            f"{name} is {unsupported or 'deeply nested'} data, which is not read here. "
            "Give a command that prints it as text: --sink 'cmd:COMMAND'."
        )
    if opener := next((each for start, each in _OPENERS.items() if magic.startswith(start)), None):
        with counted(opener(stream)) as inner:
            yield from _layers(inner, name, counted, layers - 1)
    elif magic.startswith(_ZIP):
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                with counted(open_member(archive, member)) as inner:
                    yield from _layers(inner, name, counted, layers - 1)
    elif magic.startswith(_ZLIB) and (inflated := _inflated(stream)):
        yield from _layers(io.BytesIO(inflated), name, counted, layers - 1)
    else:
        stream.seek(0)
        yield stream


def _inflated(stream: IO[bytes]) -> bytes | None:
    data = stream.read(MOST_INFLATED)
    return inflate(data) if len(data) < MOST_INFLATED else None


def unpacked(blob: bytes, name: object, limits: Limits) -> list[bytes]:
    """Return what a database's value holds if it is compressed, or else the value itself."""
    # A hash or a vector can start like compressed data by chance.
    with suppress(OSError, *_DAMAGE):
        if blob.startswith((*_OPENERS, _ZIP, *_UNSUPPORTED)):
            return [each.read(_BLOB_BYTES) for each in contents(io.BytesIO(blob), name, limits)]
    return [blob]
