"""What a run's folder or its zip holds outside private/."""

import hashlib
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from leakbench.files import SIGNATURE
from leakbench.runs.lock import LOCK
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.store import PRIVATE
from leakbench.suites.bombs import open_member

# Of one JSON file or line. A zip from a stranger may unpack to any size.
_MOST_BYTES = 200_000_000
_LINK = "is a symbolic link"


@dataclass
class FolderContents:
    """The files of a folder or a zip, outside private/.

    Names are paths with `/`. `odd` says what is wrong with each that is no plain file.
    """

    files: dict[str, Callable[[], IO[bytes]]] = field(default_factory=dict)
    odd: dict[str, str] = field(default_factory=dict)

    def read(self, name: str) -> bytes:
        with self.files[name]() as file:
            return file.read(_MOST_BYTES)

    def sha256(self, name: str) -> str:
        digest = hashlib.sha256()
        with self.files[name]() as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    def lines(self, name: str) -> Iterator[bytes]:
        with self.files[name]() as file:
            yield from iter(partial(file.readline, _MOST_BYTES), b"")


def of_folder(root: Path) -> FolderContents:
    """List a folder's contents.

    No link is followed, since it could lead into private/ or change unseen.
    """
    contents, waiting = FolderContents(), [root]
    while waiting:
        for path in waiting.pop().iterdir():
            name = path.relative_to(root).as_posix()
            if name == PRIVATE and not path.is_file():
                continue
            if path.is_symlink():
                contents.odd[name] = _LINK
            elif path.is_dir():
                waiting.append(path)
            elif path.is_file():
                contents.files[name] = partial(open_binary, path)
            else:
                contents.odd[name] = "is not a plain file"
    return contents


def open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def of_zip(archive: zipfile.ZipFile) -> FolderContents:
    """List a zip's contents, without unpacking anything to disk."""
    contents = FolderContents()
    for member in archive.infolist():
        name = member.orig_filename
        if name in contents.files or name in contents.odd:
            contents.files.pop(name, None)
            contents.odd[name] = "is in the zip twice"
        elif stat.S_ISLNK(member.external_attr >> 16):
            contents.odd[name] = _LINK
        elif not name.endswith("/") or member.file_size:
            contents.files[name] = partial(open_member, archive, member)
    return contents


def split_shareable(
    contents: FolderContents, own: OwnFiles, synthetic: bool
) -> tuple[list[str], dict[str, str]]:
    """Return the shareable files but for the signature, and why each other entry is not one."""
    names = contents.files.keys() - {SIGNATURE, LOCK}
    shareable = {name for name in names if own.is_shareable(name, synthetic)}
    strays = dict.fromkeys(names - shareable, "is not a file that leakbench wrote to be shared")
    return sorted(shareable), dict(sorted((strays | contents.odd).items()))
