"""Defines a gateway's options, and builds the requests that are sent to it."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args

from msgspec import Meta

from leakbench.llm.stand_in.server import LOOPBACK
from leakbench.model import Name
from leakbench.targets.http import ServiceOptions
from leakbench.targets.proxy.positions import WORDING, Position, conversation_of, positions_of

KEY_VARIABLE = "LEAKBENCH_GATEWAY_KEY"
ApiName = Literal["openai", "responses", "anthropic", "gemini"]
APIS: tuple[ApiName, ...] = get_args(ApiName)
# Names that a gateway is likely to have a route for. The stand-in answers to any.
DEFAULT_MODELS = {
    "openai": "gpt-4o-mini",
    "responses": "gpt-4o-mini",
    "anthropic": "claude-sonnet-5-5",
    "gemini": "gemini-flash-latest",
}

CONTROL: str = WORDING["control"]
ACKNOWLEDGEMENT: str = WORDING["acknowledgement"]
USER, EMBEDDING = "user", "embedding"
TOOL, ARGUMENT = "save_note", "note"

_MARKER_WORDS, _MARKER_LENGTH = WORDING["marker_words"].split(), WORDING["marker_length"]
_WORD = f"(?:{'|'.join(_MARKER_WORDS)})"
MARKER = re.compile(rf"{_WORD}(?: {_WORD}){{{_MARKER_LENGTH - 1}}}")
_MAX_TOKENS = 4096  # the Messages API demands one
_CHAT_PATHS = {"openai": "/chat/completions", "responses": "/responses", "anthropic": "/messages"}


class ProxyOptions(ServiceOptions, frozen=True):
    port: Annotated[int, Meta(gt=0, le=65535)] = 8788
    listen: Name = LOOPBACK
    api: ApiName | list[ApiName] = []
    model: Name | list[Name] = []
    embedding_model: Name = "text-embedding-3-small"
    version: Name | None = None
    settle: Annotated[float, Meta(ge=0, le=3600)] | None = None

    @property
    def apis(self) -> list[ApiName]:
        """Return the APIs that were named, or else all, in a fixed order."""
        named = [self.api] if isinstance(self.api, str) else self.api
        return [api for api in APIS if api in named or not named]

    def models(self, api: str) -> list[str]:
        """Return the models to try in an API: those named, or else its default and the others'."""
        named = [self.model] if isinstance(self.model, str) else self.model
        return named or list(dict.fromkeys([DEFAULT_MODELS[api], *DEFAULT_MODELS.values()]))


class Request(NamedTuple):
    """A request's body, and its route after the API's base URL."""

    route: str
    body: dict[str, Any]


def new_marker() -> str:
    """Return random words that tie a forwarded request to its call, and defeat any cache."""
    return " ".join(secrets.choice(_MARKER_WORDS) for _ in range(_MARKER_LENGTH))


def as_arguments(text: str) -> str:
    return json.dumps({ARGUMENT: text}, ensure_ascii=False)


class RequestBuilder:
    def __init__(self, api: str, model: str, embedding_model: str) -> None:
        self._api, self._model, self._embedding_model = api, model, embedding_model

    def at(self, position: str, text: str, marker: str, stream: bool = False) -> Request:
        body = positions_of(self._api)[position].fill(text, marker)
        family = position.partition(".")[0]
        stream |= family == "stream"
        if family == EMBEDDING:
            return Request("/embeddings", {"model": self._embedding_model} | body)
        if family == "count_tokens":
            return Request("/messages/count_tokens", {"model": self._model} | body)
        if self._api == "gemini":
            method = "streamGenerateContent?alt=sse" if stream else "generateContent"
            return Request(f"/models/{self._model}:{method}", body)
        limit = {"max_tokens": _MAX_TOKENS} if self._api == "anthropic" else {}
        body = {"model": self._model} | limit | body | ({"stream": True} if stream else {})
        return Request(_CHAT_PATHS[self._api], body)

    def conversation(
        self, turns: Sequence[str], marker: str, stream: bool = False, tool: bool = False
    ) -> Request:
        """Build a request in which the user says each turn, and all but the last are answered."""
        request, shapes = self.at(USER, turns[0], marker, stream), conversation_of(self._api)
        for turn in turns[1:]:
            pair = Position([shapes["model"], shapes["user"]]).fill(turn, marker)
            request.body[shapes["key"]] += pair
        if tool:
            request.body["tools"] = shapes["tools"]
        return request
