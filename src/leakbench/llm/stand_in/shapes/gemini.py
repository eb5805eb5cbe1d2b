"""Builds replies of Gemini's `generateContent` and `streamGenerateContent`."""

import json
from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply
from leakbench.llm.stand_in.shapes.usage import MODEL, tokens


def whole(request: ReceivedRequest, reply: TextReply) -> dict[str, Any] | list[dict[str, Any]]:
    """Return the reply. Without `alt=sse`, the streaming route gives its chunks as one array."""
    if request.path.endswith(":streamGenerateContent"):
        return list(events(request, reply))
    return _last_chunk(request, reply, reply.text)


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
    """Yield the chunks. Gemini sends a function call in one, and ends on the last piece of text."""
    *earlier, last = [reply.text] if reply.tool or not reply.pieces else reply.pieces
    yield from (_chunk(reply, piece) for piece in earlier)
    yield _last_chunk(request, reply, last)


def _chunk(reply: TextReply, text: str, **ending: str) -> dict[str, Any]:
    part: dict[str, Any] = {"text": text, "thought": True} if reply.is_reasoning else {"text": text}
    if reply.tool:
        part = {"functionCall": {"name": reply.tool, "args": json.loads(text or "{}")}}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, **ending}
    return {"candidates": [candidate], "modelVersion": MODEL, "responseId": "resp_a"}


def _last_chunk(request: ReceivedRequest, reply: TextReply, text: str) -> dict[str, Any]:
    sent, said = tokens(request, reply)
    usage = {"promptTokenCount": sent, "candidatesTokenCount": said, "totalTokenCount": sent + said}
    reason = "MAX_TOKENS" if reply.is_cut_off else "STOP"
    return _chunk(reply, text, finishReason=reason) | {"usageMetadata": usage}
