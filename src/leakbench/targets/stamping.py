"""Hashes a target's settings for a file that may be shared.

Give a hash a name that ends in `sha256`, so that it is keyed when the run is stamped.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from leakbench.secret import keyed_hash

HIDDEN = "***"

_key: ContextVar[bytes | None] = ContextVar("key", default=None)


def digest(content: bytes) -> str:
    return keyed_hash(_key.get(), content)


def digest_of(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True, default=str).encode())


@contextmanager
def digests_keyed_with(key: bytes | None) -> Iterator[None]:
    """Hash settings as version 0.1.0 did under LEAKBENCH_SECRET, to resume a run that it began."""
    token = _key.set(key)
    try:
        yield
    finally:
        _key.reset(token)
