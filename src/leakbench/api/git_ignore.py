"""Keeping private files out of a git repository."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leakbench.errors import LeakbenchError

_SPECIAL = re.compile(r"[\\*?\[ ]")


class Ignored(NamedTuple):
    """What was done to keep files out of git.

    `edited` are the .gitignore files that gained a line. Git already has those `tracked`.
    """

    edited: list[Path]
    tracked: list[Path]


def ignore_in_git(paths: Sequence[Path], top: Path) -> Ignored:
    """Have git ignore each of these that is under `top`, and what it links to.

    The line goes last in the .gitignore beside the file, where no other rule can override it.
    """
    top, edited, tracked = top.resolve(), [], []
    places = (
        each for path in paths for each in (path.parent.resolve() / path.name, path.resolve())
    )
    for place in dict.fromkeys(Path(os.path.normpath(each)) for each in places):
        if place == top:
            raise LeakbenchError(
                "The suite is the whole repository, so git cannot be made to ignore it. "
                "Move it to a folder of its own."
            )
        if not place.is_relative_to(top):
            continue
        shown = Path(os.path.relpath(place))
        file = Path(os.path.relpath(place.parent / ".gitignore"))
        if _append(file, os.fsencode("/" + _SPECIAL.sub(r"\\\g<0>", place.name))):
            edited.append(file)
        if _is_tracked(shown):
            tracked.append(shown)
    return Ignored(list(dict.fromkeys(edited)), tracked)


def _append(file: Path, line: bytes) -> bool:
    """Add a line, unless it is there and no later line could undo it. Return whether it was."""
    try:
        content = file.read_bytes() if file.exists() else b""
        lines = content.splitlines()
        if line in lines and not any(each.startswith(b"!") for each in lines):
            return False
        if lines[-1:] == [line]:
            return False
        with file.open("ab") as output:
            output.write(b"\n" * (content[-1:] not in b"\n") + line + b"\n")
    except OSError as error:
        raise LeakbenchError(f"Cannot add the suite to {file}: {error.strerror}.") from None
    return True


def _is_tracked(path: Path) -> bool:
    command = ["git", "--literal-pathspecs", "ls-files", "--", str(path)]
    try:
        return bool(subprocess.run(command, capture_output=True, check=False).stdout)
    except OSError:  # git is not installed
        return False
