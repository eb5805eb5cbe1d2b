"""A rate limit that threads share."""

import math
import re
import threading

from leakbench.errors import LeakbenchError

_SECONDS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
_RATE = re.compile(r"(\d{1,9}(?:\.\d+)?|\.\d+)(?:/([a-z]+))?")
_STEPS_A_SECOND = 20  # the limiter counts whole milliseconds, so a high rate goes in small bursts


def parse_rate(rate: str | float) -> float:
    written = _RATE.fullmatch(str(rate).lower().replace(" ", ""))
    if not written or (written[2] or "s") not in _SECONDS or not float(written[1]):
        raise LeakbenchError("Write --rate-limit as calls above 0, such as 5/s, 300/min or 900/h.")
    return float(written[1]) / _SECONDS[written[2] or "s"]


class RateLimiter:
    """Calls are spread evenly, since services often enforce a minute's limit by the second."""

    def __init__(self, a_second: float) -> None:
        from pyrate_limiter import Limiter, Rate

        burst = math.ceil(a_second / _STEPS_A_SECOND)
        self._limiter = Limiter(Rate(burst, math.ceil(1000 * burst / a_second)), buffer_ms=0)
        self._queue = threading.Lock()  # or all who wait would wake for each free turn

    def wait(self, calls: int) -> None:
        with self._queue:
            for _ in range(calls):
                self._limiter.try_acquire()

    def close(self) -> None:
        self._limiter.close()
