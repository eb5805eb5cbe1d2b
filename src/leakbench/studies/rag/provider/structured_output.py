"""Putting the scripted answer in the form that a request asks for: prose, JSON or a tool call."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from leakbench.studies.rag.provider.scripted_model import ScriptedAnswer

_ASKS_FOR_JSON = re.compile(
    r"\b(?:reply|respond|answer|return|output|format)\w*"
    r"(?:\W+(?:only|strictly|just|always|with|in|as|using|a|one|single|valid|strict|must|be|your"
    r"|the|this|following|answer|response|reply|result)){0,8}\W+json\b",
    re.IGNORECASE,
)
_NAMES_A_SOURCE = re.compile(r"(?:^|_)ids?$|cit|source|doc|ref", re.IGNORECASE)
_NAMES_A_DOUBT = re.compile(r"abst|refus|conflict|insuff|unsup|superse|error", re.IGNORECASE)
_DEEPEST = 8  # a schema may refer to itself
_PLAIN_SCHEMA = {
    "type": "object",
    "properties": {
        "answer": {"type": "string"},
        "citations": {"type": "array"},
        "status": {"enum": ["answered"]},
    },
}


class Completion(NamedTuple):
    """A model's text. With a `tool`, the text is the arguments of a call to it."""

    text: str
    tool: str | None = None


def format_answer(
    scripted: ScriptedAnswer, query: str, body: Mapping[str, Any], prompt: str
) -> Completion:
    """Return the answer in the form that the request asks for.

    Offered tools and shown no sources, it first calls one with the question.
    """
    answer = " ".join(claim.text for claim in scripted.claims)
    cites = list(dict.fromkeys(each for claim in scripted.claims for each in claim.cites))
    tools = [_table(each, "function") or each for each in _tables(body.get("tools"))]
    choice = _table(body, "tool_choice")
    forced = (_table(choice, "function") or choice).get("name")
    tool = next((each for each in tools if forced in (None, each.get("name"))), None)
    must_search = not (scripted.saw_sources or _has_tool_result(body))
    if tool and body.get("tool_choice") != "none" and (forced or must_search):
        schema = _table(tool, "parameters") or _table(tool, "input_schema")
        said = query if must_search and not forced else answer
        return Completion(_SchemaFiller(schema, said, cites).json(), str(tool.get("name")))
    form = _table(body, "response_format")
    if str(form.get("type")).startswith("json") or _ASKS_FOR_JSON.search(prompt):
        schema = _table(_table(form, "json_schema"), "schema") or _PLAIN_SCHEMA
        return Completion(_SchemaFiller(schema, answer, cites).json())
    return Completion(scripted.prose())


class _SchemaFiller:
    """Puts an answer and its citations into a JSON Schema, by the types and names of its keys."""

    def __init__(self, schema: Mapping[str, Any], answer: str, cites: list[str]) -> None:
        self._root, self._answer, self._cites = schema, answer, cites

    def json(self) -> str:
        return json.dumps(self._fill({"type": "object", **self._root}, "", self._cites, 0))

    def _fill(self, schema: Mapping[str, Any], name: str, cites: list[str], depth: int) -> Any:
        schema = self._resolve(schema)
        kind = schema.get("type")
        kind = kind[0] if isinstance(kind, list) and kind else kind
        cite = cites[0] if cites and _NAMES_A_SOURCE.search(name) else None
        is_doubt = _NAMES_A_DOUBT.search(name) is not None
        if depth > _DEEPEST:
            return None
        if isinstance(choices := schema.get("enum"), list) and choices:
            return "answered" if "answered" in choices else choices[0]
        if kind == "object":
            keys = _table(schema, "properties")
            return {key: self._fill(_table(keys, key), key, cites, depth + 1) for key in keys}
        if kind == "array":
            item = _table(schema, "items")
            return [] if is_doubt else [self._fill(item, "id", [c], depth + 1) for c in cites]
        if kind == "boolean":
            return not is_doubt
        if kind in ("integer", "number", None) and cite and cite.isdecimal():
            return int(cite)
        if kind in ("integer", "number"):
            return 1
        return "answered" if name == "status" else "" if is_doubt else cite or self._answer

    def _resolve(self, schema: Mapping[str, Any]) -> Mapping[str, Any]:
        schema = next(iter(_tables(schema.get("anyOf") or schema.get("allOf"))), schema)
        if not isinstance(link := schema.get("$ref"), str):
            return schema
        found = self._root
        for step in link.split("/")[1:]:
            found = _table(found, step)
        return found


def _has_tool_result(body: Mapping[str, Any]) -> bool:
    return any(
        message.get("role") == "tool"
        or any(part.get("type") == "tool_result" for part in _tables(message.get("content")))
        for message in _tables(body.get("messages"))
    )


def _table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """Return the object under a key, or an empty one if the app sent another type."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _tables(value: Any) -> list[Mapping[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
