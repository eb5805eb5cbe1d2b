"""The faults that every way of calling has in common."""

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError, LeakbenchError


class TimedOutError(CallError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No answer in {seconds:g} s. Raise --timeout if the target is slow.")


class UnreachableError(CallError):
    """No connection could be made, so trying again at once is of no use."""


def too_large(limits: Limits) -> CallError:
    return CallError(over_limit("The reply's size in bytes", "reply_bytes", limits))


class EarlyRefusalError(LeakbenchError):
    """On a run's first case it means wrong settings. On another it costs that case, with `later`.

    A 403 may be a firewall's answer to one text. One worker's connection cannot tell, since its
    first call need not be the run's, so the executor decides.
    """

    def __init__(self, message: str, later: str) -> None:
        super().__init__(message)
        self.later = later
