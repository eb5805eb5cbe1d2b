"""Settings and limits: `leakbench.toml` and the environment."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from leakbench.errors import LeakbenchError
from leakbench.files import read_text

CONFIG_NAME = "leakbench.toml"

T = TypeVar("T")
Positive = Annotated[int, Meta(gt=0, le=10**15)]

_TOML_LEVELS = 200
# The parser's time and memory grow with the square of a key's parts.
_LONG_KEY = re.compile(
    rf"""(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
    rf"[ \t]*+\.[ \t]*+){{{_TOML_LEVELS}}}",
    re.MULTILINE,
)


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    case_characters: Positive = 5_000_000
    nesting: Positive = 200
    reply_bytes: Positive = 50_000_000
    file_bytes: Positive = 200_000_000  # of a file that must be in memory all at once
    unpack_ratio: Positive = 500  # text packs about 4 to 1, and a run of one byte 1,000 to 1
    read_seconds: Positive = 600  # for `files` to read one file, with its OCR
    read_memory_bytes: Positive = 4_000_000_000


class Defaults(Struct, frozen=True, forbid_unknown_fields=True):
    """Values for the flags that a command leaves out."""

    suite: str | None = None
    target: str | None = None
    policy: str = "strict"
    baseline: str | None = None
    timeout: Annotated[float, Meta(gt=0)] = 60
    allow_hosts: tuple[str, ...] = ()


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """`leakbench.toml`. A table under `targets` or `apps` holds a `spec` and its options."""

    defaults: Defaults = Defaults()
    limits: Limits = Limits()
    targets: dict[str, dict[str, Any]] = {}
    apps: dict[str, dict[str, Any]] = {}


def read_toml(path: Path, record: type[T]) -> T:
    try:
        return parse_toml(read_text(path), path, record)
    except msgspec.MsgspecError as error:
        raise LeakbenchError(f"{path}: {error}.") from None


def parse_toml(text: str, where: object, record: type[T]) -> T:
    """Decode TOML as a `record`, and raise msgspec's errors if it is not one."""
    too_deep = LeakbenchError(
        f"{where} is nested too deeply to be read. Keep TOML within {_TOML_LEVELS} levels."
    )
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        return msgspec.toml.decode(text, type=record)
    except RecursionError:
        raise too_deep from None
    except msgspec.MsgspecError:
        raise
    except ValueError:
        raise msgspec.DecodeError("A number has too many digits") from None


def load_config(path: str | os.PathLike[str] | None = None) -> Config:
    """Read `path`, or else the working folder's `leakbench.toml` if there is one."""
    if path is None and not Path(CONFIG_NAME).exists():
        return Config()
    return read_toml(Path(path or CONFIG_NAME), Config)


def over_limit(what: str, setting: str, limits: Limits) -> str:
    """Word the refusal for something that is past a limit."""
    return (
        f"{what} is over the limit of {getattr(limits, setting):,}. "
        f"Raise `{setting}` under [limits] in {CONFIG_NAME}."
    )
