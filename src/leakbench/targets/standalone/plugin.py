"""Loads a function from the factory that an entry point names."""

from __future__ import annotations

import pkgutil
from typing import Any

from .loading import Loaded


def load(factory: str, version: str, rest: str, options: dict[str, Any]) -> Loaded:
    return Loaded(pkgutil.resolve_name(factory)(rest, options), version)
