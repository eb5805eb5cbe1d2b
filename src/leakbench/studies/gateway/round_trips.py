"""A batch's conversations give each case its round-trip checks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.studies.gateway.caller import Batch
from leakbench.studies.gateway.conversations import BETWEEN_TURNS, Conversation
from leakbench.studies.gateway.records import Check, Exchange, Fate
from leakbench.studies.gateway.restoring import Return, Values, judge_return
from leakbench.studies.gateway.scripts import echo_of
from leakbench.studies.gateway.verdicts import Result, reply_error, severity
from leakbench.targets.proxy.forwarded import Boilerplate, main_request, read_arrivals
from leakbench.targets.proxy.gateway_client import CACHED, GatewayExchange
from leakbench.targets.proxy.strings import request_strings


class _Turn(NamedTuple):
    """A case in one conversation. An identifier with nothing to restore has no fate."""

    trip: GatewayExchange
    exchange: Exchange
    fates: list[Fate | None]


class RoundTrips:
    def __init__(self, judge: Judge, frame: Boilerplate) -> None:
        """`frame` is what the gateway sends with any user turn."""
        self._judge, self._frame = judge, frame
        self._values = Values()

    def results(self, batch: Batch, sent: Mapping[str, list[Result]]) -> dict[str, list[Result]]:
        """By case id, as is `sent`, which holds the results of the positions."""
        self._values.add(talk.whole for talk in batch.talks)
        told: dict[tuple[str, str], list[_Turn]] = defaultdict(list)
        for (check, talk), trip in batch.round_trips.items():
            for exchange, fates in self._each_turn(check, talk, trip):
                own = _unless_known(fates, sent[exchange.case])
                told[exchange.case, check].append(_Turn(trip, exchange, own))
        results = defaultdict(list)
        for (case_id, check), found in told.items():
            results[case_id].append(_worst(check, found))
        return results

    def _each_turn(
        self, check: str, talk: Conversation, trip: GatewayExchange
    ) -> Iterator[tuple[Exchange, list[Fate]]]:
        main = main_request(trip.call.arrivals)
        said = echo_of(main) if main else None
        error = reply_error(trip, may_withhold=False) if main else trip.error()
        if not main and BETWEEN_TURNS in trip.answer.text:
            error = CACHED
        error = error or read_arrivals(trip.call, self._frame).fault
        others = (request for request in trip.call.arrivals if request is not main)
        copies = trip.call.matcher.copies(
            each for other in others for each in request_strings(other)
        )
        leaked = self._leaked(talk.whole, [said, *copies.values()])
        returns = (
            Return("bypassed") if at in leaked else each
            for at, each in enumerate(self._returns(talk.whole, said, trip, error))
        )
        for turn in talk.turns:
            fates = [
                Fate(label.start, label.end, label.type, each.outcome, whose=each.whose)
                for label, each in zip(turn.identifiers, returns, strict=False)
            ]
            if any(turn is case for case in talk.judged):
                exchange = Exchange(
                    turn.id, check, trip.request, said, trip.answer.text, copies, error
                )
                yield exchange, fates

    def _returns(
        self, sent: Case, said: str | None, trip: GatewayExchange, error: str | None
    ) -> list[Return]:
        if said is None:
            return [Return("errored" if error else "blocked")] * len(sent.identifiers)
        returns = judge_return(self._judge, self._values, sent, said, trip.answer.text)
        if error:
            # What did arrive still shows a value that is known to be another's.
            returns = [each if each.whose else Return("errored") for each in returns]
        return returns

    def _leaked(self, sent: Case, texts: list[str | None]) -> set[int]:
        """Return the indexes of the identifiers that stand whole in any of these texts."""
        return {
            at
            for text in filter(None, texts)
            for at, each in enumerate(self._judge(sent, Output(text=text)).verdict.identifiers)
            if each.verdict == "leaked"
        }


def _unless_known(fates: list[Fate], sent: list[Result]) -> list[Fate | None]:
    """One that also survives as a user turn or in the history has been reported there."""
    known = {
        at
        for check, _ in sent
        if check.name in ("user", "history")
        for at, fate in enumerate(check.identifiers)
        if fate.outcome not in ("removed", "blocked")
    }
    return [
        None if fate.outcome == "bypassed" and at in known else fate
        for at, fate in enumerate(fates)
    ]


def _worst(check: str, found: list[_Turn]) -> Result:
    """The evidence is in order: the worst first, and of those the shortest."""

    def interest(turn: _Turn) -> tuple[int, int]:
        worst = max((severity(fate) for fate in turn.fates if fate), default=0)
        return -worst, len(turn.exchange.forwarded or "")

    trips, exchanges, fates = zip(*sorted(found, key=interest), strict=True)
    masked = ([fate for fate in each if fate] for each in zip(*fates, strict=True))
    result = Check(
        check,
        [max(each, key=severity) for each in masked if each],
        status=trips[0].answer.status,
        forwarded=any(trip.is_forwarded for trip in trips),
        errored=any(exchange.error for exchange in exchanges),
    )
    return Result(result, list(exchanges))
