"""Extracts the JSON from a model's reply, and hides secrets in a provider's message."""

import re
from collections.abc import Sequence
from typing import Any

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.credentials import EXCERPT_CHARACTERS, hide_secrets
from leakbench.transport.decoding import decode_json

_PIECE_CHARACTERS = 8
_WORD = re.compile(r"""[^\s"',]+""")
# Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
_THINKING = re.compile(r"(?s)\A\s*<think>.*?</think>|\A.*?</think>(?= *(?:[\r\n{]|```))")
_FENCE = "```"


def json_in(text: str, limits: Limits) -> str:
    """Return a reply's JSON, without thoughts before it or a Markdown fence around it."""
    text = _THINKING.sub("", text).strip()
    remarks = ""
    if not text.startswith(("{", "[")) and text.count(_FENCE) >= 2:
        before, _, rest = text.partition(_FENCE)
        fenced, _, after = rest.rpartition(_FENCE)
        text = re.sub(r"(?i)\A *json", "", fenced).strip()
        remarks = before + after
    value = decode_json(text.encode(), limits)
    if remarks and _is_empty(value):
        raise CallError("The reply has remarks around an empty answer, so it may be a refusal.")
    return text


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_empty, value.values() if isinstance(value, dict) else value))
    return value is None or value == ""


def safe_excerpt(message: str, secrets: Sequence[str]) -> str:
    """Return the start of a message, with any word that has a piece of a secret hidden.

    Providers quote a key whole or in part.
    """
    size = _PIECE_CHARACTERS
    pieces = {secret[at : at + size] for secret in secrets for at in range(len(secret) - size + 1)}
    return _WORD.sub(
        lambda word: "***" if any(piece in word[0] for piece in pieces) else word[0],
        hide_secrets(message, secrets)[:EXCERPT_CHARACTERS],
    )
