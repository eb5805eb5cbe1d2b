"""How many calls may be made, and how fast. All workers share this."""

import threading
from collections import Counter
from collections.abc import Sequence

from leakbench.errors import LeakbenchError
from leakbench.targets import Target
from leakbench.transport.rate_limit import RateLimiter

_SERVICES = -1


class CallBudget:
    """The calls that are left of --max-calls, and their rate.

    Layers that call a host share one account, and each other layer has its own.
    """

    def __init__(self, layers: Sequence[Target], max_calls: int | None, rate: float | None) -> None:
        self._accounts = [_SERVICES if layer.host else at for at, layer in enumerate(layers)]
        self._max_calls = max_calls
        self._spent: Counter[int] = Counter()
        self._lock = threading.Lock()
        self._rate = rate
        self._limiters: dict[int, RateLimiter] = {}

    def check(self, calls_by_layer: Sequence[int]) -> None:
        needs: Counter[int] = Counter()
        for account, calls in zip(self._accounts, calls_by_layer, strict=True):
            needs[account] += calls
        if self._max_calls is not None and max(needs.values()) > self._max_calls:
            raise LeakbenchError(
                f"This needs {max(needs.values()):,} calls, and --max-calls is "
                f"{self._max_calls:,}. No call was made. Raise it, or run fewer cases with --rows."
            )

    def take(self, layer: int, calls: int) -> bool:
        """Wait for these calls' turn, unless they are more than is left."""
        account = self._accounts[layer]
        with self._lock:
            if self._max_calls is not None and self._spent[account] + calls > self._max_calls:
                return False
            self._spent[account] += calls
            if self._rate and account not in self._limiters:
                self._limiters[account] = RateLimiter(self._rate)
        if self._rate:
            self._limiters[account].wait(calls)
        return True
