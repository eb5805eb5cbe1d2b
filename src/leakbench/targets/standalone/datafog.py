"""Calls DataFog."""

from __future__ import annotations

import os
from importlib import metadata
from typing import Any

from .loading import Loaded


def load() -> Loaded:
    os.environ["DATAFOG_NO_TELEMETRY"] = "1"
    import datafog

    def redact(text: str) -> dict[str, Any]:
        result = datafog.redact(text)
        return {
            "text": result.redacted_text,
            "spans": [
                (item.start, item.end, item.type, item.confidence) for item in result.entities
            ],
            "found": [{"value": item.text, "type": item.type} for item in result.entities],
        }

    return Loaded(redact, metadata.version("datafog"))
