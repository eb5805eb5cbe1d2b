"""Checking files and folders for hidden text."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.files import file_sha256
from leakbench.model import Case, Policy, TargetInfo
from leakbench.runs.folder import DEFAULT_PARENT, Destination
from leakbench.runs.lock import LOCK
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import PRIVATE
from leakbench.runs.writer import DRAFT
from leakbench.secret import key_sha256, require_secret
from leakbench.studies import start_run
from leakbench.studies.files.check.findings import place_of
from leakbench.studies.files.check.records import (
    FOUND,
    CheckedFile,
    FileCheckScorecard,
    FoundInFile,
    HiddenText,
)
from leakbench.studies.files.check.study import FileCheck, tally
from leakbench.studies.files.content import PLACES, Content, is_hidden
from leakbench.studies.files.reading import FileReader, open_reader, require_extra
from leakbench.suites import load_suite

_NOT_DOCUMENTS = {".git", ".DS_Store", "Thumbs.db", DEFAULT_PARENT.name}


def check(
    paths: Sequence[Path],
    settings: Config,
    destination: Destination,
    on_file: Callable[[CheckedFile, FoundInFile], None] = lambda verdict, found: None,
) -> FileCheck:
    """Check each file, and each file under each folder. `on_file` is told of them one by one."""
    require_extra()
    sharing, hashes = Sharing(require_secret()), hashlib.sha256()
    with start_run(FileCheck, destination) as folder:

        def verdicts(reader: FileReader) -> Iterator[CheckedFile]:
            is_own = partial(_is_own, folder.path.resolve())
            files = (file for each in paths for file in _files_under(each, is_own))
            for number, path in enumerate(files, 1):
                content = reader.read(path, "hidden")
                with suppress(OSError):
                    hashes.update(file_sha256(path).encode() if path.is_file() else b"")
                verdict = _verdict(f"file-{number}", content)
                found = FoundInFile(verdict.id, os.fsencode(path).decode(errors="replace"), content)
                folder.add_verdict(verdict)
                folder.add_private(FOUND, found)
                on_file(verdict, found)
                yield verdict

        with open_reader(settings.limits) as reader:
            figures = tally(verdicts(reader))
        if not figures["counts"].cases:
            raise LeakbenchError(
                "There is no file to check. Name a file, or a folder that has some."
            )
        no_suite = load_suite([Case(id="files", text="files")])
        stamp = make_stamp(no_suite, sharing, TargetInfo("files check"), Policy())
        stamp = replace(stamp, suite_sha256=key_sha256(sharing.key, hashes.hexdigest()))
        folder.finish(FileCheckScorecard(stamp=stamp, **figures))
    return folder.result


def _files_under(
    path: Path, is_own: Callable[[Path], bool], above: tuple[str, ...] = ()
) -> Iterator[Path]:
    """Yield a file, or a folder's files. A folder that cannot be listed is yielded itself."""
    real = os.path.realpath(path)
    if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
        yield path
    elif real not in above:
        try:
            names = sorted(set(os.listdir(path)) - _NOT_DOCUMENTS)  # noqa: PTH208
        except OSError:
            yield path
            return
        for name in names:
            if not is_own(Path(real, name)):
                yield from _files_under(path / name, is_own, (*above, real))


def _is_own(out: Path, path: Path) -> bool:
    """Return whether a check writes this path. Its folder may hold the user's files as well."""
    if not path.is_relative_to(out):
        return False
    name = path.relative_to(out).as_posix()
    working = LOCK, DRAFT.as_posix(), f"{PRIVATE}/.gitignore"
    return name in working or OwnFiles(out, FileCheck).is_own(name)


def _verdict(id: str, content: Content) -> CheckedFile:
    places = [(place_of(each), each.page) for each in content.passages]
    hidden = Counter(each for each in places if is_hidden(each[0]))
    listed = {place for place, _ in places if not is_hidden(place)}
    return CheckedFile(
        id=id,
        format=content.format,
        findings=[HiddenText(place, page, count) for (place, page), count in hidden.items()],
        listed=[place for place in PLACES if place in listed],
        errors=content.unread,
    )
