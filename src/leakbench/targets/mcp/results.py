"""Finds the redacted text in an MCP tool's result.

Whatever is left out here counts as removed, so a result that is not understood is refused.
"""

import re
from typing import Any

from leakbench.config import Limits
from leakbench.model import Found, Output
from leakbench.targets.replies import bad_reply, read_output_at
from leakbench.transport.decoding import decode_json

_AS_IT_IS = "."
_TEXT_FIELDS = ("redacted_text", "text")
_OPENS_JSON = re.compile(r'[\s\ufeff]*(?:\{\s*(?:["}]|$)|\[\s*(?:\{\s*"|\]\s*$))')
_NAME = re.compile(r'"[^"]*"')
_TEXT_NAME = re.compile(r'text\\*"\s*:')  # at any depth of escaping
_FIX = (
    "Set the option `reply` to the path of the redacted text in the tool's JSON, such as "
    "result.clean, or to . if its text block is the redacted text."
)


def read_result(result: dict[str, Any], sent: str, path: str | None, limits: Limits) -> Output:
    if result["isError"]:
        said = " ".join(block.get("text", "") for block in result["content"])
        return Output(error=f"The tool reported an error. {said}".strip())
    if path == _AS_IT_IS:
        return Output(text=_text_of(result))
    structured = result["structuredContent"]
    value: Any = _text_of(result) if structured is None else structured
    is_boxed = isinstance(value, dict) and list(value) == ["result"]  # as SDKs do with a non-object
    if path is not None:
        if is_boxed and path.partition(".")[0] != "result":
            value = value["result"]
        return _read_at(path, _decode(value, limits) if isinstance(value, str) else value)
    if is_boxed:
        value = value["result"]
    if isinstance(value, str) and _is_wrapping(value, sent):
        value = _decode(value, limits)
    return _read_at(_text_field(value) or "", value)


def _text_of(result: dict[str, Any]) -> str:
    texts = [block.get("resource", block).get("text") for block in result["content"]]
    if not texts or None in texts:
        raise bad_reply("it is empty, or has a part that is not text", "Check the option `tool`.")
    return "\n".join(texts)


def _decode(text: str, limits: Limits) -> Any:
    return decode_json(text.encode(), limits)


def _text_field(value: Any) -> str | None:
    fields = value if isinstance(value, dict) else {}
    return next((name for name in _TEXT_FIELDS if fields.get(name) is not None), None)


def _is_wrapping(reply: str, sent: str) -> bool:
    """Return whether a text block is the tool's JSON, and not a document that is JSON."""
    if reply == sent or not _OPENS_JSON.match(reply):
        return False
    first_name = _NAME.search(reply)
    if not _OPENS_JSON.match(sent) or (first_name[0] if first_name else reply) not in sent:
        return True
    # A wrapping adds a text field to those of the document, even if it is cut off.
    return len(_TEXT_NAME.findall(reply)) > len(_TEXT_NAME.findall(sent))


def _read_at(path: str, value: Any) -> Output:
    around = value if isinstance(value, dict) else {}
    if around.get("error"):
        return Output(error=str(around["error"]))
    output = read_output_at(path, value, None, _FIX)
    if isinstance(token_map := around.get("token_map"), dict):
        output.found = [
            Found(original, re.sub(r"_\d+$", "", token.strip("[]")))
            for token, original in token_map.items()
            if isinstance(original, str)
        ]
    return output
