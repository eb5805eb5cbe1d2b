"""Reading a file that people write by hand, and finding all that is wrong with it in one pass.

No message quotes a value from the file.
"""

import math
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import FieldInfo, fields

from leakbench.config import parse_toml
from leakbench.errors import LeakbenchError
from leakbench.files import read_text

T = TypeVar("T")
Field = tuple[str | int, ...]

_fields = cache(fields)  # each call resolves the annotations again

_KEY = re.compile(r"[A-Za-z_-]{1,30}")
_PLAIN_WORDS = {"str": "text", "int": "a whole number", "float": "a number", "array": "a list"}
_PLAIN_WORDS |= {"bool": "true or false", "object": "a table", "date": "a date"}


class Problem(NamedTuple):
    """A fault in a file. `is_malformed` says that it breaks the format, and not only a rule."""

    field: Field
    cause: str
    is_malformed: bool = False


class ProblemsError(LeakbenchError):
    """A file has problems. `lines` has one each, with its place."""

    def __init__(self, path: Path, lines: Sequence[str], is_malformed: bool) -> None:
        count = "1 problem" if len(lines) == 1 else f"{len(lines)} problems"
        super().__init__("\n  ".join([f"{path} has {count}:", *lines]))
        self.path, self.lines, self.is_malformed = path, list(lines), is_malformed


def read_record(path: Path, record: type[T]) -> tuple[T, list[Problem]]:
    """Return a TOML or JSON file's record and its problems. A malformed value is left empty."""
    is_json = path.suffix.lower() == ".json"
    text, kind = read_text(path), "JSON" if is_json else "TOML"
    try:
        content = msgspec.json.decode(text) if is_json else parse_toml(text, path, object)
    except msgspec.DecodeError as error:
        place = re.search(r" \((?:at line|at end|byte).*\)$", str(error))
        cause = "repeats a key" if re.match("Cannot|Duplicate", str(error)) else f"is not {kind}"
        line = f"it {cause}{place[0] if place else ''}. Correct it."
        raise ProblemsError(path, [line], is_malformed=True) from None
    except RecursionError:
        raise LeakbenchError(f"{path} is nested too deeply to be read.") from None
    problems: list[Problem] = []
    return _read(content, record, (), problems), problems


def raise_problems(
    path: Path, problems: Iterable[Problem], names: dict[Field, str] | None = None
) -> None:
    """Raise `ProblemsError` if there are any. `names` says what to call an item of a list."""
    problems = list(dict.fromkeys(problems))
    malformed = {each.field for each in problems if each.is_malformed}
    lines = [
        f"{_place(each.field, names or {})}: {each.cause}"
        for each in sorted(problems, key=_item)
        # A rule has nothing to add about a value that could not be read.
        if each.is_malformed
        or malformed.isdisjoint(each.field[:size] for size in range(len(each.field) + 1))
    ]
    if lines:
        raise ProblemsError(path, lines, bool(malformed))


def repeats(ids: Iterable[str]) -> list[int]:
    """Return the index of each id that has come before."""
    first: dict[str, int] = {}
    return [at for at, id in enumerate(ids) if first.setdefault(id, at) != at and id]


def _item(problem: Problem) -> tuple[str, int]:
    """Return a sort key that keeps one case's problems together, after the file's own."""
    match problem.field:
        case (str(name), int(at), *_):
            return name, at
    return "", 0


def _place(field: Field, names: dict[Field, str]) -> str:
    name = names.get(field[:2])
    rest = field[2:] if name else field
    path = "".join(f"[{each + 1}]" if isinstance(each, int) else f".{each}" for each in rest)
    return ", ".join(filter(None, [name, path.removeprefix(".")])) or "the file"


def _read(value: Any, kind: Any, field: Field, problems: list[Problem]) -> Any:
    bare = _bare(kind)
    if _is_record(bare) and isinstance(value, dict):
        return _read_table(value, bare, field, problems)
    if get_origin(bare) is list and isinstance(value, list) and value:
        (item,) = get_args(bare)
        return [_read(each, item, (*field, at), problems) for at, each in enumerate(value)]
    try:
        read = msgspec.convert(value, kind)
        if not isinstance(read, float) or math.isfinite(read):
            return read
        cause = "must be a finite number."
    except msgspec.ValidationError as error:
        cause = _cause(str(error), bare)
    problems.append(Problem(field, cause, is_malformed=True))
    return _empty(bare)


def _read_table(table: dict[str, Any], record: Any, field: Field, problems: list[Problem]) -> Any:
    known = {each.encode_name: each for each in _fields(record)}
    for key in table:
        if key not in known:
            close = get_close_matches(key.lower(), known, 1)
            fix = f"Did you mean `{close[0]}`?" if close else f"Use {', '.join(known)}."
            shown = key if _KEY.fullmatch(key) else "(a key)"
            problems.append(Problem((*field, shown), f"there is no such key. {fix}", True))
    values = {}
    for key, each in known.items():
        if key in table:
            values[each.name] = _read(table[key], each.type, (*field, key), problems)
        elif each.required:
            problems.append(Problem((*field, key), "it is missing. Add it.", is_malformed=True))
    return record(**_required(known.values()) | values)


def _required(all_fields: Iterable[FieldInfo]) -> dict[str, Any]:
    return {each.name: _empty(_bare(each.type)) for each in all_fields if each.required}


def _empty(kind: Any) -> Any:
    if _is_record(kind):
        return kind(**_required(fields(kind)))
    made = get_origin(kind) or kind
    return made() if made in (list, dict, int, float, bool) else ""


def _bare(kind: Any) -> Any:
    """Return a type without its constraints and its `| None`."""
    if get_origin(kind) is Annotated or type(None) in get_args(kind):
        return _bare(get_args(kind)[0])
    return kind


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def _cause(message: str, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f"must be {' or '.join(map(str, get_args(kind)))}."
    if "of length >= 1" in message:
        return "it is empty. Fill it in."
    if "date" in message.partition(", got")[0]:
        return "must be a date, such as 2025-01-31."
    expected = message.partition(", got")[0].partition(" - at")[0].removeprefix("Expected ")
    plain = re.sub(r"`(\w+)[^`]*`", lambda name: _PLAIN_WORDS.get(name[1], name[1]), expected)
    return f"must be {plain}{', in quotes' if plain == 'text' else ''}."
