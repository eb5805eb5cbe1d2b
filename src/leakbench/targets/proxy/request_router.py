"""Matches each request that reaches the provider to the call that caused it."""

import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus

from leakbench.config import Limits
from leakbench.llm.stand_in import (
    RawReply,
    ReceivedRequest,
    Reply,
    Script,
    StandInProvider,
    TextReply,
)
from leakbench.llm.stand_in.server import reply_to
from leakbench.spelling.encodings import reveal
from leakbench.targets.proxy.requests import ACKNOWLEDGEMENT, MARKER, new_marker
from leakbench.targets.proxy.strings import TextMatcher, request_strings, words_in

_CALLS_PER_WORD = 8  # the latest closed calls that a word of theirs can lead to
_READ_ONLY_METHODS = ("GET", "HEAD", "OPTIONS")
# A gateway that asks for moderation first must be told to go on.
_NOT_FLAGGED = {"results": [{"flagged": False, "categories": {}, "category_scores": {}}]}


def acknowledge(request: ReceivedRequest) -> Reply:
    return TextReply([ACKNOWLEDGEMENT])


@dataclass(eq=False)
class GatewayCall:
    """Collects one call's forwarded requests until it is closed, even after its answer."""

    matcher: TextMatcher
    script: Script = acknowledge
    marker: str = field(default_factory=new_marker)
    arrivals: list[ReceivedRequest] = field(default_factory=list)
    is_waiting: bool = True


@dataclass(eq=False, slots=True)
class _Record:
    """Holds what is kept of a call for the whole run. `call` is dropped when it is closed."""

    number: int
    marker: str
    words: tuple[str, ...]
    call: GatewayCall | None
    closed_at: float = 0
    late: list[ReceivedRequest] = field(default_factory=list)

    @property
    def is_waiting(self) -> bool:
        return self.call is not None and self.call.is_waiting


class RequestRouter(StandInProvider):
    """Serves as the provider, and gives each request to its call, however late it comes.

    `late` lists the marker of a closed call each time that a request comes for it, and
    `longest_delay` is the most seconds by which one was late.
    """

    def __init__(self, port: int, host: str, limits: Limits) -> None:
        super().__init__(acknowledge, port, host, limits)
        self.users = 0  # of `shared_router`
        self.late: list[str] = []
        self.longest_delay = 0.0
        self.exclusive = threading.Lock()  # for callers whose marker does not get through
        self._records: dict[str, _Record] = {}
        self._open: set[_Record] = set()
        self._last_closed: deque[_Record] = deque(maxlen=1)
        self._by_word: dict[str, list[_Record]] = defaultdict(list)
        self._calls_lock = threading.Lock()

    def open(self, call: GatewayCall) -> None:
        words = tuple(map(sys.intern, call.matcher.words))
        with self._calls_lock:
            record = _Record(len(self._records), call.marker, words, call)
            self._records[call.marker] = record
            self._open.add(record)

    def close(self, calls: Iterable[GatewayCall]) -> None:
        """Stop adding to these calls. What comes for them later is in `late_requests`."""
        with self._calls_lock:
            for call in calls:
                record = self._records[call.marker]
                record.call, record.closed_at = None, time.monotonic()
                self._open.remove(record)
                self._last_closed.append(record)
                for word in record.words:
                    self._by_word[word].append(record)
                    del self._by_word[word][:-_CALLS_PER_WORD]

    def late_requests(self, marker: str) -> list[ReceivedRequest]:
        return list(self._records[marker].late)

    def answer(self, request: ReceivedRequest) -> Reply:
        with self._calls_lock:
            owners = self._owners(request)
            for owner in owners:
                if owner.call:
                    owner.call.arrivals.append(request)
                else:
                    owner.late.append(request)
                    self.late.append(owner.marker)
                    self.longest_delay = max(self.longest_delay, time.monotonic() - owner.closed_at)
            scripts = (owner.call.script for owner in owners if owner.call)
            script = next(scripts, acknowledge)
        if "/moderations" in request.url:
            return RawReply(HTTPStatus.OK, {"id": "modr-a", "model": "stand-in", **_NOT_FLAGGED})
        return reply_to(request, script)

    def _owners(self, request: ReceivedRequest) -> list[_Record]:
        """Return the calls whose marker or text a request has. A batch may hold several."""
        words = words_in(reveal("\n".join(each.text for each in request_strings(request)), ""))
        markers = MARKER.findall(request.content.decode(errors="replace"))
        owners = _newest_first(self._records[each] for each in markers if each in self._records)
        known = {word for each in owners or self._open if each.is_waiting for word in each.words}
        closed = (each for word in words - known for each in self._by_word.get(word, ()))
        candidates = _newest_first([*self._open, *self._last_closed, *closed])
        is_marked = bool(owners)
        owners = owners or _likeliest(candidates, words, request)
        # A request that is no call's own may hold single values from several.
        is_excerpt = not is_marked and not any(
            2 * len(words.intersection(each.words)) > len(each.words) for each in owners
        )
        unexplained = words.difference(*(each.words for each in owners))
        for each in candidates:
            new = len(unexplained.intersection(each.words))
            # Beside a whole text, one word could be the gateway's own, or a part of a surrogate.
            if (is_excerpt and new) or (new > 1 and words.issuperset(each.words)):
                owners.append(each)
                unexplained.difference_update(each.words)
        return owners


def _newest_first(records: Iterable[_Record]) -> list[_Record]:
    return sorted(set(records), key=lambda record: -record.number)


def _likeliest(
    newest_first: list[_Record], words: set[str], request: ReceivedRequest
) -> list[_Record]:
    """Return the calls that a request with no marker most likely belongs to.

    That is the call whose text it has most of, or else one that is waiting.
    """
    shared = {call: len(words.intersection(call.words)) for call in newest_first}
    is_health_check = request.method in _READ_ONLY_METHODS and not (
        request.content or request.fault
    )
    if not shared or (is_health_check and not any(shared.values())):
        return []
    best = max(newest_first, key=lambda call: (shared[call], call.is_waiting))
    is_whole_copy = words.issuperset(best.words)
    # A short text can lose to another by a chance word, and must not go unseen for that.
    close = [
        call
        for call in newest_first
        if call.is_waiting and not best.is_waiting and 2 * shared[call] > shared[best]
        if not (is_whole_copy and words.intersection(call.words).issubset(best.words))
    ]
    return [*close, best]


_routers: dict[tuple[str, int], RequestRouter] = {}
_routers_lock = threading.Lock()


@contextmanager
def shared_router(port: int, host: str, limits: Limits) -> Iterator[RequestRouter]:
    """Yield the router for a port. Workers share it, since the gateway knows only one port."""
    with _routers_lock:
        if (host, port) not in _routers:
            _routers[host, port] = RequestRouter(port, host, limits).__enter__()
        router = _routers[host, port]
        router.users += 1
    try:
        yield router
    finally:
        with _routers_lock:
            router.users -= 1
            if not router.users:
                _routers.pop((host, port)).__exit__()
