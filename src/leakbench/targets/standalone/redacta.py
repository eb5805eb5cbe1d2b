"""Calls redacta."""

from __future__ import annotations

import inspect
from importlib import metadata
from typing import Any

import redacta

from .loading import Loaded, LoadError


def load(safe_harbor: bool) -> Loaded:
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
