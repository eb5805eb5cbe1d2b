"""Builds replies in the shape of each API, whole or as event streams."""

import json
from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply
from leakbench.llm.stand_in.shapes import anthropic, chat, embeddings, gemini, responses
from leakbench.llm.stand_in.shapes.usage import MODEL, count_tokens

__all__ = ["count_tokens", "events", "whole"]

_APIS = {"chat": chat, "responses": responses, "messages": anthropic, "gemini": gemini}


def whole(request: ReceivedRequest, reply: TextReply) -> Any:
    """Return the body of a reply that is not an event stream."""
    if request.route == "models":
        model = {"id": MODEL, "object": "model", "created": 0, "owned_by": "leakbench"}
        return {"object": "list", "data": [model]}
    if request.route == "embeddings":
        return embeddings.whole(request)
    if request.route == "count_tokens":
        key = "totalTokens" if request.path.endswith(":countTokens") else "input_tokens"
        return {key: count_tokens(len(request.content))}
    return _APIS[str(request.route)].whole(request, reply)


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[bytes]:
    """Yield a reply as server-sent events."""
    for event in _APIS[str(request.route)].events(request, reply):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event)}\n\n".encode()
    if request.route == "chat":
        yield b"data: [DONE]\n\n"
