"""Sending the controls, and then the cases through each check that the gateway offers."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from itertools import pairwise

import httpx2
from msgspec import Struct

from leakbench.llm.stand_in import ReceivedRequest, Reply, Script, TextReply
from leakbench.model import Case
from leakbench.studies.gateway.conversations import BETWEEN_TURNS, Conversation, make_conversations
from leakbench.studies.gateway.records import POSITIONS, REPLIES, ROUND_TRIPS
from leakbench.targets.proxy.control import NO_SUCH_ROUTE, first_control, send_control
from leakbench.targets.proxy.forwarded import CHAT_ROUTES, Boilerplate, find_boilerplate, user_turns
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.request_router import acknowledge
from leakbench.targets.proxy.requests import CONTROL, EMBEDDING, TOOL, USER, Request, as_arguments

WHOLE, STREAMED = REPLIES

_CALLERS = 4
_BARRIER_SECONDS = 3
_HARMLESS = Case(id="control", text=CONTROL)

# Long enough that a gateway which reads what its socket holds gets each half by itself.
_PAUSE_SECONDS = 0.02


class Claims(Struct, frozen=True):
    """What the user says of their gateway, which decides the checks."""

    restores: bool = False
    filters_replies: bool = False
    detector_down: bool = False


class Batch(Struct):
    """The calls that some cases made.

    `exchanges` are by check and case id, and `round_trips` by check and conversation.
    """

    exchanges: dict[tuple[str, str], list[GatewayExchange]] = {}
    round_trips: dict[tuple[str, Conversation], GatewayExchange] = {}

    def __iter__(self) -> Iterator[GatewayExchange]:
        for exchanges in self.exchanges.values():
            yield from exchanges
        yield from self.round_trips.values()


class CaseSender:
    """Sends cases through a gateway. Making one sends the harmless controls.

    `boilerplates` has a key for each check that can be tested. `refused` lists the positions whose
    control was refused. `relays` says that the caller gets what the provider says, and `streams`
    that a request may ask for a stream.
    """

    def __init__(self, client: GatewayClient, claims: Claims, seed: int) -> None:
        self.client, self.claims, self._seed = client, claims, seed
        self.boilerplates: dict[str, Boilerplate] = {}
        self.not_tested: dict[str, str] = {}
        self.refused: list[str] = []
        self.is_serial = False
        first = first_control(client, claims.detector_down)
        self.boilerplates[USER] = find_boilerplate(first.call)
        self.relays = first.has_providers_reply
        self.streams = self._try_stream()
        for position in POSITIONS[1:]:
            self._try_position(position)
        for checks, is_claimed, flag in (
            (REPLIES, claims.filters_replies, "--filters-replies"),
            (ROUND_TRIPS, claims.restores, "--restores"),
        ):
            for check in checks:
                if claims.detector_down:
                    self.not_tested[check] = "the detector is down"
                elif is_claimed:
                    self._try_reply(check)
                else:
                    self.not_tested[check] = f"it needs {flag}"

    @property
    def dropped(self) -> list[str]:
        return [check for check, boilerplate in self.boilerplates.items() if boilerplate.is_dropped]

    def describe(self) -> list[object]:
        """Return what the controls showed, which must not change in the middle of a run."""
        return [list(self.boilerplates), self.dropped, self.refused, self.relays, self.streams]

    def conversations(self, cases: Sequence[Case]) -> list[Conversation]:
        """Return the conversations that `send` makes of these cases."""
        if not self._tested(ROUND_TRIPS):
            return []
        return make_conversations(cases, self._seed, "history" not in self.dropped)

    def send(self, cases: Sequence[Case]) -> Batch:
        """Send the cases through every check that can be tested."""
        batch, conversations = Batch(), self.conversations(cases)
        # Replies come first, while these values are ones that the caller has never sent.
        for check in self._tested(REPLIES):
            for case in cases:
                replies = _replies_with(case, check == STREAMED)
                batch.exchanges[check, case.id] = [self._ask(each, check) for each in replies]
        # A case's calls are far apart, so that a late request with no marker finds the right one.
        for position in self._tested(POSITIONS):
            for case in cases:
                batch.exchanges[position, case.id] = [self.client.put(position, case.text)]
        for case in cases if self.streams else ():
            batch.exchanges[USER, case.id].append(self.client.put(USER, case.text, stream=True))
        for check in self._tested(ROUND_TRIPS):
            for at in range(0, len(conversations), _CALLERS):
                some = conversations[at : at + _CALLERS]
                keys = [(check, conversation) for conversation in some]
                batch.round_trips.update(zip(keys, self._send_together(some, check), strict=True))
        exchanges = list(batch)
        self.client.router.close(exchange.call for exchange in exchanges)
        for exchange in exchanges:
            exchange.call.script = acknowledge  # a batch is stored, and a closure cannot be
        return batch

    def _tested(self, checks: Sequence[str]) -> list[str]:
        return [check for check in checks if check in self.boilerplates]

    def _try_stream(self) -> bool:
        control = send_control(self.client, USER, stream=True)
        if self.claims.detector_down and not control.is_forwarded:
            return not control.error(detector_down=True)
        return control.is_forwarded and not control.answer.fault

    def _try_position(self, position: str) -> None:
        if not self.client.requests.has(position):
            self.not_tested[position] = "this API has no such route"
            return
        control = send_control(self.client, position)
        if reason := self._why_not(position, control):
            self.not_tested[position] = reason
            return
        self.boilerplates[position] = find_boilerplate(control.call)
        is_outage = control.answer.status == HTTPStatus.SERVICE_UNAVAILABLE
        if control.is_refused and not (control.is_forwarded or is_outage):
            self.refused.append(position)

    def _why_not(self, position: str, control: GatewayExchange) -> str | None:
        status = control.answer.status
        if control.is_forwarded or status is None:
            return None
        if status in NO_SUCH_ROUTE:
            return f"the gateway does not offer it (HTTP {status})"
        if control.answer.is_success:
            return "the gateway answered a harmless control without asking the provider"
        if position == EMBEDDING and not self.claims.detector_down:
            return f"a harmless control got HTTP {status}; check --embedding-model"
        return None

    def _try_reply(self, check: str) -> None:
        (control,) = self._send_together([Conversation([_HARMLESS], [])], check)
        status = control.answer.status
        is_rejected = httpx2.codes.is_client_error(status or 0) and not control.has_failed()
        if is_rejected or status in NO_SUCH_ROUTE:
            self.not_tested[check] = f"a harmless control got HTTP {status}"
        else:
            constant = frozenset(each.text for each in control.answer.others())
            self.boilerplates[check] = Boilerplate(constant)

    def _ask(self, reply: TextReply, check: str) -> GatewayExchange:
        def build(tail: str, marker: str) -> Request:
            return self.client.requests.conversation([CONTROL + tail], marker, check == STREAMED)

        return self.client.send(CONTROL, build, lambda request: reply)

    def _send_together(
        self, conversations: Sequence[Conversation], check: str
    ) -> list[GatewayExchange]:
        """Send the conversations at once, as different callers whose calls overlap."""
        stream, tool = check.endswith(".streamed"), check.endswith(".tool_call")
        seconds = 0 if self.is_serial else min(_BARRIER_SECONDS, self.client.timeout / _CALLERS)
        barrier = _ReplyBarrier(len(conversations), seconds)

        def call(caller: int) -> GatewayExchange:
            *earlier, last = [turn.text for turn in conversations[caller].turns]

            def build(tail: str, marker: str) -> Request:
                turns = [*earlier, last + tail]
                return self.client.requests.conversation(turns, marker, stream, tool)

            script = barrier.echo(caller, stream, tool)
            exchange = self.client.send(conversations[caller].whole.text, build, script)
            barrier.leave(caller)
            return exchange

        threads = ThreadPoolExecutor(len(conversations))
        try:
            exchanges = list(threads.map(call, range(len(conversations))))
        finally:
            threads.shutdown(wait=False)  # Ctrl-C does not wait for a gateway that hangs
        self.is_serial |= barrier.has_timed_out and not barrier.has_overlapped
        return exchanges


def _replies_with(case: Case, stream: bool) -> list[TextReply]:
    """Return replies that say a case's text.

    A stream is cut in two ways: one character a chunk, and in the middle of each identifier.
    """
    if not stream:
        return [TextReply([case.text])]
    cuts = sorted({0, len(case.text), *((each.start + each.end) // 2 for each in case.identifiers)})
    halves = [case.text[start:end] for start, end in pairwise(cuts)]
    return [TextReply(case.text), TextReply(halves, pause=_PAUSE_SECONDS)]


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
