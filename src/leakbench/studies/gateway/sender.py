"""Sending the cases through each check that the gateway offers."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

from msgspec import Struct

from leakbench.llm.stand_in import CHAT_ROUTES, ReceivedRequest, Reply, Script, TextReply
from leakbench.model import Case
from leakbench.studies.gateway.conversations import (
    BETWEEN_TURNS,
    Conversation,
    make_conversations,
    two_callers,
)
from leakbench.studies.gateway.failures import FAILURES
from leakbench.studies.gateway.plan import Plan
from leakbench.studies.gateway.records import MAIN_CHECKS, in_same_api, plain_name
from leakbench.studies.gateway.replies import WayBack
from leakbench.studies.gateway.sample import BETWEEN_CASES, join_cases
from leakbench.targets.proxy.forwarded import user_turns
from leakbench.targets.proxy.gateway_client import GatewayExchange
from leakbench.targets.proxy.request_router import acknowledge
from leakbench.targets.proxy.requests import USER, Request

_CALLERS = 4
_BARRIER_SECONDS = 3


class Batch(Struct):
    """The calls that some cases made.

    `exchanges` are by check and case id, and `round_trips` by check and conversation. `joined` are
    by check, and each holds all the cases whose ids are in `sample`.
    """

    sample: list[str] = []
    exchanges: dict[tuple[str, str], list[GatewayExchange]] = {}
    joined: dict[str, GatewayExchange] = {}
    round_trips: dict[tuple[str, Conversation], GatewayExchange] = {}

    def __iter__(self) -> Iterator[GatewayExchange]:
        for exchanges in self.exchanges.values():
            yield from exchanges
        yield from self.joined.values()
        yield from self.round_trips.values()


class CaseSender:
    """Sends cases through a gateway. Only those whose ids are in `sample` go in every check."""

    def __init__(self, plan: Plan, sample: Collection[str], seed: int) -> None:
        self.plan, self.sample, self._seed = plan, sample, seed
        self.is_serial = False

    def turns(self, cases: Sequence[Case]) -> Iterator[Case]:
        """Yield every turn of the conversations that `send` makes of these cases."""
        for check in self.plan.tested("round_trip"):
            for conversation in self._conversations(cases, check):
                yield from conversation.turns

    def send(self, cases: Sequence[Case]) -> Batch:
        """Send the cases through every check that can be tested."""
        plan, sample = self.plan, self._sampled(cases)
        batch = Batch([case.id for case in sample])
        # Replies come first, while these values are ones that the caller has never sent.
        for check in plan.tested("replies"):
            way, client = WayBack.of(check), plan.clients[check]
            for case in cases if check in MAIN_CHECKS else sample:
                replies = _replies_with(case, way)
                batch.exchanges[check, case.id] = [way.ask(client, each) for each in replies]
        positions = plan.tested("by_position")
        failures = [check for check in positions if plain_name(check) in FAILURES]
        for check in positions:
            if check in MAIN_CHECKS or plain_name(check) == USER:
                self._send_each(cases, check, batch)
            elif sample and check not in failures:
                self._send_joined(sample, check, batch)
        for check in plan.streams:
            for case in cases:
                streamed = plan.clients[check].put(USER, case.text, stream=True)
                batch.exchanges[check, case.id].append(streamed)
        for check in plan.tested("round_trip"):
            conversations = self._conversations(cases, check)
            for at in range(0, len(conversations), _CALLERS):
                some = conversations[at : at + _CALLERS]
                keys = [(check, conversation) for conversation in some]
                batch.round_trips.update(zip(keys, self._send_together(some, check), strict=True))
        # These come last, since a gateway may stop using a provider that has failed.
        if sample:
            self._send_failures(join_cases(sample, BETWEEN_CASES).text, failures, batch)
        exchanges = list(batch)
        plan.client.router.close(exchange.call for exchange in exchanges)
        for exchange in exchanges:
            exchange.call.script = acknowledge  # a batch is stored, and a closure cannot be
        return batch

    def _sampled(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if case.id in self.sample]

    def _conversations(self, cases: Sequence[Case], check: str) -> list[Conversation]:
        earlier_turns = {in_same_api(check, name) for name in ("history", "history.user")}
        turns_arrive = earlier_turns.isdisjoint(self.plan.dropped)
        if check in MAIN_CHECKS:
            return make_conversations(cases, self._seed, turns_arrive)
        return two_callers(self._sampled(cases), self._seed, turns_arrive)

    def _send_each(self, cases: Sequence[Case], check: str, batch: Batch) -> None:
        # A case's calls are far apart, so that a late request with no marker finds the right one.
        put = partial(self.plan.clients[check].put, plain_name(check))
        batch.exchanges.update(((check, case.id), [put(case.text)]) for case in cases)

    def _send_joined(self, sample: Sequence[Case], check: str, batch: Batch) -> None:
        text = join_cases(sample, BETWEEN_CASES).text
        joined = batch.joined[check] = self.plan.clients[check].put(plain_name(check), text)
        # A refusal may be for the length, or for one case, and says nothing of the others.
        if sample[1:] and not joined.is_forwarded and not self.plan.claims.detector_down:
            self._send_each(sample, check, batch)

    def _send_failures(self, text: str, checks: Sequence[str], batch: Batch) -> None:
        """Send each kind of failure in all APIs at once, since a gateway pauses before a retry."""
        for name, failure in FAILURES.items():
            same = [check for check in checks if plain_name(check) == name]
            calls = [partial(failure.send, self.plan.clients[check], text) for check in same]
            batch.joined.update(zip(same, _at_once(calls), strict=True))

    def _send_together(
        self, conversations: Sequence[Conversation], check: str
    ) -> list[GatewayExchange]:
        """Send the conversations at once, as different callers whose calls overlap."""
        way, client = WayBack.of(check), self.plan.clients[check]
        seconds = 0 if self.is_serial else min(_BARRIER_SECONDS, client.timeout / _CALLERS)
        barrier = _ReplyBarrier(len(conversations), seconds)

        def call(caller: int) -> GatewayExchange:
            *earlier, last = [turn.text for turn in conversations[caller].turns]

            def build(tail: str, marker: str) -> Request:
                turns = [*earlier, last + tail]
                return client.requests.conversation(turns, marker, way.is_stream, way.is_tool_call)

            script = barrier.echo(caller, way)
            exchange = client.send(conversations[caller].whole.text, build, script)
            barrier.leave(caller)
            return exchange

        exchanges = _at_once([partial(call, caller) for caller in range(len(conversations))])
        self.is_serial |= barrier.has_timed_out and not barrier.has_overlapped
        return exchanges


def _at_once(calls: Sequence[Callable[[], GatewayExchange]]) -> list[GatewayExchange]:
    threads = ThreadPoolExecutor(len(calls) or 1)
    try:
        return list(threads.map(lambda call: call(), calls))
    finally:
        threads.shutdown(wait=False)  # Ctrl-C does not wait for a gateway that hangs


def _replies_with(case: Case, way: WayBack) -> list[TextReply]:
    """Return replies that say a case's text.

    A stream is cut in two ways: one character a chunk, and in the middle of each identifier.
    """
    if not way.is_stream:
        return [way.saying(case.text)]
    cuts = sorted({0, len(case.text), *((each.start + each.end) // 2 for each in case.identifiers)})
    halves = [case.text[start:end] for start, end in pairwise(cuts)]
    return [way.saying(case.text), way.saying_slowly(halves)]


def echo_of(request: ReceivedRequest) -> str:
    return BETWEEN_TURNS.join(user_turns(request))


class _ReplyBarrier:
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

    def echo(self, caller: int, way: WayBack) -> Script:
        def script(request: ReceivedRequest) -> Reply:
            if request.route in CHAT_ROUTES:
                self._hold(caller)
            return way.saying(echo_of(request))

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
