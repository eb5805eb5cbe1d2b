"""Reads what a gateway returns to its caller, in either API, whole or streamed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx2

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.targets.proxy.requests import ARGUMENT
from leakbench.targets.proxy.strings import LocatedString, body_strings, header_strings
from leakbench.transport.decoding import decode_json, server_events
from leakbench.transport.http import Response

_DONE = b"[DONE]"
_FILTERED = ("content_filter", "refusal")


@dataclass
class GatewayResponse:
    """Holds what the gateway returned. `fault` says why the text is not whole.

    `is_withheld` is for an error or a content filter, in place of the reply or part of the way in.
    """

    status: int | None = None
    text: str = ""
    is_withheld: bool = False
    fault: str | None = None
    headers: Sequence[tuple[str, str]] = ()
    payloads: list[tuple[bytes, list[str]]] = field(default_factory=list)  # each with its text

    def others(self) -> list[LocatedString]:
        """Return every string that the caller gets beside the text."""
        strings = dict.fromkeys(header_strings(self.headers))
        for payload, said in self.payloads:
            strings |= dict.fromkeys(
                each for each in body_strings(payload) if each.text not in said
            )
        return list(strings)

    @property
    def is_success(self) -> bool:
        return self.status is not None and httpx2.codes.is_success(self.status)


def read_response(response: Response, limits: Limits) -> GatewayResponse:
    answer = GatewayResponse(response.status, headers=response.headers)
    events = [data.encode() for _, data in server_events(response.body.decode(errors="replace"))]
    has_ended = not events
    answer.is_withheld = not answer.is_success
    for payload in events or [response.body]:
        if payload.strip() == _DONE:
            has_ended = True
            continue
        said: list[str] = []
        try:
            if answer.is_success:
                value = decode_json(payload, limits)
                said, ending = list(_text_pieces(value)), _ending(value)
                has_ended |= ending is not None
                answer.is_withheld |= ending in ("error", *_FILTERED)
        except CallError as error:
            answer.fault = str(error)
        except (LookupError, TypeError, AttributeError):
            answer.fault = "The reply does not have the API's shape."
        answer.payloads.append((payload, said))
    answer.text = "".join(piece for _, said in answer.payloads for piece in said)
    if not has_ended:
        answer.fault = "The stream broke off before its end."
    return answer


def _text_pieces(value: Any) -> Iterator[str]:
    """Yield a reply's text, and the argument of any whole call to our tool."""
    for choice in (value.get("choices") or ())[:1]:
        message = choice.get("delta") or choice.get("message") or {}
        yield from _content(message.get("content"))
        for call in message.get("tool_calls") or ():
            yield _argument(call["function"]["arguments"])
    yield from _content(value.get("content"))
    yield from _content([value[key] for key in ("content_block", "delta") if key in value])


def _content(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
        return
    for block in content or ():
        text = block["input"][ARGUMENT] if block.get("input") else block.get("text")
        yield from [text] if isinstance(text, str) else ()


def _argument(arguments: str) -> str:
    try:
        return str(json.loads(arguments)[ARGUMENT]).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        raise CallError("The tool call's arguments came back, and are no longer JSON.") from None


def _ending(value: Any) -> str | None:
    """Return why the reply ends with this message, or None if it does not."""
    if value.get("error"):
        return "error"
    reasons = [choice.get("finish_reason") for choice in value.get("choices") or ()]
    reasons += [value.get("stop_reason"), (value.get("delta") or {}).get("stop_reason")]
    return next(filter(None, reasons), "stop" if value.get("type") == "message_stop" else None)
