"""Defines the request that a script is given, and the replies that it may return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote

Route = Literal["chat", "responses", "messages", "gemini", "count_tokens", "embeddings", "models"]
CHAT_ROUTES = ("chat", "responses", "messages", "gemini")  # those on which a model writes a reply

# Only the end of a path counts, since clients differ in what they put before it.
_ROUTES: dict[str, Route] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
    "/messages/count_tokens": "count_tokens",
    "/responses/input_tokens": "count_tokens",
    ":countTokens": "count_tokens",
    ":embedContent": "embeddings",
    ":batchEmbedContents": "embeddings",
    "/embeddings": "embeddings",
    "/models": "models",
}


@dataclass(frozen=True)
class ReceivedRequest:
    """Holds a request on any route. `fault` says why its content is incomplete or not JSON."""

    method: str
    url: str  # the path and query, as sent
    headers: Sequence[tuple[str, str]]
    content: bytes = b""  # without its transfer and content encodings
    body: Mapping[str, Any] = field(default_factory=dict)
    fault: str | None = None

    @property
    def has_tokens(self) -> bool:
        """Return whether it asks to embed token numbers in place of text."""
        given = self.body.get("input")
        return isinstance(given, list) and any(isinstance(item, int | list) for item in given)

    @property
    def path(self) -> str:
        return unquote(self.url.partition("?")[0]).rstrip("/")

    @property
    def route(self) -> Route | None:
        path = self.path
        return next((route for end, route in _ROUTES.items() if path.endswith(end)), None)

    @property
    def wants_events(self) -> bool:
        """Return whether it asks for its reply as server-sent events."""
        if self.route == "gemini":
            return self.path.endswith(":streamGenerateContent") and "alt=sse" in self.url
        return self.route in CHAT_ROUTES and bool(self.body.get("stream"))


@dataclass(frozen=True)
class TextReply:
    """Describes a success in the shape of the request's route, which on `embeddings` is vectors.

    A stream has a chunk for each piece, so a plain string goes one character a chunk. With `tool`,
    the pieces spell that call's JSON arguments, and with `is_reasoning` the model's reasoning.
    `pause` is the seconds between a stream's events. `is_cut_off` ends it at the token limit.
    """

    pieces: Sequence[str] = ()
    tool: str | None = None
    pause: float = 0
    is_reasoning: bool = False
    is_cut_off: bool = False

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class RawReply:
    """Describes any HTTP response. Content that is not bytes is sent as JSON."""

    status: int
    content: Any
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class NoReply:
    """Tells the server to close the connection without a response, after `wait` seconds."""

    wait: float = 0


Reply = TextReply | RawReply | NoReply
Script = Callable[[ReceivedRequest], Reply]


def refusal(status: int, message: str) -> RawReply:
    """Return an error response that every API's client can read."""
    error = {"type": "api_error", "message": message}
    return RawReply(status, {"type": "error", "error": error})
