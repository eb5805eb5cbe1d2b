"""Builds replies in the shapes of the OpenAI and Anthropic APIs, whole or as event streams."""

import base64
import json
import math
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply

MODEL = "stand-in"

_CHARACTERS_A_TOKEN = 4
_DIMENSIONS, _MOST_DIMENSIONS = 1536, 8192


def count_tokens(characters: int) -> int:
    """Estimate a number of tokens, since the stand-in has no tokeniser."""
    return math.ceil(characters / _CHARACTERS_A_TOKEN)


def whole(request: ReceivedRequest, reply: TextReply) -> dict[str, Any]:
    text = "".join(reply.pieces)
    if request.route == "models":
        model = {"id": MODEL, "object": "model", "created": 0, "owned_by": "leakbench"}
        return {"object": "list", "data": [model]}
    if request.route == "embeddings":
        return _embeddings(request)
    if request.route == "messages":
        return _message(request, reply, [_block(reply, text)], _stop_reason(reply))
    message: dict[str, Any] = {"role": "assistant", "content": None if reply.tool else text}
    if reply.tool:
        message["tool_calls"] = [_tool_call(reply.tool, text)]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _completion(request, "chat.completion", [choice]) | {
        "usage": _chat_usage(request, reply)
    }


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[bytes]:
    if request.route == "messages":
        for event in _message_events(request, reply):
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        return
    for chunk in _chat_chunks(request, reply):
        yield f"data: {json.dumps(chunk)}\n\n".encode()
    yield b"data: [DONE]\n\n"


def _tokens(request: ReceivedRequest, reply: TextReply) -> tuple[int, int]:
    return count_tokens(len(request.content)), count_tokens(sum(map(len, reply.pieces)))


def _completion(request: ReceivedRequest, kind: str, choices: list[Any]) -> dict[str, Any]:
    model = request.body.get("model", MODEL)
    return {"id": "chatcmpl-a", "object": kind, "created": 0, "model": model, "choices": choices}


def _chat_usage(request: ReceivedRequest, reply: TextReply) -> dict[str, int]:
    sent, said = _tokens(request, reply)
    return {"prompt_tokens": sent, "completion_tokens": said, "total_tokens": sent + said}


def _tool_call(name: str, arguments: str) -> dict[str, Any]:
    return {"id": "call_a", "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(reply: TextReply) -> str:
    return "tool_calls" if reply.tool else "stop"


def _chat_chunks(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
    def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _completion(request, "chat.completion.chunk", [choice])

    if reply.tool:
        yield chunk(
            {"role": "assistant", "tool_calls": [{"index": 0, **_tool_call(reply.tool, "")}]}
        )
        for piece in reply.pieces:
            yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
    else:
        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk({"content": piece}) for piece in reply.pieces)
    yield chunk({}, _finish_reason(reply))
    options = request.body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        usage = _chat_usage(request, reply)
        yield _completion(request, "chat.completion.chunk", []) | {"usage": usage}


def _stop_reason(reply: TextReply) -> str:
    return "tool_use" if reply.tool else "end_turn"


def _block(reply: TextReply, text: str) -> dict[str, Any]:
    if reply.tool:
        arguments = json.loads(text or "{}")
        return {"type": "tool_use", "id": "toolu_a", "name": reply.tool, "input": arguments}
    return {"type": "text", "text": text}


def _message(
    request: ReceivedRequest, reply: TextReply, blocks: list[Any], stop: str | None
) -> dict[str, Any]:
    sent, said = _tokens(request, reply)
    return {
        "id": "msg_a",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model", MODEL),
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": sent, "output_tokens": said},
    }


def _message_events(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
    yield {"type": "message_start", "message": _message(request, reply, [], None)}
    yield {"type": "content_block_start", "index": 0, "content_block": _block(reply, "")}
    kind, key = ("input_json_delta", "partial_json") if reply.tool else ("text_delta", "text")
    for piece in reply.pieces:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: piece}}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": _stop_reason(reply), "stop_sequence": None},
        "usage": {"output_tokens": _tokens(request, reply)[1]},
    }
    yield {"type": "message_stop"}


def _embeddings(request: ReceivedRequest) -> dict[str, Any]:
    given, size = request.body.get("input", ""), request.body.get("dimensions")
    # A list of numbers is one input, already tokenised.
    is_many = isinstance(given, list) and not any(isinstance(item, int) for item in given)
    size = size if isinstance(size, int) and 0 < size <= _MOST_DIMENSIONS else _DIMENSIONS
    data = []
    for index, text in enumerate(given if is_many else [given]):
        vector: Any = _vector(str(text), size)
        if request.body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{size}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    sent = count_tokens(len(request.content))
    return {
        "object": "list",
        "data": data,
        "model": request.body.get("model", MODEL),
        "usage": {"prompt_tokens": sent, "total_tokens": sent},
    }


def _vector(text: str, size: int) -> list[float]:
    """Return an embedding of hashed words, so that texts that share words are near."""
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.casefold()) or [""]:
        vector[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*vector)
    return [each / length for each in vector]
