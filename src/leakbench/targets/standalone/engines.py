"""Calls the light third-party engines. Each is imported only as it is loaded."""

from __future__ import annotations

import inspect
import os
from importlib import metadata
from typing import Any

from .calling import Loaded, LoadError


def load_datafog() -> Loaded:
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


def load_scrubadub() -> Loaded:
    import scrubadub

    scrubber = scrubadub.Scrubber()

    def redact(text: str) -> dict[str, Any]:
        filth = list(scrubber.iter_filth(text))
        return {
            "text": scrubber.clean(text),
            "spans": [(item.beg, item.end, item.type) for item in filth],
            "found": [{"value": item.text, "type": item.type} for item in filth],
        }

    return Loaded(redact, metadata.version("scrubadub"))


def load_redacta(safe_harbor: bool) -> Loaded:
    import redacta

    version = metadata.version("redacta")  # `__version__` is wrong in some releases
    if safe_harbor and "safe_harbor" not in inspect.signature(redacta.redact).parameters:
        raise LoadError(f"redacta {version} has no safe_harbor. Upgrade it, or drop the option.")
    options = {"safe_harbor": True} if safe_harbor else {}

    def redact(text: str) -> dict[str, Any]:
        redacted, _, values_by_token = redacta.redact(text, **options)
        found = [
            {"value": value, "type": token.strip("[]").rpartition("_")[0]}
            for token, value in values_by_token.items()
        ]
        return {"text": redacted, "found": found}

    return Loaded(redact, version)
