"""Chooses the MCP tool that redacts, and the argument that takes the text."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.transport.json_templates import placeholders

_SAYS_REDACT = re.compile(r"(?<![A-Za-z])[Rr]edact(?![a-z])")


def choose_tool(tools: Collection[str], named: str | None) -> str:
    if not tools:
        raise LeakbenchError("The MCP server has no tools.")
    if named:
        choices = [[name for name in tools if name == named]]
    else:
        exact = [name for name in tools if name == "redact"]
        choices = [exact, list(filter(_SAYS_REDACT.search, tools)), list(tools)]
    if tool := _first_alone(choices):
        return tool
    problem = f"has no tool '{named}'" if named else "has several tools"
    raise LeakbenchError(
        f"The MCP server {problem}. Add --option tool=NAME, with one of: {', '.join(tools)}."
    )


def choose_arguments(
    tool: str, schema: Mapping[str, Any], named: str | None, extra: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments to send, with `{text}` where the text goes."""
    properties, required = schema.get("properties") or {}, schema.get("required") or []
    listed = f"Its arguments are: {', '.join(properties) or 'not listed'}."
    arguments = dict(extra)
    if named or "text" not in placeholders(arguments):
        free = [name for name in properties if name not in extra and _is_string(properties[name])]
        choices = [[name for name in free if name in wanted] for wanted in (["text"], required)]
        argument = named or _first_alone([*choices, free])
        if argument is None:
            raise LeakbenchError(
                f"It is not plain where the tool {tool} takes the text. Add --option "
                f"argument=NAME. {listed}"
            )
        arguments[argument] = "{text}"
    # Servers ignore an argument that they do not know, so a typing error would go unseen.
    unknown = [name for name in arguments if name not in properties]
    if unknown and properties and not schema.get("additionalProperties"):
        raise LeakbenchError(f"The tool {tool} has no argument '{unknown[0]}'. {listed}")
    if missing := [name for name in required if name not in arguments]:
        raise LeakbenchError(
            f"The tool {tool} also needs {', '.join(missing)}. Set the option `arguments`, such "
            f'as arguments = {{ {missing[0]} = "..." }}.'
        )
    return arguments


def _first_alone(choices: list[list[str]]) -> str | None:
    return next((names[0] for names in choices if len(names) == 1), None)


def _is_string(schema: Any) -> bool:
    if not isinstance(schema, dict) or "enum" in schema or "$ref" in schema:
        return False
    if "anyOf" in schema:
        return any(map(_is_string, schema["anyOf"]))
    return "string" in schema.get("type", "string")
