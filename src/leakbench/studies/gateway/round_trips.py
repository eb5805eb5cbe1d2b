"""Judging round trips, in which the provider says back what it was sent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.studies.gateway.conversations import BETWEEN_TURNS, Conversation
from leakbench.studies.gateway.provider_scripts import echo_of
from leakbench.studies.gateway.records import CheckEvidence, CheckVerdict, IdentifierOutcome
from leakbench.studies.gateway.restoring import ReturnOutcome, SentValues, judge_return
from leakbench.studies.gateway.sender import Batch
from leakbench.studies.gateway.verdicts import ScoredCheck, reply_error, severity
from leakbench.targets.proxy.forwarded import Boilerplate, main_request, read_arrivals
from leakbench.targets.proxy.gateway_client import CACHED, GatewayExchange
from leakbench.targets.proxy.strings import request_strings


class _Turn(NamedTuple):
    """A case in one conversation. An identifier with nothing to restore has no outcome."""

    exchange: GatewayExchange
    evidence: CheckEvidence
    identifiers: list[IdentifierOutcome | None]


class RoundTripScorer:
    """Judges conversations. `boilerplate` is what the gateway sends with any user turn."""

    def __init__(self, judge: Judge, boilerplate: Boilerplate, values: SentValues) -> None:
        self._judge, self._boilerplate, self._values = judge, boilerplate, values

    def results(
        self, batch: Batch, sent: Mapping[str, list[ScoredCheck]]
    ) -> dict[str, list[ScoredCheck]]:
        """Return each case's round trips by its id. `sent` has its other checks."""
        turns: dict[tuple[str, str], list[_Turn]] = defaultdict(list)
        for (check, conversation), exchange in batch.round_trips.items():
            for evidence, identifiers in self._each_turn(check, conversation, exchange):
                own = _unless_known(identifiers, sent[evidence.case])
                turns[evidence.case, check].append(_Turn(exchange, evidence, own))
        results = defaultdict(list)
        for (case_id, check), found in turns.items():
            results[case_id].append(_worst(check, found))
        return results

    def _each_turn(
        self, check: str, conversation: Conversation, exchange: GatewayExchange
    ) -> Iterator[tuple[CheckEvidence, list[IdentifierOutcome]]]:
        main = main_request(exchange.call.arrivals)
        said = echo_of(main) if main else None
        error = reply_error(exchange, may_withhold=False) if main else exchange.error()
        if not main and BETWEEN_TURNS in exchange.answer.text:
            error = CACHED
        error = error or read_arrivals(exchange.call, self._boilerplate).fault
        others = (request for request in exchange.call.arrivals if request is not main)
        copies = exchange.call.matcher.copies(
            each for other in others for each in request_strings(other)
        )
        leaked = self._leaked(conversation.whole, [said, *copies.values()])
        returns = (
            ReturnOutcome("bypassed") if at in leaked else each
            for at, each in enumerate(self._returns(conversation.whole, said, exchange, error))
        )
        for turn in conversation.turns:
            identifiers = [
                IdentifierOutcome(each.start, each.end, each.type, outcome, whose=whose)
                for each, (outcome, whose) in zip(turn.identifiers, returns, strict=False)
            ]
            if any(turn is case for case in conversation.judged):
                evidence = CheckEvidence(
                    turn.id, check, exchange.request, said, exchange.answer.text, copies, error
                )
                yield evidence, identifiers

    def _returns(
        self, sent: Case, said: str | None, exchange: GatewayExchange, error: str | None
    ) -> list[ReturnOutcome]:
        if said is None:
            return [ReturnOutcome("errored" if error else "blocked")] * len(sent.identifiers)
        returns = judge_return(self._judge, self._values, sent, said, exchange.answer.text)
        if error:
            # What did arrive still shows a value that is known to be another's.
            returns = [each if each.whose else ReturnOutcome("errored") for each in returns]
        return returns

    def _leaked(self, sent: Case, texts: list[str | None]) -> set[int]:
        """Return the indexes of the identifiers that stand whole in any of these texts."""
        return {
            at
            for text in filter(None, texts)
            for at, each in enumerate(self._judge(sent, Output(text=text)).verdict.identifiers)
            if each.verdict == "leaked"
        }


def _unless_known(
    found: list[IdentifierOutcome], sent: list[ScoredCheck]
) -> list[IdentifierOutcome | None]:
    """Drop each bypass that also survives as `user` or `history`, and so is reported there."""
    known = {
        at
        for check, _ in sent
        if check.name in ("user", "history")
        for at, each in enumerate(check.identifiers)
        if each.outcome not in ("removed", "blocked")
    }
    return [None if e.outcome == "bypassed" and i in known else e for i, e in enumerate(found)]


def _worst(check: str, found: list[_Turn]) -> ScoredCheck:
    """Merge a case's conversations into one check, with the worst and shortest evidence first."""

    def interest(turn: _Turn) -> tuple[int, int]:
        worst = max(map(severity, filter(None, turn.identifiers)), default=0)
        return -worst, len(turn.evidence.forwarded or "")

    exchanges, evidence, identifiers = zip(*sorted(found, key=interest), strict=True)
    masked = (list(filter(None, each)) for each in zip(*identifiers, strict=True))
    result = CheckVerdict(
        check,
        [max(each, key=severity) for each in masked if each],
        status=exchanges[0].answer.status,
        forwarded=any(exchange.is_forwarded for exchange in exchanges),
        errored=any(each.error for each in evidence),
    )
    return ScoredCheck(result, list(evidence))
