"""Expands the files in `data/gateway/` into one request for each position of an API.

A file has `wrappers`, which are requests with "@block" in them, and for each wrapper the
`positions` whose blocks go there. Inside either:

- "<>" is a slot for the text, and "<name>" is a slot whose position ends in `.name`. A request has
  the text in one slot, and harmless words in the others.
- A key that starts with "?" is sent only when the text is in it.
- "@name" is an entry of `fragments.json`. The key "..." and the item "...@name" unpack one.
- {"$json": x}, {"$base64": x} and {"$data_url": x} are x in that encoding.
- "{marker}" is the words that tie the request to its call.
"""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from leakbench.taxonomy import bundled_table

WORDING = bundled_table("gateway/wording")

_SLOT = re.compile(r"<(\w*)>")
_ENCODINGS: dict[str, Callable[[Any], str]] = {
    "$json": lambda value: json.dumps(value, ensure_ascii=False),
    "$base64": lambda text: b64encode(text.encode(errors="replace")).decode(),
    "$data_url": lambda text: "data:text/plain;base64," + _ENCODINGS["$base64"](text),
}


class Position(NamedTuple):
    """A template, and the slot of it that takes the text."""

    template: Any
    slot: str = ""

    def fill(self, text: str, marker: str) -> Any:
        def in_slot(found: re.Match[str]) -> str:
            return text if found[1] == self.slot else str(WORDING["filler"])

        def fill(value: Any) -> Any:
            if isinstance(value, str):
                return _SLOT.sub(in_slot, value.replace("{marker}", WORDING["marked"] + marker))
            if isinstance(value, list):
                return list(map(fill, value))
            if not isinstance(value, dict):
                return value
            for name in value.keys() & _ENCODINGS.keys():
                return _ENCODINGS[name](fill(value[name]))
            return {
                fill(key.removeprefix("?")): fill(item)
                for key, item in value.items()
                if not key.startswith("?") or self.slot in _slots([key, item])
            }

        return fill(self.template)


@cache
def positions_of(api: str) -> Mapping[str, Position]:
    """Return an API's positions by name."""
    data, found = _read(api), {}
    fragments = _read("fragments") | {"tools": data["conversation"]["tools"]}
    for wrapper, blocks in data["positions"].items():
        for name, block in blocks.items():
            template = _resolve(data["wrappers"][wrapper], fragments | {"block": block})
            for slot in _slots(template):
                found[f"{name}.{slot}" if slot else name] = Position(template, slot)
    return found


@cache
def conversation_of(api: str) -> Mapping[str, Any]:
    """Return the `key` of an API's turns, a `user` turn, a `model` turn and the `tools`."""
    return dict(_resolve(_read(api)["conversation"], _read("fragments")))


def _read(name: str) -> dict[str, Any]:
    return dict(json.loads((files("leakbench") / "data" / "gateway" / f"{name}.json").read_bytes()))


def _slots(template: Any) -> list[str]:
    return list(dict.fromkeys(_SLOT.findall(json.dumps(template))))


def _resolve(value: Any, fragments: Mapping[str, Any]) -> Any:
    """Replace each "@name" with its fragment."""
    if isinstance(value, str) and value.startswith("@"):
        return _resolve(fragments[value[1:]], fragments)
    if isinstance(value, list):
        items: list[Any] = []
        for item in value:
            is_unpacked = isinstance(item, str) and item.startswith("...@")
            items += _resolve(item[3:], fragments) if is_unpacked else [_resolve(item, fragments)]
        return items
    if isinstance(value, dict):
        resolved = {key: _resolve(item, fragments) for key, item in value.items()}
        unpacked = resolved.pop("...", {})
        return resolved | unpacked
    return value
