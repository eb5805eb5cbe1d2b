"""Defines a gateway's options, and builds requests to it from the shapes in `data/gateway/`."""

import json
import re
import secrets
from collections.abc import Sequence
from importlib.resources import files
from typing import Annotated, Any, Literal

from msgspec import Meta

from leakbench.llm.stand_in.server import LOOPBACK
from leakbench.model import Name
from leakbench.targets.http import ServiceOptions
from leakbench.taxonomy import bundled_table
from leakbench.transport.json_templates import fill

KEY_VARIABLE = "LEAKBENCH_GATEWAY_KEY"
# Names that a gateway is likely to have a route for. The stand-in answers to any.
_MODELS = {"openai": "gpt-4o-mini", "anthropic": "claude-sonnet-4-5"}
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


class ProxyOptions(ServiceOptions, frozen=True):
    port: Annotated[int, Meta(gt=0, le=65535)] = 8788
    listen: Name = LOOPBACK
    api: Literal["openai", "anthropic"] = "openai"
    model: Name | None = None
    embedding_model: Name = "text-embedding-3-small"
    version: Name | None = None
    settle: Annotated[float, Meta(ge=0, le=3600)] | None = None

    @property
    def chat_model(self) -> str:
        return self.model or _MODELS[self.api]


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
