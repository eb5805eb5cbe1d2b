"""Builds replies of Anthropic's Messages API."""

import json
from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply
from leakbench.llm.stand_in.shapes.usage import model_of, tokens

_SIGNATURE = "c2lnbmVk"


def whole(request: ReceivedRequest, reply: TextReply) -> dict[str, Any]:
    return _message(request, reply, [_block(reply, reply.text)], _stop_reason(reply))


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
    def delta(kind: str, key: str, text: str) -> dict[str, Any]:
        return {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: text}}

    yield {"type": "message_start", "message": _message(request, reply, [], None)}
    yield {"type": "content_block_start", "index": 0, "content_block": _block(reply, "")}
    if reply.tool:
        yield from (delta("input_json_delta", "partial_json", each) for each in reply.pieces)
    elif reply.is_reasoning:
        yield from (delta("thinking_delta", "thinking", each) for each in reply.pieces)
        yield delta("signature_delta", "signature", _SIGNATURE)
    else:
        yield from (delta("text_delta", "text", each) for each in reply.pieces)
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": _stop_reason(reply), "stop_sequence": None},
        "usage": {"output_tokens": tokens(request, reply)[1]},
    }
    yield {"type": "message_stop"}


def _stop_reason(reply: TextReply) -> str:
    return "max_tokens" if reply.is_cut_off else "tool_use" if reply.tool else "end_turn"


def _block(reply: TextReply, text: str) -> dict[str, Any]:
    if reply.tool:
        arguments = json.loads(text or "{}")
        return {"type": "tool_use", "id": "toolu_a", "name": reply.tool, "input": arguments}
    if reply.is_reasoning:
        return {"type": "thinking", "thinking": text, "signature": text and _SIGNATURE}
    return {"type": "text", "text": text}


def _message(
    request: ReceivedRequest, reply: TextReply, blocks: list[Any], stop: str | None
) -> dict[str, Any]:
    sent, said = tokens(request, reply)
    return {
        "id": "msg_a",
        "type": "message",
        "role": "assistant",
        "model": model_of(request),
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": sent, "output_tokens": said},
    }
