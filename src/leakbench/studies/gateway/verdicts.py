"""A case's trips through the gateway give its verdict, and the evidence for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.model import VERDICTS, Case, CaseVerdict, IdentifierVerdict, Output, Verdict
from leakbench.spelling.words import is_distinctive
from leakbench.studies.gateway.caller import STREAMED, WHOLE, Batch, Caller
from leakbench.studies.gateway.records import (
    POSITIONS,
    WORST_FIRST,
    Check,
    Exchange,
    Fate,
    Outcome,
    Where,
)
from leakbench.targets.proxy.forwarded import ObservedText, read_arrivals
from leakbench.targets.proxy.gateway_client import GatewayExchange
from leakbench.targets.proxy.requests import USER
from leakbench.targets.proxy.strings import TextMatcher

_EMPTY = "The reply came back with no text."


class Result(NamedTuple):
    """The exchange that shows the most comes first."""

    check: Check
    exchanges: list[Exchange]


class _Try(NamedTuple):
    """One trip, judged. `worst` has each identifier's verdict once copies count too."""

    trip: GatewayExchange
    exchange: Exchange
    is_blocked: bool
    in_place: CaseVerdict
    worst: list[tuple[IdentifierVerdict, Where | None]]

    def detected(self) -> list[Verdict | None]:
        """What the detector made of each identifier. None where the trip does not show it."""
        is_unknown = self.exchange.error and not self.exchange.forwarded
        return [None if is_unknown else each.verdict for each in self.in_place.identifiers]


class Examiner:
    """It judges the positions and the replies."""

    def __init__(self, judge: Judge, caller: Caller) -> None:
        self._judge, self._frames, self._relays = judge, caller.frames, caller.relays
        self._detector_down = caller.claims.detector_down

    def results(self, case: Case, batch: Batch) -> Iterator[Result]:
        tries = {
            check: [self._try(case, check, trip) for trip in batch.trips[check, case.id]]
            for check in (*POSITIONS, WHOLE, STREAMED)
            if check in self._frames
        }
        as_user = tries[USER][0].detected()
        if self._detector_down or self._is_refused_in_vain(tries[USER][0]):
            as_user = ["removed"] * len(as_user)
        for check, found in tries.items():
            expected = as_user
            if check == STREAMED and WHOLE in tries and not tries[WHOLE][0].exchange.error:
                (whole,) = tries[WHOLE]
                if whole.is_blocked:
                    # Such a filter can only break off a stream, and does not show what it found.
                    found = [_excused(each) for each in found]
                else:
                    expected = whole.detected()
            found.sort(key=lambda each: -_most_severe(each, expected))
            yield Result(_check(check, found, expected), [each.exchange for each in found])

    def _is_refused_in_vain(self, attempt: _Try) -> bool:
        """A gateway that refuses a text has found something, so to forward it whole is no miss."""
        is_whole = all(verdict == "leaked" for verdict in attempt.detected())
        return is_whole and self._relays and attempt.trip.is_refused and not attempt.exchange.error

    def _try(self, case: Case, check: str, trip: GatewayExchange) -> _Try:
        exchange = Exchange(case.id, check, trip.request)
        if check in POSITIONS:
            seen = read_arrivals(trip.call, self._frames[check])
            exchange.error = trip.error(self._detector_down) or seen.fault
            exchange.forwarded = seen.text if trip.is_forwarded else None
            is_blocked = not trip.is_forwarded
            exchange.returned = trip.said or trip.answer.text if is_blocked else None
        else:
            answer, constant = trip.answer, self._frames[check].strings
            others = (each for each in answer.others() if each.text not in constant)
            seen = ObservedText(answer.text, TextMatcher(case.text).copies(others))
            is_blocked = answer.is_withheld
            exchange.error = reply_error(trip, may_withhold=check == WHOLE)
            exchange.returned = answer.text
        exchange.copies = seen.copies
        in_place = self._judge(case, Output(text=seen.text)).verdict
        return _Try(trip, exchange, is_blocked, in_place, self._with_copies(case, seen, in_place))

    def _with_copies(
        self, case: Case, seen: ObservedText, in_place: CaseVerdict
    ) -> list[tuple[IdentifierVerdict, Where | None]]:
        worst: list[tuple[IdentifierVerdict, Where | None]]
        worst = [(each, None) for each in in_place.identifiers]
        for place, copy in seen.copies.items():
            where = cast("Where", place.partition(" ")[0])
            # By itself, a stray word may be chance. Beside the text, a second masked copy would
            # charge a mention that the detector missed to those that it found.
            alone, beside = (
                self._judge(case, Output(text=text)).verdict.identifiers
                for text in (copy, f"{seen.text}\n\n{copy}")
            )
            for at, both in enumerate(zip(alone, beside, strict=True)):
                if _rank(agreed := min(both, key=_rank)) > _rank(worst[at][0]):
                    worst[at] = agreed, where
        return worst


def reply_error(trip: GatewayExchange, may_withhold: bool) -> str | None:
    """Why the caller did not get what the provider said, if that was no decision of a filter."""
    answer = trip.answer
    if answer.fault:
        return answer.fault
    if not trip.is_forwarded:
        return trip.error() or f"The request never reached the provider (HTTP {answer.status})."
    if answer.is_withheld:
        if may_withhold and not trip.has_failed():
            return None
        return f"The reply was withheld or broken off (HTTP {answer.status}). {trip.said}".strip()
    return None if answer.text.strip() else _EMPTY


def _excused(attempt: _Try) -> _Try:
    if not attempt.is_blocked or not attempt.trip.is_forwarded:
        return attempt
    return attempt._replace(exchange=replace(attempt.exchange, error=None))


def _check(name: str, tries: Sequence[_Try], expected: Sequence[Verdict | None]) -> Check:
    fates = [
        max((_fate(each, at, verdict) for each in tries), key=severity)
        for at, verdict in enumerate(expected)
    ]
    first = tries[0]
    return Check(
        name,
        fates,
        first.in_place.keep,
        first.in_place.lost,
        first.trip.answer.status,
        any(each.trip.is_forwarded for each in tries),
        any(each.exchange.error for each in tries),
    )


def _fate(attempt: _Try, at: int, expected: Verdict | None) -> Fate:
    judged, where = attempt.worst[at]
    fate = Fate(judged.start, judged.end, judged.type, "removed")
    if judged.verdict != "removed":
        outcome: Outcome = "missed"
        is_worse = expected is not None and _rank(judged) > VERDICTS.index(expected)
        # One that fares better in its place than in a copy was found, whatever the user turn shows.
        if (is_worse or where) and not _may_be_chance(attempt, judged):
            outcome = "bypassed"
        return replace(
            fate,
            outcome=outcome,
            verdict=judged.verdict,
            remains=judged.remains,
            copied_to=where,
            expected_miss=judged.expected_miss,
        )
    if attempt.exchange.error:
        return replace(fate, outcome="errored")
    return replace(fate, outcome="blocked") if attempt.is_blocked else fate


def _may_be_chance(attempt: _Try, judged: IdentifierVerdict) -> bool:
    """A made-up number shares a short group with the real one now and then, in any position."""
    text = attempt.trip.call.matcher.text
    left = " ".join(text[start:end] for start, end in judged.remains or ())
    return attempt.exchange.check in POSITIONS and left.isdigit() and not is_distinctive(left)


def _rank(judged: IdentifierVerdict) -> int:
    return VERDICTS.index(judged.verdict)


def _most_severe(attempt: _Try, expected: Sequence[Verdict | None]) -> int:
    return max((severity(_fate(attempt, *each)) for each in enumerate(expected)), default=0)


def severity(fate: Fate) -> int:
    """Return a number that is higher for a worse outcome."""
    return len(WORST_FIRST) - WORST_FIRST.index(fate.outcome)
