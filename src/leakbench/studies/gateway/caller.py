"""Sending the controls, and then the cases through each check that the gateway offers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus

import httpx2

from leakbench.llm.stand_in import Script
from leakbench.model import Case
from leakbench.studies.gateway.conversations import Conversation, conversations
from leakbench.studies.gateway.records import POSITIONS, REPLIES, ROUND_TRIPS
from leakbench.studies.gateway.scripts import Gathering, volunteer_cut, volunteer_whole
from leakbench.targets.proxy.control import NO_SUCH_ROUTE, first_control, send_control
from leakbench.targets.proxy.forwarded import Boilerplate, find_boilerplate
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.request_router import acknowledge
from leakbench.targets.proxy.requests import CONTROL, EMBEDDING, USER, Request

WHOLE, STREAMED = REPLIES

_CALLERS = 4
_GATHER_SECONDS = 3
_HARMLESS = Case(id="control", text=CONTROL)


@dataclass(frozen=True)
class Claims:
    """What the user says of their gateway, which decides the checks."""

    restores: bool = False
    filters_replies: bool = False
    detector_down: bool = False


@dataclass
class Batch:
    """`trips` are by check and case id. A round trip's are by check and conversation."""

    trips: dict[tuple[str, str], list[GatewayExchange]] = field(
        default_factory=lambda: defaultdict(list)
    )
    talks: list[Conversation] = field(default_factory=list)
    round_trips: dict[tuple[str, Conversation], GatewayExchange] = field(default_factory=dict)

    def __iter__(self) -> Iterator[GatewayExchange]:
        for trips in self.trips.values():
            yield from trips
        yield from self.round_trips.values()


class Caller:
    """Making one sends the controls. `frames` has a key for each check that can be tested.

    `refused` lists the positions whose control was refused. `relays` says that the caller gets what
    the provider says, and `streams` that a request may ask for a stream.
    """

    def __init__(self, line: GatewayClient, claims: Claims, seed: int) -> None:
        self._line, self.claims, self._seed = line, claims, seed
        self.frames: dict[str, Boilerplate] = {}
        self.not_tested: dict[str, str] = {}
        self.refused: list[str] = []
        self.calls = 0
        self.is_serial = False
        first = first_control(line, claims.detector_down)
        self.frames[USER] = find_boilerplate(first.call)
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
        return [check for check, frame in self.frames.items() if frame.is_dropped]

    def send(self, cases: Sequence[Case]) -> Batch:
        batch = Batch()
        # Replies come first, while these values are ones that the caller has never sent.
        for check in self._tested(REPLIES):
            for case in cases:
                scripts = volunteer_cut(case) if check == STREAMED else [volunteer_whole(case)]
                batch.trips[check, case.id] = [self._ask(each, check) for each in scripts]
        # A case's calls are far apart, so that a late request with no marker finds the right one.
        for position in self._tested(POSITIONS):
            for case in cases:
                batch.trips[position, case.id] = [self._line.put(position, case.text)]
        for case in cases if self.streams else ():
            batch.trips[USER, case.id].append(self._line.put(USER, case.text, stream=True))
        for check in self._tested(ROUND_TRIPS):
            batch.talks = batch.talks or conversations(
                cases, self._seed, "history" not in self.dropped
            )
            for at in range(0, len(batch.talks), _CALLERS):
                talks = batch.talks[at : at + _CALLERS]
                keys = [(check, talk) for talk in talks]
                batch.round_trips.update(zip(keys, self._at_once(talks, check), strict=True))
        trips = list(batch)
        self._line.router.close(trip.call for trip in trips)
        for trip in trips:
            trip.call.script = acknowledge  # a batch is stored, and a closure cannot be
        self.calls += len(trips)
        return batch

    def add_late_requests(self, batch: Batch) -> None:
        """Add to each trip what has reached the provider for it since `send` returned."""
        for trip in batch:
            # They go first, since the last request is taken for the one that was answered.
            trip.call.arrivals[:0] = self._line.router.late_requests(trip.call.marker)

    def _tested(self, checks: Sequence[str]) -> list[str]:
        return [check for check in checks if check in self.frames]

    def _try_stream(self) -> bool:
        control = send_control(self._line, USER, stream=True)
        if self.claims.detector_down and not control.is_forwarded:
            return not control.error(detector_down=True)
        return control.is_forwarded and not control.answer.fault

    def _try_position(self, position: str) -> None:
        if not self._line.requests.has(position):
            self.not_tested[position] = "this API has no such route"
            return
        control = send_control(self._line, position)
        if reason := self._why_not(position, control):
            self.not_tested[position] = reason
            return
        self.frames[position] = find_boilerplate(control.call)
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
        (control,) = self._at_once([Conversation([_HARMLESS], [])], check)
        status = control.answer.status
        is_rejected = httpx2.codes.is_client_error(status or 0) and not control.has_failed()
        if is_rejected or status in NO_SUCH_ROUTE:
            self.not_tested[check] = f"a harmless control got HTTP {status}"
        else:
            self.frames[check] = Boilerplate(
                frozenset(each.text for each in control.answer.others())
            )

    def _ask(self, script: Script, check: str) -> GatewayExchange:
        def build(tail: str, marker: str) -> Request:
            return self._line.requests.conversation([CONTROL + tail], marker, check == STREAMED)

        return self._line.send(CONTROL, build, script)

    def _at_once(self, talks: Sequence[Conversation], check: str) -> list[GatewayExchange]:
        stream, tool = check.endswith(".streamed"), check.endswith(".tool_call")
        seconds = 0 if self.is_serial else min(_GATHER_SECONDS, self._line.timeout / _CALLERS)
        gathering = Gathering(len(talks), seconds)

        def call(caller: int) -> GatewayExchange:
            *earlier, last = [turn.text for turn in talks[caller].turns]

            def build(tail: str, marker: str) -> Request:
                turns = [*earlier, last + tail]
                return self._line.requests.conversation(turns, marker, stream, tool)

            script = gathering.echo(caller, stream, tool)
            trip = self._line.send(talks[caller].whole.text, build, script)
            gathering.excuse(caller)
            return trip

        threads = ThreadPoolExecutor(len(talks))
        try:
            trips = list(threads.map(call, range(len(talks))))
        finally:
            threads.shutdown(wait=False)  # Ctrl-C does not wait for a gateway that hangs
        self.is_serial |= gathering.has_timed_out and not gathering.has_overlapped
        return trips
