"""Builds replies of OpenAI's and Gemini's embedding routes."""

import base64
import math
import re
import struct
import zlib
from collections.abc import Mapping
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest
from leakbench.llm.stand_in.shapes.usage import count_tokens, model_of

_DIMENSIONS, _MOST_DIMENSIONS = 1536, 8192


def whole(request: ReceivedRequest) -> dict[str, Any]:
    if request.path.endswith(":embedContent"):
        return {"embedding": _gemini_embedding(request.body)}
    if request.path.endswith(":batchEmbedContents"):
        return {"embeddings": list(map(_gemini_embedding, _objects(request.body, "requests")))}
    given = request.body.get("input", "")
    # A list of numbers is one input, already tokenised.
    is_many = isinstance(given, list) and not any(isinstance(item, int) for item in given)
    data = []
    for index, text in enumerate(given if is_many else [given]):
        vector: Any = _vector(str(text), request.body.get("dimensions"))
        if request.body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    sent = count_tokens(len(request.content))
    return {
        "object": "list",
        "data": data,
        "model": model_of(request),
        "usage": {"prompt_tokens": sent, "total_tokens": sent},
    }


def _gemini_embedding(asked: Mapping[str, Any]) -> dict[str, Any]:
    text = " ".join(str(part.get("text", "")) for part in _objects(asked.get("content"), "parts"))
    return {"values": _vector(text, asked.get("outputDimensionality"))}


def _objects(parent: Any, key: str) -> list[dict[str, Any]]:
    """Return the objects in the list under a key, or none if the client sent another type."""
    items = parent.get(key) if isinstance(parent, dict) else None
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def _vector(text: str, size: Any) -> list[float]:
    """Return an embedding of hashed words, so that texts that share words are near."""
    size = size if isinstance(size, int) and 0 < size <= _MOST_DIMENSIONS else _DIMENSIONS
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.casefold()) or [""]:
        vector[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*vector)
    return [each / length for each in vector]
