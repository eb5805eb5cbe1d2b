"""Checks that a target's reply has the shape of an output."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import BadReplyError, CallError
from leakbench.model import Found, Output, Span
from leakbench.targets.standalone.shapes import ShapeError, output_fields
from leakbench.transport.decoding import decode_json
from leakbench.transport.json_templates import follow

OUTPUT_SHAPES = '{"text": "..."} or {"spans": [{"start": 0, "end": 4, "type": "NAME"}]}'
_FUNCTION_FIX = (
    "Return the redacted text as a str, a list of spans such as (start, end, type), or a dict: "
    f"{OUTPUT_SHAPES}. With the option parsed=true, it takes and returns the object of a JSON case."
)


class _ReplySpan(Struct):
    """Holds a span with any offsets, unlike `Span`, since a wrong offset is not a wrong shape."""

    start: int
    end: int
    type: str | None = None
    score: float | None = None


class _Reply(Struct):
    id: str | None = None
    text: str | None = None
    spans: list[_ReplySpan] | None = None
    error: Any = None
    found: list[Found] | None = None
    usage: dict[str, Any] | None = None


def bad_reply(shape: str, fix: str) -> BadReplyError:
    return BadReplyError(f"The target's reply is not an output: {shape}. {fix}")


def read_output(value: Any, id: str | None, fix: str, envelope: Any = None) -> Output:
    """Read a reply as an output. `envelope` is the JSON that it was picked from, if any.

    `id` is the one that the reply must have, if it has any. `fix` ends a refusal's message.
    """
    try:
        reply = msgspec.convert(value, _Reply)
    except msgspec.ValidationError as error:  # its message names types and fields, never values
        raise bad_reply(str(error), fix) from None
    if id is not None and reply.id and reply.id != id:
        raise CallError("The reply has the id of another case.")
    is_empty = reply.text is None and reply.spans is None
    is_blank = reply.text is not None and not reply.text.strip()
    if is_blank and reply.error is None and isinstance(envelope, dict):
        reply.error = envelope.get("error")
    if reply.error or (is_empty and reply.error is not None) or (is_blank and reply.error == ""):
        return Output(error=str(reply.error or "The target reported an error."))
    if is_empty:
        raise bad_reply("it has no `text`, `spans` or `error`", fix)
    spans = None
    if reply.spans is not None:
        spans = [Span(span.start, span.end, span.type or "", span.score) for span in reply.spans]
    return Output(text=reply.text, spans=spans, found=reply.found, usage=reply.usage)


def read_output_at(
    path: str,
    value: Any,
    id: str | None,
    fix: str,
    to_fields: Callable[[Any], dict[str, Any]] = output_fields,
) -> Output:
    """Read the part of a reply at `path` as an output, in any shape that a function may return."""
    try:
        return read_output(to_fields(follow(value, path)), id, fix, value)
    except LookupError as step:
        if isinstance(value, dict) and value.get("error"):
            return Output(error=str(value["error"]))
        raise bad_reply(f"the path {path} finds nothing at {step}", fix) from None
    except ShapeError as error:
        raise bad_reply(str(error), fix) from None


def read_function_reply(reply: bytes, id: str, limits: Limits) -> Output:
    """Read what `standalone.calling.FunctionCaller` made of a Python function's result."""
    value = decode_json(reply, limits)
    if "wrong_shape" in value:
        raise bad_reply(value["wrong_shape"], _FUNCTION_FIX)
    return read_output(value, id, _FUNCTION_FIX)


def read_batch_reply(reply: bytes, count: int, limits: Limits) -> list[Output]:
    outputs = decode_json(reply, limits).get("outputs", ())
    if len(outputs) != count:
        raise CallError("The batch failed.")
    return [read_output(each, None, _FUNCTION_FIX) for each in outputs]
