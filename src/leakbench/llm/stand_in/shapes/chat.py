"""Builds replies of OpenAI's Chat Completions API."""

from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply
from leakbench.llm.stand_in.shapes.usage import model_of, tokens


def whole(request: ReceivedRequest, reply: TextReply) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": None}
    if reply.tool:
        message["tool_calls"] = [_tool_call(reply.tool, reply.text)]
    else:
        message |= {"content": "", _text_key(reply): reply.text}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _completion(request, "chat.completion", [choice]) | {"usage": _usage(request, reply)}


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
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
        yield from (chunk({_text_key(reply): piece}) for piece in reply.pieces)
    yield chunk({}, _finish_reason(reply))
    options = request.body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        yield _completion(request, "chat.completion.chunk", []) | {"usage": _usage(request, reply)}


def _text_key(reply: TextReply) -> str:
    # OpenAI itself returns no reasoning here. The servers that copy its API use this key.
    return "reasoning_content" if reply.is_reasoning else "content"


def _completion(request: ReceivedRequest, kind: str, choices: list[Any]) -> dict[str, Any]:
    model = model_of(request)
    return {"id": "chatcmpl-a", "object": kind, "created": 0, "model": model, "choices": choices}


def _usage(request: ReceivedRequest, reply: TextReply) -> dict[str, int]:
    sent, said = tokens(request, reply)
    return {"prompt_tokens": sent, "completion_tokens": said, "total_tokens": sent + said}


def _tool_call(name: str, arguments: str) -> dict[str, Any]:
    return {"id": "call_a", "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(reply: TextReply) -> str:
    return "length" if reply.is_cut_off else "tool_calls" if reply.tool else "stop"
