"""Follows a path into a JSON record, and tells which fields are made to hold an identifier."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from leakbench.spelling.json_text import JsonPath
from leakbench.taxonomy import bundled_table

WHOLE_RECORD = "."

_TABLE = bundled_table("json_fields")
_SLOTS = {key.replace(" ", ""): slot for slot, keys in _TABLE["slots"].items() for key in keys}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_STEP = re.compile(r"\[(\d*|\*)\]")


def values_at(record: Any, path: str) -> list[Any]:
    """Return what a record has at a path such as `messages.0.content`, where `*` is every item.

    The path may also be written `$.messages[0].content`, and a key may have dots of its own.
    """
    dotted = _STEP.sub(lambda step: f".{step[1] or '*'}", path.removeprefix("$"))
    return [each for each in _follow(record, dotted.strip(".")) if each is not None]


def _follow(value: Any, path: str) -> Iterator[Any]:
    if not path:
        yield value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            step = "*" if path.partition(".")[0] == "*" else str(key)
            if f"{path}.".startswith(f"{step}."):
                yield from _follow(inner, path[len(step) + 1 :])


def field_type(path: JsonPath) -> str | None:
    """Return the slot that fits the field at a path, such as `NAME:first` for `user.firstName`."""
    return _slot_of(tuple(step for step in path if isinstance(step, str))[-2:])


@lru_cache(maxsize=4096)
def _slot_of(keys: Sequence[str]) -> str | None:
    words = [word.lower() for key in keys for word in _WORD.findall(key)]
    own = len(_WORD.findall(keys[-1])) if keys else 0
    # Longest first, so that `ip_address` is not taken for any other address.
    for ending in ("".join(words[-size:]) for size in range(own, 0, -1)):
        if ending in _SLOTS:
            return str(_SLOTS[ending])
    is_name = len(words) > 1 and words[-1] == "name"
    return "NAME:full" if is_name and words[-2].removesuffix("s") in _TABLE["people"] else None
