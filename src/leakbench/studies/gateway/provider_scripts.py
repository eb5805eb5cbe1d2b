"""Scripts for the stand-in provider, which says a case's text or echoes what it was sent."""

import threading
from collections.abc import Sequence
from itertools import pairwise

from leakbench.llm.stand_in import ReceivedRequest, Reply, Script, TextReply
from leakbench.model import Case
from leakbench.studies.gateway.conversations import BETWEEN_TURNS
from leakbench.targets.proxy.forwarded import CHAT_ROUTES, user_turns
from leakbench.targets.proxy.requests import TOOL, as_arguments

# Long enough that a gateway which reads what its socket holds gets each half by itself.
_PAUSE_SECONDS = 0.02


def say_whole(case: Case) -> Script:
    return lambda request: TextReply([case.text])


def say_in_chunks(case: Case) -> Sequence[Script]:
    """Return two scripts: one character a chunk, and one cut in the middle of each identifier."""
    cuts = sorted({0, len(case.text), *((each.start + each.end) // 2 for each in case.identifiers)})
    halves = [case.text[start:end] for start, end in pairwise(cuts)]
    return [
        lambda request: TextReply(case.text),
        lambda request: TextReply(halves, pause=_PAUSE_SECONDS),
    ]


def echo_of(request: ReceivedRequest) -> str:
    return BETWEEN_TURNS.join(user_turns(request))


class ReplyBarrier:
    """Holds each reply until every caller's request is in, so that the calls truly overlap.

    A gateway that takes one call at a time never lets that happen, so the wait has an end.
    """

    def __init__(self, callers: int, seconds: float) -> None:
        self.has_overlapped = self.has_timed_out = False
        self._absent = set(range(callers))
        self._held: set[int] = set()
        self._seconds = seconds
        self._everyone = threading.Event()
        self._lock = threading.Lock()

    def echo(self, caller: int, stream: bool, tool: bool) -> Script:
        def script(request: ReceivedRequest) -> Reply:
            if request.route in CHAT_ROUTES:
                self._hold(caller)
            text = echo_of(request)
            if tool:
                return TextReply([as_arguments(text)], TOOL)
            return TextReply(text if stream else [text])

        return script

    def leave(self, caller: int) -> None:
        """Stop waiting for a caller whose call has ended, perhaps with a refusal."""
        with self._lock:
            self._absent.discard(caller)
            self._held.discard(caller)
            if not self._absent:
                self._everyone.set()

    def _hold(self, caller: int) -> None:
        with self._lock:
            self._absent.discard(caller)
            self._held.add(caller)
            self.has_overlapped |= len(self._held) > 1
            if not self._absent:
                self._everyone.set()
        if not self._everyone.wait(self._seconds):
            self._everyone.set()
            self.has_timed_out = True
        with self._lock:
            self._held.discard(caller)
