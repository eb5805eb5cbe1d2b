"""Judging what a gateway forwarded in each position, and what it left in replies."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.model import VERDICTS, Case, CaseVerdict, IdentifierVerdict, Output, Verdict
from leakbench.spelling.words import is_distinctive
from leakbench.studies.gateway.failures import FAILURES
from leakbench.studies.gateway.plan import Plan
from leakbench.studies.gateway.records import (
    JOINED,
    REPLIES,
    WORST_FIRST,
    CheckEvidence,
    CheckVerdict,
    IdentifierOutcome,
    Outcome,
    Where,
    group_of,
    in_same_api,
    plain_name,
)
from leakbench.studies.gateway.sample import BETWEEN_CASES, join_cases, split_check
from leakbench.studies.gateway.sender import Batch
from leakbench.targets.proxy.forwarded import ObservedText, read_arrivals
from leakbench.targets.proxy.gateway_client import GatewayExchange
from leakbench.targets.proxy.requests import USER
from leakbench.targets.proxy.strings import TextMatcher

_UNFOUND = ("leaked", None)
_EMPTY = "The reply came back with no text."


class ScoredCheck(NamedTuple):
    """A case's verdict in one check, and its evidence with the most telling first."""

    check: CheckVerdict
    evidence: list[CheckEvidence]


class _Attempt(NamedTuple):
    """One judged call. `worst` has each identifier's verdict once copies count too."""

    exchange: GatewayExchange
    evidence: CheckEvidence
    is_blocked: bool
    in_place: CaseVerdict
    worst: list[tuple[IdentifierVerdict, Where | None]]

    def detected(self) -> list[Verdict | None]:
        """Return the detector's verdict on each identifier, or None if the call hides it."""
        is_unknown = self.evidence.error and not self.evidence.forwarded
        return [None if is_unknown else each.verdict for each in self.in_place.identifiers]


class GatewayScorer:
    """Judges the positions and the replies."""

    def __init__(self, judge: Judge, plan: Plan) -> None:
        self._judge, self._plan, self._boilerplates = judge, plan, plan.boilerplates
        self._detector_down = plan.claims.detector_down

    def results(self, cases: Sequence[Case], batch: Batch) -> dict[str, list[ScoredCheck]]:
        """Return each case's checks by its id."""
        results: dict[str, dict[str, ScoredCheck]] = {}
        as_user = {}
        for case in cases:
            attempts = {
                check: [self._attempt(case, check, each) for each in exchanges]
                for check in self._boilerplates
                if (exchanges := batch.exchanges.get((check, case.id)))
            }
            as_user[case.id] = self._best(
                e[0] for k, e in attempts.items() if plain_name(k) == USER
            )
            results[case.id] = dict(_alone(attempts, as_user[case.id]))
        sample = [case for case in cases if case.id in batch.sample]
        alone = [verdict for case in sample for verdict in as_user[case.id]]
        for joined in self._joined(sample, batch, alone):
            for case, check in zip(sample, split_check(joined.check, sample), strict=True):
                own = ScoredCheck(check, [replace(each, case=case.id) for each in joined.evidence])
                # After a refusal the cases went one by one. That counts, unless it came late.
                if check.name not in results[case.id] or check.forwarded:
                    results[case.id][check.name] = own
        return {
            id: [found[check] for check in self._boilerplates if check in found]
            for id, found in results.items()
        }

    def _joined(
        self, sample: Sequence[Case], batch: Batch, alone: list[Verdict | None]
    ) -> Iterator[ScoredCheck]:
        whole = join_cases(sample, BETWEEN_CASES)
        attempts = {name: self._attempt(whole, name, each) for name, each in batch.joined.items()}
        # A detector may find other things in a longer text, but one that loses most was skipped.
        turns = [each for check, each in attempts.items() if plain_name(check) == JOINED]
        expected = self._best(each for each in turns if each.exchange.is_forwarded)
        found = [e for e, own in zip(expected, alone, strict=False) if own not in _UNFOUND]
        if not expected or 2 * sum(each in _UNFOUND for each in found) > len(found):
            expected = alone
        for check, attempt in attempts.items():
            scored = _worst(check, [attempt], expected)
            is_untried = plain_name(check) in FAILURES and len(attempt.exchange.call.arrivals) < 2
            if not is_untried or any(e.outcome == "bypassed" for e in scored.check.identifiers):
                yield scored

    def _best(self, user_turns: Iterable[_Attempt]) -> list[Verdict | None]:
        """Return each identifier's best verdict in any API, so that a skipped API shows."""
        found = [
            ["removed"] * len(each.worst)
            if self._detector_down or self._is_refused_but_forwarded(each)
            else each.detected()
            for each in user_turns
        ]
        return [
            min(filter(None, each), key=VERDICTS.index, default=None)
            for each in zip(*found, strict=True)
        ]

    def _is_refused_but_forwarded(self, attempt: _Attempt) -> bool:
        """Return whether the gateway refused a text and yet forwarded it whole.

        To refuse it, the detector must have found something, so this is no miss.
        """
        is_whole = all(verdict == "leaked" for verdict in attempt.detected())
        is_refused = attempt.evidence.check in self._plan.relays and attempt.exchange.is_refused
        return is_whole and is_refused and not attempt.evidence.error

    def _attempt(self, case: Case, check: str, exchange: GatewayExchange) -> _Attempt:
        evidence = CheckEvidence(case.id, check, exchange.request)
        if group_of(check) == "by_position":
            seen = read_arrivals(exchange.call, self._boilerplates[check])
            evidence.error = exchange.error(self._detector_down) or seen.fault
            evidence.forwarded = seen.text if exchange.is_forwarded else None
            is_blocked = not exchange.is_forwarded
            evidence.returned = exchange.said or exchange.answer.text if is_blocked else None
        else:
            answer, constant = exchange.answer, self._boilerplates[check].strings
            others = (each for each in answer.others() if each.text not in constant)
            seen = ObservedText(answer.text, TextMatcher(case.text).copies(others))
            is_blocked = answer.is_withheld
            evidence.error = reply_error(exchange, may_withhold="streamed" not in check)
            evidence.returned = answer.text
        evidence.copies = seen.copies
        in_place = self._judge(case, Output(text=seen.text)).verdict
        worst = self._with_copies(case, seen, in_place)
        return _Attempt(exchange, evidence, is_blocked, in_place, worst)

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


def _alone(
    attempts: dict[str, list[_Attempt]], as_user: list[Verdict | None]
) -> Iterator[tuple[str, ScoredCheck]]:
    """Compare a case's positions with the user turn, and its replies with the whole reply."""
    for check, found in attempts.items():
        expected, plain = as_user, in_same_api(check, REPLIES[0])
        if group_of(check) == "replies" and check != plain and plain in attempts:
            (whole,) = attempts[plain]
            if whole.is_blocked and not whole.evidence.error:
                # Such a filter can only break off a stream, and does not show what it found.
                found = [_without_error(each) for each in found]
            elif not whole.evidence.error:
                expected = whole.detected()
        yield check, _worst(check, found, expected)


def reply_error(exchange: GatewayExchange, may_withhold: bool) -> str | None:
    """Return why the caller did not get the provider's reply, unless a filter decided that."""
    answer = exchange.answer
    if answer.fault:
        return answer.fault
    if not exchange.is_forwarded:
        return exchange.error() or f"The request never reached the provider (HTTP {answer.status})."
    if answer.is_withheld:
        if may_withhold and not exchange.has_failed():
            return None
        cause = f"The reply was withheld or broken off (HTTP {answer.status})."
        return f"{cause} {exchange.said}".strip()
    return None if answer.text.strip() else _EMPTY


def _without_error(attempt: _Attempt) -> _Attempt:
    if not attempt.is_blocked or not attempt.exchange.is_forwarded:
        return attempt
    return attempt._replace(evidence=replace(attempt.evidence, error=None))


def _worst(name: str, attempts: list[_Attempt], expected: Sequence[Verdict | None]) -> ScoredCheck:
    """Merge a case's calls into one check, with the worst evidence first."""
    judged = [(each, [_outcome(each, *e) for e in enumerate(expected)]) for each in attempts]
    judged.sort(key=lambda pair: -max(map(severity, pair[1]), default=0))
    calls, outcomes = zip(*judged, strict=True)
    check = CheckVerdict(
        name,
        [max(each, key=severity) for each in zip(*outcomes, strict=True)],
        calls[0].in_place.keep,
        calls[0].in_place.lost,
        calls[0].exchange.answer.status,
        any(each.exchange.is_forwarded for each in calls),
        any(each.evidence.error for each in calls),
    )
    return ScoredCheck(check, [each.evidence for each in calls])


def _outcome(attempt: _Attempt, at: int, expected: Verdict | None) -> IdentifierOutcome:
    judged, where = attempt.worst[at]
    label = judged.start, judged.end, judged.type
    if judged.verdict == "removed":
        safe: Outcome = "blocked" if attempt.is_blocked else "removed"
        return IdentifierOutcome(*label, "errored" if attempt.evidence.error else safe)
    is_worse = expected is not None and _rank(judged) > VERDICTS.index(expected)
    # One that fares better in its place than in a copy was found, whatever the user turn shows.
    is_bypass = (is_worse or where) and not _may_be_chance(attempt, judged)
    outcome: Outcome = "bypassed" if is_bypass else "missed"
    return IdentifierOutcome(
        *label, outcome, judged.verdict, judged.remains, where, expected_miss=judged.expected_miss
    )


def _may_be_chance(attempt: _Attempt, judged: IdentifierVerdict) -> bool:
    """Return whether only a short group of digits remains, as a made-up number may share."""
    text = attempt.exchange.call.matcher.text
    left = " ".join(text[start:end] for start, end in judged.remains or ())
    is_position = group_of(attempt.evidence.check) == "by_position"
    return is_position and left.isdigit() and not is_distinctive(left)


def _rank(judged: IdentifierVerdict) -> int:
    return VERDICTS.index(judged.verdict)


def severity(identifier: IdentifierOutcome) -> int:
    """Return a number that is higher for a worse outcome."""
    return len(WORST_FIRST) - WORST_FIRST.index(identifier.outcome)
