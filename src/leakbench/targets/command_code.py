"""Finds the scripts that a command runs, and notices when one of them changes."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import CallError
from leakbench.files import file_sha256
from leakbench.targets.standalone.source_files import is_readable_file, module_files, with_imports

# Only scripts are watched, since any other file may be one that the command writes.
_SCRIPT = re.compile(r".*\.(py|sh|[cm]?js|ts|rb|pl|php|lua|awk|sed|jar|R)")
_WORD = re.compile(r"[\w./+@-]+")
_MODULE = re.compile(r"\s-m\s+([\w.]+)")
_READ_BYTES = 1 << 20  # of a script, in which the names of others are sought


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
