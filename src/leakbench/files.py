"""Reading users' files, and atomic and private writing."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from leakbench.errors import LeakbenchError

DEFAULT_ENCODING = "utf-8"
SCORECARD, SIGNATURE = "scorecard.json", "signature.json"  # a folder with both is a signed run
BUFFER_BYTES = 1 << 17  # with the default, each case of a suite costs a system call
_MOST_CHARACTERS = 50_000_000
_MARK_BYTES = 100_000  # how far into a file its mark is looked for


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Open a user's file with its line ends untouched. A failure to read it names the fix.

    With no `encoding`, the file is one that --encoding does not cover, and must be UTF-8.
    """
    try:
        stream = path.open("rb")
    except OSError as error:
        raise LeakbenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with stream, as_text(stream, str(path), encoding) as file:
        yield file


@contextmanager
def as_text(stream: IO[bytes], name: str, encoding: str | None) -> Iterator[IO[str]]:
    or_flag = ", or name its encoding with --encoding, such as cp1252 or utf-16" if encoding else ""
    encoding = encoding or DEFAULT_ENCODING
    try:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding
        file = io.TextIOWrapper(stream, encoding=codec, newline="")
    except LookupError:
        raise LeakbenchError(
            f"--encoding {encoding} is not an encoding. Try utf-8, cp1252 or utf-16."
        ) from None
    with file:
        try:
            yield file
        except UnicodeError:
            raise LeakbenchError(
                f"{name} is not {encoding} text. Save it as UTF-8{or_flag}."
            ) from None


def is_utf8(encoding: str | None) -> bool:
    return (encoding or DEFAULT_ENCODING).lower() in ("utf-8", "utf8")


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as file:
        text = file.read(_MOST_CHARACTERS + 1)
    if len(text) > _MOST_CHARACTERS:
        raise LeakbenchError(
            f"{path} has over {_MOST_CHARACTERS:,} characters, the limit for a file of settings, "
            "keys or words. Check that it is the right file."
        )
    return text


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_signed(folder: Path) -> bool:
    return (folder / SIGNATURE).exists() and (folder / SCORECARD).exists()


def check_unsigned(path: Path) -> None:
    """Refuse a place that is a signed run, or is inside one."""
    real = Path(os.path.realpath(path))  # Path.resolve raises at a loop of links
    if folder := next(filter(is_signed, (real, *real.parents)), None):
        raise LeakbenchError(
            f"{folder} is signed, so nothing is written into it. Name another place, as with --out."
        )


def has_mark(path: Path, mark: str) -> bool:
    """Return whether `path` is a file whose start holds the regular expression `mark`."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return re.search(mark.encode(), file.read(_MARK_BYTES)) is not None
    except OSError as error:
        raise LeakbenchError(f"Cannot read {path}: {error.strerror}.") from None


def check_replaceable(
    path: Path, force: bool, *, mark: str | None = None, inputs: Iterable[Path] = ()
) -> None:
    """Refuse to write a file at `path` if that would replace something of the user's.

    Call it before any work is done. An existing file is replaced only with `force`, or if it has
    `mark`, a regular expression that shows that leakbench wrote it. A folder, a device and the
    command's own `inputs` are never replaced.
    """
    check_unsigned(path)
    if not os.path.lexists(path):
        return
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "not a regular file"
        raise LeakbenchError(f"Cannot write {path}: it is {what}. Name another place.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise LeakbenchError(f"{path} is an input of this command. Name another place.")
    if not force and not (mark is not None and has_mark(path, mark)):
        whose = "" if mark is None else ", and leakbench did not write it"
        raise LeakbenchError(
            f"{path} exists{whose}. Name another place, or replace it with --force."
        )


@contextmanager
def atomic_output(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` once it is complete.

    Readers of `path` see the old content or the new, never a part. The umask limits `mode`.
    """
    try:
        check_unsigned(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode)
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise LeakbenchError(f"Cannot write {path}: {error.strerror}.") from None


def private_output(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Open an atomic output that only the user can read."""
    return atomic_output(path, 0o600)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_output(path) as file:
        file.write(content)


def ignore_in_git(folder: Path) -> None:
    """Have git ignore all of `folder`, unless it has a .gitignore already."""
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")


def pretty_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def create_private(path: Path) -> IO[bytes]:
    """Create a file, in a folder, that only the user can read."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    return path.open("w+b", BUFFER_BYTES)
