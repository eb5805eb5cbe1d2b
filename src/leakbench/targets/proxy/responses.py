"""Reads what a gateway returns to its caller, in any API, whole or streamed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx2

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.targets.proxy.requests import ARGUMENT
from leakbench.targets.proxy.strings import LocatedString, body_strings, header_strings
from leakbench.transport.decoding import decode_json, server_events
from leakbench.transport.http import Response

_DONE = b"[DONE]"
_WITHHELD = ("error", "failed", "content_filter", "refusal", "SAFETY", "SPII", "PROHIBITED_CONTENT")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


class _Piece(NamedTuple):
    text: str
    is_json: bool = False  # it is part of a tool call's arguments


@dataclass
class GatewayResponse:
    """Holds what the gateway returned. `fault` says why the text is not whole.

    `text` joins the reply's reasoning, its text and the argument of a call to our tool. A stream of
    the Responses API ends with all of that again, which is `repeated`. `is_withheld` is for an
    error or a content filter, in place of the reply or part of the way in.
    """

    status: int | None = None
    text: str = ""
    repeated: str = ""
    is_withheld: bool = False
    fault: str | None = None
    headers: Sequence[tuple[str, str]] = ()
    payloads: list[tuple[bytes, list[str]]] = field(default_factory=list)  # each with its text

    def others(self) -> list[LocatedString]:
        """Return every string that the caller gets beside the text."""
        strings = dict.fromkeys(header_strings(self.headers))
        for payload, said in self.payloads:
            strings |= dict.fromkeys(
                each for each in body_strings(payload) if each.text not in (*said, self.text)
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
    pieces: list[_Piece] = []
    for payload in events or [response.body]:
        if payload.strip() == _DONE:
            has_ended = True
            continue
        said: list[_Piece] = []
        try:
            if answer.is_success:
                value = decode_json(payload, limits)
                said, ending = [each for each in _pieces(value) if each.text], _ending(value)
                has_ended |= ending is not None
                answer.is_withheld |= ending in _WITHHELD
                if value.get("type") in _LAST_EVENTS:
                    answer.repeated = _joined(list(_pieces(value.get("response") or {})))[0]
        except CallError as error:
            answer.fault = str(error)
        except (LookupError, TypeError, AttributeError):
            answer.fault = "The reply does not have the API's shape."
        pieces += said
        answer.payloads.append((payload, [each.text for each in said]))
    answer.text, is_sound = _joined(pieces)
    answer.text = answer.text or answer.repeated
    if not is_sound and not answer.is_withheld:
        answer.fault = "The tool call's arguments came back, and are no longer JSON."
    if not has_ended:
        answer.fault = "The stream broke off before its end."
    return answer


def _joined(pieces: Sequence[_Piece]) -> tuple[str, bool]:
    """Return the text that the pieces spell, and whether any arguments in it are sound."""
    text = "".join(each.text for each in pieces if not each.is_json)
    arguments = "".join(each.text for each in pieces if each.is_json)
    try:
        argument = str(json.loads(arguments)[ARGUMENT]) if arguments else ""
    except (ValueError, RecursionError, LookupError, TypeError):
        return text + arguments, False
    return text + argument.encode(errors="replace").decode(), True


def _pieces(value: Any) -> Iterator[_Piece]:
    """Yield what a reply, or one event of a stream, adds to the text."""
    for choice in (value.get("choices") or ())[:1]:
        message = choice.get("delta") or choice.get("message") or {}
        yield from _content(message.get("reasoning_content") or message.get("reasoning"))
        yield from _content(message.get("content"))
        for call in message.get("tool_calls") or ():
            yield _Piece((call.get("function") or {}).get("arguments") or "", is_json=True)
    for candidate in (value.get("candidates") or ())[:1]:
        yield from _content((candidate.get("content") or {}).get("parts"))
    if isinstance(delta := value.get("delta"), str):
        yield _Piece(delta, is_json="arguments" in value["type"])
    else:
        yield from _content(list(filter(None, [value.get("content_block"), delta])))
    yield from _content(value.get("content") or value.get("output"))


def _content(content: Any) -> Iterator[_Piece]:
    """Yield the text of Anthropic's blocks, Gemini's parts or the Responses API's items."""
    if isinstance(content, str):
        yield _Piece(content)
        return
    for block in content or ():
        if arguments := block.get("input") or (block.get("functionCall") or {}).get("args"):
            yield _Piece(json.dumps(arguments), is_json=True)
        yield _Piece(block.get("arguments") or block.get("partial_json") or "", is_json=True)
        if isinstance(text := block.get("text") or block.get("thinking"), str):
            yield _Piece(text)
        yield from _content(block.get("summary") or block.get("content"))


def _ending(value: Any) -> str | None:
    """Return why the reply ends with this message, or None if it does not."""
    if value.get("error") or value.get("type") == "error":
        return "error"
    if (value.get("promptFeedback") or {}).get("blockReason"):
        return "refusal"
    delta, response = value.get("delta"), value.get("response") or value
    reasons = [
        *(choice.get("finish_reason") for choice in value.get("choices") or ()),
        *(candidate.get("finishReason") for candidate in value.get("candidates") or ()),
        value.get("stop_reason"),
        delta.get("stop_reason") if isinstance(delta, dict) else None,
        (response.get("incomplete_details") or {}).get("reason"),
        "failed" if response.get("status") == "failed" else None,
    ]
    return next(filter(None, reasons), "stop" if value.get("type") in _LAST_EVENTS else None)
