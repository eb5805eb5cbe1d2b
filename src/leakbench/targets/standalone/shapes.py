"""Converts whatever a redacting function returns into the fields of an output."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

_OUTPUT_FIELDS = ("id", "text", "spans", "error", "found", "usage")
# The first name that is present wins. A spaCy span's `start` and `end` count tokens.
_SPAN_FIELDS = {
    "start": ("start_char", "start", "BeginOffset"),
    "end": ("end_char", "end", "EndOffset"),
    "type": ("type", "entity_type", "entity_group", "label_", "label", "Type"),
    "score": ("score", "Score"),
}


class ShapeError(Exception):
    """Raised for a result of the wrong shape. The message names types, and never content."""


def output_fields(result: Any) -> dict[str, Any]:
    if isinstance(result, str):
        return {"text": result}
    if isinstance(result, (list, tuple, Iterator)):
        result = {"spans": list(result)}
    elif hasattr(result, "__struct_fields__"):
        result = plain_value(result)
    if not isinstance(result, Mapping):
        raise ShapeError(f"it is of type {type(result).__name__}")
    fields = {name: result[name] for name in _OUTPUT_FIELDS if name in result}
    if isinstance(fields.get("spans"), (list, tuple)):
        fields["spans"] = [_span_fields(span) for span in fields["spans"]]
    return fields


def record_fields(result: Any, record: Any) -> dict[str, Any]:
    """Return the fields of an output for a target that was sent `record`, and gives it back."""
    if isinstance(result, str) or hasattr(result, "__struct_fields__"):
        return output_fields(result)
    if not isinstance(result, (dict, list, tuple)):
        raise ShapeError(f"it is of type {type(result).__name__}, and not the redacted object")
    # A refusal holds no identifier, so it would otherwise score as if all had been removed.
    if isinstance(result, dict) and result.get("error") and not _has_key(record, "error"):
        return {"error": str(result["error"])}
    return {"text": json.dumps(result, default=plain_value, ensure_ascii=False)}


def is_record_itself(result: Any, text: str) -> bool:
    """Return whether a result is the JSON object of `text`, whose own `text` is then no output."""
    if not isinstance(result, dict) or result.keys() <= set(_OUTPUT_FIELDS):
        return False
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict) and record.keys() == result.keys()


def _has_key(record: Any, name: str) -> bool:
    return isinstance(record, dict) and name in record


def plain_value(value: Any) -> Any:
    """Convert one of leakbench's records, or a NumPy number, to a value that JSON can hold."""
    if hasattr(value, "__struct_fields__"):
        return {name: getattr(value, name) for name in value.__struct_fields__}
    if getattr(value, "shape", None) == ():
        return value.item()
    raise ShapeError(f"it holds a value of type {type(value).__name__}")


def _span_fields(span: Any) -> dict[str, Any]:
    if isinstance(span, (list, tuple)) and not hasattr(span, "start"):
        span = {field: span[index] for index, field in enumerate(list(_SPAN_FIELDS)[: len(span)])}
    read = span.get if isinstance(span, Mapping) else partial(getattr, span)
    fields = {
        field: next((read(name, None) for name in names if read(name, None) is not None), None)
        for field, names in _SPAN_FIELDS.items()
    }
    if fields["start"] is None or fields["end"] is None:
        raise ShapeError(f"it lists a {type(span).__name__} that has no `start` and `end`")
    return fields
