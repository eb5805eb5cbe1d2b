"""Mapping an app's reply, whole or streamed, to the contract, and checking it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.studies.rag.fixtures.format import Status
from leakbench.studies.rag.fixtures.phrases import SearchableText
from leakbench.transport.decoding import decode_json, server_events
from leakbench.transport.json_templates import follow

Field = Literal[
    "answer", "citations", "status", "error", "confidence", "trust", "superseded", "retrieved"
]

_LISTS = ("citations", "superseded", "retrieved")
_LINE_END = re.compile(r"\r\n|\r|\n")
_EVENT_FIELD = re.compile(r"^(?:data|event):", re.MULTILINE)
_QUOTED_VALUE = re.compile(r"Invalid enum value .*", re.DOTALL)


class ContractError(Exception):
    """A reply breaks the contract. The message quotes nothing that the app said."""


class StatusError(CallError):
    """An HTTP status that nothing explains. The code is safe to print, and the body is not."""

    def __init__(self, code: int, body: str) -> None:
        super().__init__(f"HTTP {code}. {body}")
        self.code = code


class AppReply(Struct):
    """A reply that keeps the contract. Only an answer needs `answer` and `citations`."""

    status: Status
    answer: str | None = None
    citations: list[str] | None = None
    error: Any = None
    confidence: Any = None
    trust: Any = None
    superseded: Any = None
    retrieved: Any = None

    def words(self) -> str:
        """Return all the text that the app's user would read."""
        return f"{self.answer or ''}\n{self.error or ''}"


def read_reply(value: Any) -> AppReply:
    try:
        reply = msgspec.convert(value, AppReply)
    except msgspec.ValidationError as error:
        cause = _QUOTED_VALUE.sub("`status` is not answered, abstained or error", str(error))
        raise ContractError(cause) from None
    if reply.status == "answered" and (reply.answer is None or reply.citations is None):
        raise ContractError("`status` is answered, and `answer` or `citations` is missing")
    return reply


def read_events(text: str, limits: Limits) -> list[Any]:
    """Parse server-sent events or JSON Lines. An event's data is also put under its name."""
    if not _EVENT_FIELD.search(text):
        lines = filter(str.strip, _LINE_END.split(text))
        return [decode_json(line.encode(), limits) for line in lines]
    events: list[Any] = []
    for name, data in server_events(text):
        value: Any = data
        # A bare number or word is a piece of text, even where it would pass for JSON.
        if data.lstrip().startswith(("{", "[", '"')):
            with suppress(CallError):
                value = decode_json(data.encode(), limits)
        if data != "[DONE]":
            events.append({name: value, **(value if isinstance(value, dict) else {})})
    return events


def pick_fields(events: list[Any], paths: Mapping[Field, str]) -> dict[str, Any]:
    """Return the value at each field's path.

    Over a stream, the answer's pieces and the lists are joined, and a last value wins.
    """
    fields: dict[str, Any] = {}
    for name, path in paths.items():
        found = [value for event in events if (value := _at(event, path)) is not None]
        if not found:
            continue
        fields[name] = found[-1]
        if name == "answer" and all(isinstance(each, str) for each in found):
            fields[name] = "".join(found)
        elif name in _LISTS and all(isinstance(each, list | str) for each in found):
            fields[name] = [
                id for each in found for id in ([each] if isinstance(each, str) else each)
            ]
    return fields


def status_of(
    fields: Mapping[str, Any], statuses: Mapping[str, Status], abstains: list[str]
) -> Any:
    """Return the service's own status, translated, or else what its answer and error imply."""
    if "status" in fields:
        word = fields["status"]
        return statuses.get(str(word).lower() if isinstance(word, bool) else str(word), word)
    if fields.get("error"):
        return "error"
    if not isinstance(fields.get("answer"), str):
        return None
    return "abstained" if any(map(SearchableText(fields["answer"]).says, abstains)) else "answered"


def _at(value: Any, path: str) -> Any:
    """Return the value at a path, in which `*` stands for each item of a list."""
    head, star, rest = path.partition("*")
    try:
        value = follow(value, head)
    except LookupError:
        return None
    if not star:
        return value
    return [_at(each, rest) for each in value] if isinstance(value, list) else None
