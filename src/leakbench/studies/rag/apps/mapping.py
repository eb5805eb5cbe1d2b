"""From a service's own reply, whole or streamed, to the fields of the contract."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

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


def read_events(text: str, limits: Limits) -> list[Any]:
    """Server-sent events or JSON Lines. An event is given as it is, and also under its name."""
    if not _EVENT_FIELD.search(text):
        return [
            decode_json(line.encode(), limits) for line in _LINE_END.split(text) if line.strip()
        ]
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
    """Over a stream, the answer's pieces and the lists are joined, and a last value wins."""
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
    """The service's own word, translated, or else what its answer and error imply."""
    if "status" in fields:
        word = fields["status"]
        return statuses.get(str(word).lower() if isinstance(word, bool) else str(word), word)
    if fields.get("error"):
        return "error"
    if not isinstance(fields.get("answer"), str):
        return None
    return "abstained" if any(map(SearchableText(fields["answer"]).says, abstains)) else "answered"


def _at(value: Any, path: str) -> Any:
    """`*` in a path stands for each item of a list."""
    head, star, rest = path.partition("*")
    try:
        value = follow(value, head)
    except LookupError:
        return None
    if not star:
        return value
    return [_at(each, rest) for each in value] if isinstance(value, list) else None
