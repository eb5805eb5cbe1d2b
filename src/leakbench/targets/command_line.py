"""Parses a user's command line, describes it without its secrets, and finds the code it runs."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePath

from leakbench.errors import CallError, LeakbenchError
from leakbench.files import file_sha256
from leakbench.model import TargetInfo
from leakbench.targets.stamping import HIDDEN, digest, digest_of
from leakbench.targets.standalone.source_files import (
    is_readable_file,
    module_files,
    stamp_of,
    with_imports,
)

_FLAG = re.compile(r"-[A-Za-z]|--[a-z][a-z-]*")
# Only scripts are watched, since any other file may be one that the command writes.
_SCRIPT = re.compile(r".*\.(py|sh|[cm]?js|ts|rb|pl|php|lua|awk|sed|jar|R)")
_WORD = re.compile(r"[\w./+@-]+")
_MODULE = re.compile(r"\s-m\s+([\w.]+)")
_READ_BYTES = 1 << 20  # of a script, in which the names of others are sought


def split_command(command: str, what: str) -> list[str]:
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise LeakbenchError(f"Cannot read the command of {what}: {error}.") from None
    if not argv:
        raise LeakbenchError(f"The command of {what} is empty. Name a program.")
    if re.match(r"\w+=", argv[0]):
        raise LeakbenchError(
            f"The command of {what} starts with a variable, but no shell runs it. "
            "Export the variable first, or put `env` in front."
        )
    return argv


def require_program(argv: list[str]) -> None:
    if shutil.which(argv[0]) is None:
        program = argv[0].partition(" ")[0]  # a command quoted as one word holds its arguments
        raise LeakbenchError(
            f"Cannot run '{program}': it is not on PATH, or is not an executable file. "
            "Give its path, or put its interpreter in front."
        )


def command_info(kind: str, argv: list[str]) -> TargetInfo:
    """Describe a command for the stamp, by its flags, files and modules alone.

    Any other argument can be a key or a person's name.
    """
    # Path.is_file would raise on a very long word.
    program = argv[0] if os.path.isfile(argv[0]) else argv[0].partition(" ")[0]  # noqa: PTH113
    words = [PurePath(program).name, *(_shown(word, before) for before, word in pairwise(argv))]
    stamp = {"command_sha256": digest_of(argv)}
    if scripts := named_scripts(argv):
        stamp["script_sha256"] = digest(b"".join(each.read_bytes() for each in scripts))
    stamp |= stamp_of(code_files(argv) - {each.resolve() for each in scripts})
    return TargetInfo(f"{kind}:{' '.join(words)}", config=stamp)


def _shown(word: str, before: str) -> str:
    flag, equals, _ = word.partition("=")
    if _FLAG.fullmatch(flag):
        return f"{flag}={HIDDEN}" if equals else flag
    if before == "-m" and all(part.isidentifier() for part in word.split(".")):
        return word
    return PurePath(word).name if os.path.isfile(word) else HIDDEN  # noqa: PTH113


def named_scripts(argv: list[str]) -> list[Path]:
    """Return the arguments that are scripts, with the program if it starts with `#!`."""
    return [
        Path(word)
        for at, word in enumerate(argv)
        if is_readable_file(word) and (_SCRIPT.fullmatch(word) or (not at and _shebang(Path(word))))
    ]


def code_files(argv: list[str]) -> set[Path]:
    """Return the command's own program and scripts, and the code that they name or import."""
    waiting = [*named_scripts(argv), *_named_in(" ".join(argv), Path())]
    program = Path(shutil.which(argv[0]) or "")
    if is_readable_file(program) and (_shebang(program) or not program.is_absolute()):
        waiting.append(program)
    found: set[Path] = set()
    python: list[Path] = []
    while waiting:
        if (file := waiting.pop().resolve()) in found:
            continue
        found.add(file)
        if file.suffix == ".py" or b"python" in _shebang(file):
            python.append(file)
        elif file.suffix != ".jar" and (_SCRIPT.fullmatch(file.name) or _shebang(file)):
            with file.open(errors="replace") as script:
                waiting += _named_in(script.read(_READ_BYTES), file.parent)
    return found | with_imports(python, [*(file.parent for file in python), *_import_path()])


class CodeWatch:
    """Remembers a command's code as it is now, since each new process reads it again."""

    def __init__(self, argv: list[str]) -> None:
        self._files = {file: (_state(file), file_sha256(file)) for file in code_files(argv)}

    def check(self) -> None:
        """Raise `CallError` if the code has changed, so that no run mixes two versions' outputs."""
        for file, (state, sha256) in self._files.items():
            if _state(file) != state and not (file.is_file() and file_sha256(file) == sha256):
                raise CallError(f"{file.name} has changed since the run began. Put it back.")


def _named_in(text: str, folder: Path) -> Iterator[Path]:
    """Yield the scripts that `text` names, here or beside it in `folder`, and its `-m` modules."""
    for word in filter(_SCRIPT.fullmatch, _WORD.findall(text)):
        yield from filter(is_readable_file, (Path(word), folder / word.lstrip("/")))
    for name in _MODULE.findall(text):
        yield from module_files(f"{name}.__main__", _import_path())


def _import_path() -> list[Path]:
    return [Path(), *map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep))]


def _shebang(file: Path) -> bytes:
    with file.open("rb") as script:
        return script.readline(_READ_BYTES) if script.read(2) == b"#!" else b""


def _state(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
