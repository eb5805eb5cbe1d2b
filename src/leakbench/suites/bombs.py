"""Refuses compressed data that unpacks to far more than real documents do."""

import gzip
import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError

_ANY_RATIO_BYTES = 20_000_000  # up to this size, any ratio is allowed
_BLOCK_BYTES = 8192  # zipfile unpacks at once as many bytes of LZMA as it is asked for


def check_unpacking(where: object, unpacked: int, packed: float, limits: Limits) -> None:
    if unpacked > max(_ANY_RATIO_BYTES, packed * limits.unpack_ratio):
        what = f"{where}: the ratio of its unpacked size to its packed size"
        raise LeakbenchError(over_limit(what, "unpack_ratio", limits))


def check_zip(where: object, archive: zipfile.ZipFile, packed: int, limits: Limits) -> None:
    """Refuse a zip whose members unpack to too many times its own size, `packed`.

    The members' own packed sizes would not do, since they may share their bytes.
    """
    check_unpacking(where, sum(entry.file_size for entry in archive.infolist()), packed, limits)


def open_gzip(where: object, stream: IO[bytes], packing: float, limits: Limits) -> IO[bytes]:
    """Open a gzip stream that raises once it has unpacked to too many times its size.

    `packing` is the size of `stream` in its zip, as a share of its own.
    """
    # Check the start first, so that a bomb is refused before millions of its lines are parsed.
    start = stream.read(_ANY_RATIO_BYTES // limits.unpack_ratio)
    stream.seek(0)
    with suppress(EOFError, gzip.BadGzipFile), gzip.open(io.BytesIO(start)) as ahead:
        check_unpacking(where, ahead.seek(_ANY_RATIO_BYTES + 1), len(start) * packing, limits)
    return watched(
        cast(IO[bytes], gzip.open(stream)),
        lambda unpacked: check_unpacking(where, unpacked, stream.tell() * packing, limits),
    )


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    """Open a zip's member so that it cannot unpack to more than the size that it declares."""
    if entry.compress_type == zipfile.ZIP_BZIP2:
        # zipfile unpacks bzip2 with no bound, and a few bytes of it can hold gigabytes.
        raise NotImplementedError("The member is packed with bzip2.")
    if entry.compress_type != zipfile.ZIP_LZMA:
        return archive.open(entry)

    def check(unpacked: int) -> None:
        if unpacked > entry.file_size:
            raise zipfile.BadZipFile

    return watched(archive.open(entry), check)


def watched(stream: IO[bytes], check: Callable[[int], None]) -> IO[bytes]:
    """Wrap `stream` so that `check` is given its position after each block. Both close together."""
    return io.BufferedReader(_Watched(stream, check))


class _Watched(io.RawIOBase):
    def __init__(self, stream: IO[bytes], check: Callable[[int], None]) -> None:
        self._stream, self._check = stream, check

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(min(len(buffer), _BLOCK_BYTES))
        self._check(self._stream.tell())
        buffer[: len(block)] = block
        return len(block)

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move to an offset. Going forward unpacks, so it is checked like a read."""
        block = bytearray(_BLOCK_BYTES)
        while whence == io.SEEK_END and self.readinto(block):
            pass
        wanted = offset if whence == io.SEEK_SET else self.tell() + offset
        if wanted < self.tell():
            self._stream.seek(0)
        while self.readinto(memoryview(block)[: wanted - self.tell()]):
            pass
        return self.tell()

    def close(self) -> None:
        self._stream.close()
        super().close()
