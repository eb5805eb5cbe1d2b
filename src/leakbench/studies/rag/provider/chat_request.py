"""Reads what an app asks of a model, in whichever of the four APIs it calls."""

import base64
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_TURN_KEYS = ("messages", "input", "contents")
_ATTACHMENT_KEYS = ("title", "context", "source", "file", "inlineData", "inline_data")
_TEXT_KEYS = (*_ATTACHMENT_KEYS, "content", "text", "output", "parts")
_TOKEN_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
_TOOL_RESULTS = ("tool_result", "function_call_output")


class Tool(NamedTuple):
    name: str
    schema: Mapping[str, Any]


class ChatRequest:
    """Gives the parts of a request that decide the reply. A part of a wrong type is empty."""

    def __init__(self, body: Mapping[str, Any]) -> None:
        self._body = body
        self._config = _field(body, "generationConfig")
        self._instructions = [body.get(key) for key in _SYSTEM_KEYS]
        given = (body.get(key) for key in _TURN_KEYS)
        self._turns = [turn for e in given for turn in (e if isinstance(e, list) else [e])]

    @property
    def prompt(self) -> str:
        """Return all of its text, in order, without roles and keys."""
        return "\n".join(_texts(self._instructions, self._turns))

    @property
    def system_text(self) -> str:
        return "\n\n".join(_texts(self._instructions, list(filter(_is_system, self._turns))))

    @property
    def other_text(self) -> str:
        return "\n\n".join(_texts([each for each in self._turns if not _is_system(each)]))

    @property
    def token_limit(self) -> int | None:
        given = [*map(self._body.get, _TOKEN_LIMITS), _get(self._config, "maxOutputTokens")]
        return next((each for each in given if isinstance(each, int) and each > 0), None)

    @property
    def schema(self) -> Mapping[str, Any] | None:
        """Return the reply's JSON Schema: empty if any JSON will do, and None for plain text."""
        for form in (
            table(self._body, "response_format"),
            table(table(self._body, "text"), "format"),
            table(table(self._body, "output_config"), "format"),
        ):
            if str(form.get("type")).startswith("json"):
                return table(table(form, "json_schema") or form, "schema")
        if _get(self._config, "responseMimeType") != "application/json":
            return None
        own = _field(self._config, "responseSchema")
        return _field(self._config, "responseJsonSchema") or _json_schema(own)

    @property
    def tools(self) -> list[Tool]:
        """Return the tools that the model may call."""
        if self._choice.get("type") == "none" or self._choice.get("mode") == "NONE":
            return []
        offered = [
            each
            for tool in tables(self._body.get("tools"))
            for each in tables(_get(tool, "functionDeclarations"))
            or [table(tool, "function") or tool]
        ]
        return [
            Tool(str(each["name"]), _json_schema(next(filter(None, schemas), {})))
            for each in offered
            if "name" in each
            for schemas in [[table(each, key) for key in _SCHEMA_KEYS]]
        ]

    @property
    def forced_tool(self) -> Any:
        """Return the name of the tool that the model must call, or None."""
        names = _get(self._choice, "allowedFunctionNames")
        if self._choice.get("mode") == "ANY" and isinstance(names, list) and names:
            return names[0]
        return (table(self._choice, "function") or self._choice).get("name")

    @property
    def has_tool_result(self) -> bool:
        return any(
            each.get("role") == "tool"
            or each.get("type") in _TOOL_RESULTS
            or _field(each, "functionResponse")
            for turn in tables(self._turns)
            for each in (turn, *tables(turn.get("content")), *tables(turn.get("parts")))
        )

    @property
    def _choice(self) -> Mapping[str, Any]:
        if isinstance(word := self._body.get("tool_choice"), str):
            return {"type": word}
        gemini = _field(_field(self._body, "toolConfig"), "functionCallingConfig")
        return gemini or table(self._body, "tool_choice")


def table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """Return the object under a key, or an empty one if the app sent another type."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Mapping[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _get(parent: Mapping[str, Any], key: str) -> Any:
    """Return one of Gemini's fields, which it takes in camel case or in snake case."""
    return parent.get(key, parent.get(re.sub("[A-Z]", r"_\g<0>", key).lower()))


def _field(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = _get(parent, key)
    return value if isinstance(value, dict) else {}


def _json_schema(schema: Any) -> Any:
    """Return a schema with its types in lower case. Gemini's own form has them in capitals."""
    if isinstance(schema, list):
        return list(map(_json_schema, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and isinstance(value, str) else _json_schema(value)
        for key, value in schema.items()
    }


def _is_system(turn: Any) -> bool:
    return isinstance(turn, dict) and turn.get("role") in ("system", "developer")


def _attached_text(part: Mapping[str, Any]) -> Any:
    """Return the document in a part, plain or decoded, or None if it holds no text."""
    data = part.get("data") or part.get("file_data")
    if part.get("type") == "text" or not isinstance(data, str):
        return data
    try:
        return base64.urlsafe_b64decode(data.rpartition(",")[2]).decode()
    except ValueError:
        return None


def _texts(*values: Any, is_result: bool = False) -> list[str]:
    """Return the text of turns. Gemini's tool results are objects, and all their strings count."""
    texts = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            texts += _texts(*value, is_result=is_result)
        elif isinstance(value, dict) and is_result:
            texts += _texts(*value.values(), is_result=True)
        elif isinstance(value, dict):
            texts += _texts(*map(value.get, _TEXT_KEYS), _attached_text(value))
            texts += _texts(_field(value, "functionResponse").get("response"), is_result=True)
    return texts
