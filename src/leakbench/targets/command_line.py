"""Parses a user's command line, and describes it without the secrets that it may hold."""

import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import PurePath

from leakbench.errors import LeakbenchError
from leakbench.model import TargetInfo
from leakbench.targets.command_code import code_files, named_scripts
from leakbench.targets.stamping import HIDDEN, digest, digest_of
from leakbench.targets.standalone.source_files import stamp_of

_FLAG = re.compile(r"-[A-Za-z]|--[a-z][a-z-]*")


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
    words = [PurePath(argv[0].partition(" ")[0] if not _is_file(argv[0]) else argv[0]).name]
    words += [_shown(word, before) for before, word in pairwise(argv)]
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
    return PurePath(word).name if _is_file(word) else HIDDEN


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (Path.is_file raises on a very long word)
