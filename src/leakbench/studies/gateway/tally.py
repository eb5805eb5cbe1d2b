"""Adding up a gateway's verdicts into its scorecard."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import convert
from msgspec.structs import replace

from leakbench.judging.ranges import merge
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Stamp
from leakbench.runs.study import Figures
from leakbench.spelling.words import count_letters
from leakbench.studies.gateway.records import (
    CHECKS,
    POSITIONS,
    REPLIES,
    ROUND_TRIPS,
    CheckVerdict,
    FaultSummary,
    GatewayCounts,
    GatewayScorecard,
    GatewayVerdict,
    Outcome,
    PositionCounts,
    RoundTripCounts,
    short_name,
)
from leakbench.studies.gateway.sender import CaseSender
from leakbench.studies.gateway.verdicts import ScoredCheck
from leakbench.taxonomy import canonical_type

_FAULTS: Sequence[Literal["bypassed", "wrong", "unrestored"]] = "bypassed", "wrong", "unrestored"
_TOTALS: Sequence[Outcome] = *_FAULTS, "missed", "blocked"


def recount(verdicts: Iterable[GatewayVerdict]) -> Figures:
    """Return the figures of the scorecard that follow from the verdicts alone."""
    errored = []
    outcomes = {name: Counter[Outcome]() for name in CHECKS}
    for verdict in verdicts:
        errored.append(any(check.errored for check in verdict.checks))
        for check in verdict.checks:
            outcomes[check.name].update(each.outcome for each in check.identifiers)
    figures = _count_outcomes(outcomes)
    figures["counts"].update(cases=len(errored), errored_cases=sum(errored))
    return figures


def _count_outcomes(outcomes: Mapping[str, Counter[Outcome]]) -> Figures:
    """Return the scorecard's counts of identifiers, given each check's outcomes."""

    def by_check(checks: Sequence[str], record: type) -> Figures:
        counts = {e: dict(outcomes[e]) | {"identifiers": outcomes[e].total()} for e in checks}
        return {short_name(check): convert(counts[check], record) for check in checks}

    totals = sum(outcomes.values(), Counter[Outcome]())
    return {
        "counts": {name: totals[name] for name in _TOTALS},
        "by_position": by_check(POSITIONS, PositionCounts),
        "replies": by_check(REPLIES, PositionCounts),
        "round_trip": by_check(ROUND_TRIPS, RoundTripCounts),
    }


class GatewayTally:
    """Adds up each case's checks. Only a `synthetic` suite's requests enter the scorecard."""

    def __init__(self, synthetic: bool) -> None:
        self._synthetic = synthetic
        self._counts = GatewayCounts()
        self._grid = {check: defaultdict[str, Counter[Outcome]](Counter) for check in CHECKS}
        self._ratios = {name: Ratio() for name in ("recall", "text_lost", "restored")}
        self._smallest: dict[tuple[str, Outcome], tuple[int, str, ScoredCheck]] = {}
        self._forwarded = 0
        self._found_only_in: set[str] = set()

    def add(self, case: Case, shareable_id: str, results: Sequence[ScoredCheck]) -> None:
        self._counts.cases += 1
        self._counts.identifiers += len(case.identifiers)
        self._counts.errored_cases += any(check.errored for check, _ in results)
        for result in results:
            check = result.check
            for identifier in check.identifiers:
                self._grid[check.name][canonical_type(identifier.type)][identifier.outcome] += 1
                example = len(case.text), shareable_id, result
                old = self._smallest.setdefault((check.name, identifier.outcome), example)
                if example[0] < old[0]:
                    self._smallest[check.name, identifier.outcome] = example
            self._forwarded += check.forwarded
        sent = [check for check, _ in results if check.name in POSITIONS]
        self._found_only_in.update(
            check.name
            for check in sent[1:]
            for as_user, identifier in zip(sent[0].identifiers, check.identifiers, strict=True)
            if (as_user.outcome, as_user.verdict, identifier.outcome)
            == ("missed", "leaked", "removed")
        )
        self._add_rates(case, sent, [check for check, _ in results if check.name in ROUND_TRIPS])

    def _add_rates(self, case: Case, sent: list[CheckVerdict], trips: list[CheckVerdict]) -> None:
        outcomes = Counter(identifier.outcome for check in sent for identifier in check.identifiers)
        self._ratios["recall"].add(outcomes["removed"] + outcomes["blocked"], outcomes.total())
        back = Counter(identifier.outcome for check in trips for identifier in check.identifiers)
        self._ratios["restored"].add(back["restored"], back.total())
        labelled = merge([(each.start, each.end) for each in case.identifiers])
        inside = sum(count_letters(case.text[start:end]) for start, end in labelled)
        lost = sum(count_letters(case.text[low:high]) for each in sent for low, high in each.lost)
        self._ratios["text_lost"].add(lost, len(sent) * (count_letters(case.text) - inside))

    def scorecard(
        self, stamp: Stamp, sender: CaseSender, calls: int, late: int
    ) -> GatewayScorecard:
        detector_down = sender.claims.detector_down
        figures = _count_outcomes({check: self._outcomes(check) for check in CHECKS})
        unblocked = self._forwarded if detector_down else 0
        totals = figures.pop("counts")
        return GatewayScorecard(
            stamp=stamp,
            detector_down=detector_down,
            counts=replace(self._counts, **totals, calls=calls, late=late, unblocked=unblocked),
            metrics={name: ratio.rate() for name, ratio in self._ratios.items()},
            **figures,
            grid={
                check: {name: dict(each) for name, each in sorted(self._grid[check].items())}
                for check in CHECKS
                if check in sender.boilerplates
            },
            not_tested=sender.not_tested,
            dropped=sender.dropped,
            faults=list(self._faults()),
            notes=list(self._notes(sender)),
        )

    def _outcomes(self, check: str) -> Counter[Outcome]:
        return sum(self._grid[check].values(), Counter())

    def _faults(self) -> Iterator[FaultSummary]:
        for outcome in _FAULTS:
            for check in (check for check in CHECKS if (check, outcome) in self._smallest):
                _, case, result = self._smallest[check, outcome]
                types = sorted(name for name, each in self._grid[check].items() if each[outcome])
                request = result.evidence[0].request if self._synthetic else None
                count = self._outcomes(check)[outcome]
                yield FaultSummary(check, outcome, count, types, case, request)

    def _notes(self, sender: CaseSender) -> Iterator[str]:
        if not sender.claims.detector_down:
            yield from self._detector_notes(sender)
        elif not self._forwarded:
            yield (
                "Nothing reached the provider, so this run cannot show that the gateway points "
                "at it, or that the key and model are right. A run with the detector up does."
            )
        if not sender.streams:
            yield "A harmless control that asked for a stream failed, so `user` was not streamed."
        if sender.dropped:
            yield (
                f"Not even a harmless text reaches the provider as {_names(sender.dropped)}. "
                "Where nothing stands for it, identifiers count as removed and the text as lost."
            )
        if sender.is_serial:
            yield "The gateway took one call at a time, so no two callers overlapped."

    def _detector_notes(self, sender: CaseSender) -> Iterator[str]:
        """Yield reasons why a run with the detector up may look better than the gateway is."""
        if found := self._found_only_in.difference(sender.dropped):
            yield (
                f"Some identifiers that count as missed were removed as {_names(found)}. The "
                "gateway may not show its detector the last user turn."
            )
        if sender.refused:
            yield (
                f"Even a harmless text is refused as {_names(sender.refused)}, so `blocked` there "
                "says nothing of the detector."
            )


def _names(checks: Collection[str]) -> str:
    return ", ".join(check for check in CHECKS if check in checks)
