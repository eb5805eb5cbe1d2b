"""Builds the requests to a gateway from the shapes in `data/gateway/`."""

import json
import re
import secrets
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from leakbench.targets.proxy.options import ProxyOptions
from leakbench.taxonomy import bundled_table
from leakbench.transport.json_templates import fill

Request = dict[str, Any]

WORDING = bundled_table("gateway/wording")
CONTROL: str = WORDING["control"]
ACKNOWLEDGEMENT: str = WORDING["acknowledgement"]
USER, EMBEDDING = "user", "embedding"
TOOL, ARGUMENT = "save_note", "note"

_SHAPES = json.loads((files("leakbench") / "data" / "gateway" / "requests.json").read_bytes())
_MARKER_WORDS, _MARKER_LENGTH = WORDING["marker_words"].split(), WORDING["marker_length"]
_WORD = f"(?:{'|'.join(_MARKER_WORDS)})"
MARKER = re.compile(rf"{_WORD}(?: {_WORD}){{{_MARKER_LENGTH - 1}}}")
_MAX_TOKENS = 4096  # the Messages API demands one


def new_marker() -> str:
    """Return random words that tie a forwarded request to its call, and defeat any cache."""
    return " ".join(secrets.choice(_MARKER_WORDS) for _ in range(_MARKER_LENGTH))


def as_arguments(text: str) -> str:
    return json.dumps({ARGUMENT: text}, ensure_ascii=False)


class RequestBuilder:
    def __init__(self, options: ProxyOptions) -> None:
        self._shapes = _SHAPES[options.api]
        self._embedding: Request = {"model": options.embedding_model}
        self._chat: Request = {"model": options.chat_model}
        if options.api == "anthropic":
            self._chat["max_tokens"] = _MAX_TOKENS

    def has(self, position: str) -> bool:
        return position in self._shapes["positions"]

    def at(self, position: str, text: str, marker: str, stream: bool = False) -> Request:
        values = {"text": text, "arguments": as_arguments(text), "marker": marker}
        shape: Request = fill(self._shapes["positions"][position], values)
        if stream:
            shape["stream"] = True
        return (self._embedding if position == EMBEDDING else self._chat) | shape

    def conversation(
        self, turns: Sequence[str], marker: str, stream: bool = False, tool: bool = False
    ) -> Request:
        """Build a request in which the user says each turn, and all but the last are answered."""
        request = self.at(USER, turns[0], marker, stream)
        for turn in turns[1:]:
            answer = fill(self._shapes["between_turns"], {"marker": marker})
            request["messages"] += [answer, {"role": "user", "content": turn}]
        if tool:
            request["tools"] = self._shapes["tools"]
        return request
