"""Defines the errors that all transports share."""

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError, LeakbenchError


class TimedOutError(CallError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No answer in {seconds:g} s. Raise --timeout if the target is slow.")


class UnreachableError(CallError):
    """Raised when no connection could be made, so that a retry would not help."""


def too_large(limits: Limits) -> CallError:
    return CallError(over_limit("The reply's size in bytes", "reply_bytes", limits))


class EarlyRefusalError(LeakbenchError):
    """Raised for a refusal that means wrong settings only if it comes on a run's first case.

    On any other case it is that case's error, with the message `later`, since a 403 may be a
    firewall's answer to one text. The executor decides, as only it knows which case is first.
    """

    def __init__(self, message: str, later: str) -> None:
        super().__init__(message)
        self.later = later
