"""Calls scrubadub."""

from __future__ import annotations

from importlib import metadata
from typing import Any

import scrubadub

from .loading import Loaded


def load() -> Loaded:
    scrubber = scrubadub.Scrubber()

    def redact(text: str) -> dict[str, Any]:
        filth = list(scrubber.iter_filth(text))
        return {
            "text": scrubber.clean(text),
            "spans": [(item.beg, item.end, item.type) for item in filth],
            "found": [{"value": item.text, "type": item.type} for item in filth],
        }

    return Loaded(redact, metadata.version("scrubadub"))
