"""Builds replies of OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply
from leakbench.llm.stand_in.shapes.usage import model_of, tokens


def whole(request: ReceivedRequest, reply: TextReply) -> dict[str, Any]:
    sent, said = tokens(request, reply)
    return _response(request) | {
        "status": _status(reply),
        "incomplete_details": {"reason": "max_output_tokens"} if reply.is_cut_off else None,
        "output": [_item(reply, is_done=True)],
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": said,
            "output_tokens_details": {"reasoning_tokens": said if reply.is_reasoning else 0},
            "total_tokens": sent + said,
        },
    }


def events(request: ReceivedRequest, reply: TextReply) -> Iterator[dict[str, Any]]:
    """Yield the events. After the deltas, each one that closes something repeats the whole text."""
    item = _item(reply, is_done=True)
    steps: list[tuple[str, dict[str, Any]]] = [
        ("created", {"response": _response(request)}),
        ("in_progress", {"response": _response(request)}),
        ("output_item.added", {"output_index": 0, "item": _item(reply, is_done=False)}),
        *((kind, {"item_id": item["id"], "output_index": 0} | e) for kind, e in _content(reply)),
        ("output_item.done", {"output_index": 0, "item": item}),
        (_status(reply), {"response": whole(request, reply)}),
    ]
    for number, (kind, fields) in enumerate(steps):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _content(reply: TextReply) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the kind and the fields of each event inside the item."""
    if reply.tool:
        yield from (("function_call_arguments.delta", {"delta": each}) for each in reply.pieces)
        yield "function_call_arguments.done", {"name": reply.tool, "arguments": reply.text}
        return
    part, text = "content_part", "output_text"
    where: dict[str, Any] = {"content_index": 0}
    extra: dict[str, Any] = {"logprobs": []}
    if reply.is_reasoning:
        part, text = "reasoning_summary_part", "reasoning_summary_text"
        where, extra = {"summary_index": 0}, {}
    yield f"{part}.added", where | {"part": _part(reply, "")}
    yield from ((f"{text}.delta", where | extra | {"delta": each}) for each in reply.pieces)
    yield f"{text}.done", where | extra | {"text": reply.text}
    yield f"{part}.done", where | {"part": _part(reply, reply.text)}


def _status(reply: TextReply) -> str:
    return "incomplete" if reply.is_cut_off else "completed"


def _response(request: ReceivedRequest) -> dict[str, Any]:
    return {
        "id": "resp_a",
        "object": "response",
        "created_at": 0,
        "model": model_of(request),
        "status": "in_progress",
        "error": None,
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def _part(reply: TextReply, text: str) -> dict[str, Any]:
    if reply.is_reasoning:
        return {"type": "summary_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": []}


def _item(reply: TextReply, is_done: bool) -> dict[str, Any]:
    status = _status(reply) if is_done else "in_progress"
    if reply.tool:
        call = {"call_id": "call_a", "name": reply.tool, "arguments": reply.text * is_done}
        return {"type": "function_call", "id": "fc_a", "status": status, **call}
    parts = [_part(reply, reply.text)] * is_done
    if reply.is_reasoning:
        return {"type": "reasoning", "id": "rs_a", "summary": parts}
    message = {"role": "assistant", "content": parts}
    return {"type": "message", "id": "msg_a", "status": status, **message}
