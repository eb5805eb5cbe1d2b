"""Fills in a request's JSON template, and follows a path into a reply's JSON."""

import re
from collections.abc import Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Replace each `{name}` in a template's strings. What goes in is never read as a template.

    A string that is one placeholder becomes the value itself, which need not be a string.
    """
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values.get(whole[1], template)
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def placeholders(template: Any) -> set[str]:
    if isinstance(template, dict):
        return placeholders(list(template.values()))
    if isinstance(template, list):
        return {name for item in template for name in placeholders(item)}
    return set(_PLACEHOLDER.findall(template)) if isinstance(template, str) else set()


def follow(value: Any, path: str) -> Any:
    """Return the part of `value` at a path such as `results.0.text`.

    It raises `LookupError` with the step that finds nothing.
    """
    for step in filter(None, path.split(".")):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            raise LookupError(step)
    return value
