"""Defines what a loader returns or raises."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


class LoadError(Exception):
    """Raised when a redactor cannot be loaded. The message names the cause and the fix."""


@dataclass(frozen=True)
class Loaded:
    """Holds a loaded redactor, and what its own process knows of it for the stamp.

    `batch` takes several texts, and gives what `function` would for each.
    """

    function: Callable[..., Any]
    version: str | None
    config: dict[str, Any] = field(default_factory=dict)
    batch: Callable[[list[str]], list[Any]] | None = None
