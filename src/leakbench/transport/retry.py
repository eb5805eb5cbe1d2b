"""Decides whether a failed HTTP request is sent again, and after how long."""

import random
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz


@dataclass(frozen=True)
class RetryPolicy:
    """Says which failures are retried. `backoff` has the mean seconds before each retry.

    A refused connection is never retried, since every case would wait to learn the same thing.
    """

    backoff: Sequence[float]
    statuses: Container[int] = ()
    retries_dropped_connections: bool = True


NO_RETRY = RetryPolicy(backoff=())
RETRY = RetryPolicy(backoff=(0.1, 0.2, 0.4), statuses={429, 502, 503, 504})


def with_jitter(seconds: float) -> float:
    """Return a random wait near `seconds`, so that workers that failed together retry apart."""
    return seconds * random.SystemRandom().uniform(0.5, 1.5)


def retry_after_seconds(header: str) -> float:
    """Return the wait that a `Retry-After` header asks for, or 0 if it is not valid."""
    try:
        date = parsedate_tz(header)
        return max(0.0, mktime_tz(date) - time.time() if date else float(header))
    except (ValueError, OverflowError):
        return 0.0
