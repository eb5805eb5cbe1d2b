"""Parses `--rate-limit`, and holds all threads to it."""

import re
import threading
import time

from leakbench.errors import LeakbenchError

_SECONDS = {"s": 1, "m": 60, "h": 3600}  # by a unit's first letter
_RATE = re.compile(r"(\d{1,9}(?:\.\d+)?|\.\d+)(?:/(s|sec|second|m|min|minute|h|hour))?")


def parse_rate(rate: str | float) -> float:
    written = _RATE.fullmatch(str(rate).lower().replace(" ", ""))
    if not written or not float(written[1]):
        raise LeakbenchError("Write --rate-limit as calls above 0, such as 5/s, 300/min or 900/h.")
    return float(written[1]) / _SECONDS[(written[2] or "s")[0]]


class RateLimiter:
    """Spreads calls evenly, since services often enforce a minute's limit by the second."""

    def __init__(self, calls_per_second: float) -> None:
        self._interval = 1 / calls_per_second
        self._next_turn = 0.0
        self._lock = threading.Lock()

    def wait(self, calls: int) -> None:
        """Reserve a turn for each of these calls, and sleep until the last of them."""
        with self._lock:
            now = time.monotonic()
            self._next_turn = max(self._next_turn, now) + calls * self._interval
            seconds = self._next_turn - self._interval - now
        time.sleep(max(seconds, 0))
