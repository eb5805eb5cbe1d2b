"""Finds a record's fields by their names."""

import ast
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from leakbench.suites.tables.columns import NAMES as COLUMN_NAMES
from leakbench.taxonomy import bundled_table, is_known_type

Fields = dict[str, Any]  # by path, such as `info.id`
Names = tuple[str, ...]

_DEPTH = 4
_MOST_LISTED = 30
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z_.-]{0,46}\d?")
_LITERAL = re.compile(r"""\s*(?:\[\s*[-\d\[\]{('"TF]|\{\s*['"}])""")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints an array with no commas, which Python would read as one long string, or as a call.
_ITEM = re.compile(
    rf"({_QUOTED}|[\d}}\]]|True|False)(\s+(?=['\"\d{{\[TF]))?|array(?=\()|,\s*dtype=[^)]*"
)


@lru_cache(maxsize=4096)
def key(path: str) -> str:
    """Return a path without letter case and separators, so that `BeginOffset` is `begin_offset`."""
    return re.sub(r"[\s_\ufeff-]", "", path).casefold()


def keys(paths: Iterable[str]) -> Names:
    return tuple(map(key, paths))


_TABLE = bundled_table("records")
LAYOUTS = _TABLE["layouts"]
RECORD = {role: keys(names) for role, names in _TABLE["record"].items()}
RECORD["likely_text"] += keys(COLUMN_NAMES["likely"])
SPAN = {role: keys(names) for role, names in _TABLE["span"].items()}
LABEL_NAMES = RECORD["labels"] + RECORD["predictions"]


def flatten(record: dict[str, Any], whole: Names = (), prefix: str = "") -> Fields:
    """Return a record's fields that are not null. An object named in `whole` stays one field."""
    fields: Fields = {}
    for name, value in record.items():
        path = f"{prefix}{name}"
        if isinstance(value, dict) and path.count(".") < _DEPTH:
            is_whole = key(str(name)) in whole or key(path) in whole
            is_whole |= bool(whole) and {"start", "end"} < value.keys()  # a lone span
            if not is_whole or _wraps_labels(value):
                fields |= flatten(value, whole, f"{path}.")
                continue
        if value is not None:
            fields[path] = value
    return fields


def _wraps_labels(value: dict[str, Any]) -> bool:
    lists = [key(str(name)) for name, each in value.items() if isinstance(each, list)]
    return any(name in LABEL_NAMES and name not in SPAN["type"] for name in lists)


@lru_cache(maxsize=1024)
def find(paths: Names, names: Names) -> Names:
    """Return the paths that end in one of the names: the least nested first, and then by name."""
    ranks = {
        path: (key(path).removesuffix(name).count("."), at)
        for at, name in reversed([*enumerate(names)])
        for path in paths
        if key(path) == name or key(path).endswith(f".{name}")
    }
    return tuple(sorted(ranks, key=ranks.__getitem__))


def is_named(path: str, role: str) -> bool:
    return key(path).rpartition(".")[2] in RECORD[role]


def shape(value: Any, path: str = "", depth: int = 0) -> set[str]:
    """Return the keys of the paths in a value, where `[]` stands for a list's first item."""
    found = {path}
    if depth <= _DEPTH and isinstance(value, dict):
        for name, each in value.items():
            found |= shape(each, f"{path}.{key(str(name))}".lstrip("."), depth + 1)
    elif depth <= _DEPTH and isinstance(value, list | tuple) and value:
        found |= shape(value[0], f"{path}[]", depth + 1)
    return found


def literal(value: Any) -> Any:
    """Return the list or object that a cell spells in JSON or Python, or else the cell itself."""
    if not isinstance(value, str) or not _LITERAL.match(value):
        return value
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return msgspec.json.decode(value)
    with (
        suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        parsed = ast.literal_eval(
            _ITEM.sub(lambda m: (m[1] or "") + "," * bool(m[2]), value.strip())
        )
        return msgspec.json.decode(msgspec.json.encode(parsed))
    return value


def shown(path: str, record: Any) -> str:
    """Return a field's name for a message, unless it could be one of the record's own values."""
    words = set(re.findall(r"\w+", path.lower()))
    texts = [each for each in record.values() if isinstance(each, str) and " " in each]
    prose = " ".join(each for each in texts if not _LITERAL.match(each)).lower()
    words -= {*LABEL_NAMES, *RECORD["text"], *RECORD["likely_text"], *SPAN["type"], *SPAN["value"]}
    words = {word for word in words if word != "id" and not is_known_type(word)}
    is_safe = _PLAIN_NAME.fullmatch(path) and words.isdisjoint(re.findall(r"\w+", prose))
    return path if is_safe else "(name withheld)"


def listed(fields: Fields, record: Fields | None = None) -> str:
    names = dict.fromkeys(f"`{shown(path, record or fields)}`" for path in [*fields][:_MOST_LISTED])
    return f"Its fields are {', '.join(names) or 'none'}."
