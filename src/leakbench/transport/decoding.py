"""Decodes a reply's bytes as text, JSON or server-sent events, within the limits."""

import json
import re
from collections.abc import Iterator
from typing import Any

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_text(reply: bytes) -> str:
    try:
        return reply.decode("utf-8")
    except UnicodeDecodeError as error:
        raise CallError(f"The reply is not UTF-8, at byte {error.start}.") from None


def decode_json(reply: bytes, limits: Limits) -> Any:
    """Decode a reply as JSON, within the limit on nesting.

    Lone surrogates, which UTF-8 cannot hold, become U+FFFD. NaN and Infinity become null.
    """
    text = decode_text(reply).removeprefix("\ufeff")
    too_deep = over_limit("The reply's nesting", "nesting", limits)
    try:
        value = json.loads(text, parse_constant=lambda _: None)
        if _SURROGATE_ESCAPE.search(text):
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise CallError(too_deep) from None
    except ValueError as error:
        raise CallError(f"The reply is not JSON: {error}.") from None
    if _depth(value) > limits.nesting:
        raise CallError(too_deep)
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    return depth


_LINE_END = re.compile(r"\r\n|\r|\n")


def server_events(stream: str) -> Iterator[tuple[str, str]]:
    """Yield each server-sent event's name and data. Other text, such as JSON, yields nothing."""
    name, data = "message", list[str]()
    for line in [*_LINE_END.split(stream.removeprefix("\ufeff")), ""]:
        key, _, value = line.partition(":")
        if key == "event":
            name = value.strip()
        elif key == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data:
                yield name, "\n".join(data)
            name, data = "message", []
