"""Follows a path into a JSON record, and tells which fields are made to hold an identifier."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from leakbench.spelling.json_text import JsonPath, is_json
from leakbench.suites.tables.columns import NAMES, TEXT_NAMES, column_key, is_prose
from leakbench.taxonomy import bundled_table

_TABLE = bundled_table("json_fields")
_SLOTS = {key.replace(" ", ""): slot for slot, keys in _TABLE["slots"].items() for key in keys}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_TEXT_KEYS = TEXT_NAMES.union(_TABLE["text"])
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_PRODUCT = re.compile(r"[\w.-]+/\d")  # as a user agent begins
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


def field_type(path: JsonPath, value: str = "") -> str | None:
    """Return the slot that fits a string field, such as `NAME:first` for `user.firstName`."""
    if is_json(value):
        return None
    if _EMAIL.fullmatch(value):
        return "EMAIL"
    slot = _slot_of(_keys(path)[-2:])
    # `"email": "Dear team, …"` holds a letter, and no address.
    return None if is_prose(value) and (slot != "ADDRESS:street" or len(value) > 200) else slot


def is_free_text(path: JsonPath, value: str) -> bool:
    """Return whether a sentence can be added to a string. One that is JSON would break."""
    name = column_key("".join(_keys(path)[-1:]))
    is_named = name in _TEXT_KEYS or (is_turn(path) and name in ("value", *NAMES["chat_fields"]))
    is_text = bool(value.strip()) if is_named else is_prose(value) and not _PRODUCT.match(value)
    return is_text and not is_json(value) and not field_type(path, value)


def is_turn(path: JsonPath) -> bool:
    """Return whether a path leads into a chat's list of turns."""
    return any(key in NAMES["chat_fields"] and isinstance(at, int) for key, at in pairwise(path))


def _keys(path: JsonPath) -> tuple[str, ...]:
    return tuple(step for step in path if isinstance(step, str))


@lru_cache(maxsize=4096)
def _slot_of(keys: tuple[str, ...]) -> str | None:
    words = [word.lower() for key in keys for word in _WORD.findall(key)]
    own = len(_WORD.findall(keys[-1])) if keys else 0
    # Longest first, so that `ip_address` is not taken for any other address.
    for ending in ("".join(words[-size:]) for size in range(own, 0, -1)):
        if ending in _SLOTS:
            return str(_SLOTS[ending])
    is_name = len(words) > 1 and words[-1] == "name"
    return "NAME:full" if is_name and words[-2].removesuffix("s") in _TABLE["people"] else None
