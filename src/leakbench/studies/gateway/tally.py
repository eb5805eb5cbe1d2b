"""Adding up a gateway's verdicts into its scorecard."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import convert
from msgspec.structs import replace

from leakbench.judging.ranges import merge
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Stamp
from leakbench.report.text import listing
from leakbench.runs.study import Figures
from leakbench.spelling.words import count_letters
from leakbench.studies.gateway.failures import FAILURES
from leakbench.studies.gateway.plan import Plan
from leakbench.studies.gateway.records import (
    MAIN_CHECKS,
    CheckVerdict,
    FaultSummary,
    GatewayCounts,
    GatewayScorecard,
    GatewayVerdict,
    Group,
    Outcome,
    PositionCounts,
    RoundTripCounts,
    group_of,
    long_name,
    plain_name,
    short_name,
)
from leakbench.studies.gateway.sender import CaseSender
from leakbench.studies.gateway.verdicts import ScoredCheck
from leakbench.taxonomy import canonical_type

_FAULTS: Sequence[Literal["bypassed", "wrong", "unrestored"]] = "bypassed", "wrong", "unrestored"
_TOTALS: Sequence[Outcome] = *_FAULTS, "missed", "blocked"
_COUNTS: dict[Group, type] = {
    "by_position": PositionCounts,
    "replies": PositionCounts,
    "round_trip": RoundTripCounts,
}


def recount(scorecard: GatewayScorecard, verdicts: Iterable[GatewayVerdict]) -> Figures:
    """Return the figures of the scorecard that follow from the verdicts alone."""
    errored = []
    listed = (long_name(group, key) for group in _COUNTS for key in getattr(scorecard, group))
    outcomes = defaultdict(Counter, {check: Counter[Outcome]() for check in listed})
    for verdict in verdicts:
        errored.append(any(check.errored for check in verdict.checks))
        for check in verdict.checks:
            outcomes[check.name].update(each.outcome for each in check.identifiers)
    figures = _count_outcomes(outcomes)
    figures["counts"].update(cases=len(errored), errored_cases=sum(errored))
    return figures


def _count_outcomes(outcomes: Mapping[str, Counter[Outcome]]) -> Figures:
    """Return the scorecard's counts of identifiers, given each check's outcomes."""
    totals = sum(outcomes.values(), Counter[Outcome]())
    figures: Figures = {group: {} for group in _COUNTS}
    for check, each in outcomes.items():
        group, counts = group_of(check), dict(each) | {"identifiers": each.total()}
        figures[group][short_name(check)] = convert(counts, _COUNTS[group])
    return figures | {"counts": {name: totals[name] for name in _TOTALS}}


class GatewayTally:
    """Adds up each case's checks. Only a `synthetic` suite's requests enter the scorecard."""

    def __init__(self, synthetic: bool) -> None:
        self._synthetic = synthetic
        self._counts = GatewayCounts()
        self._grid: dict[str, dict[str, Counter[Outcome]]] = {}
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
            by_type = self._grid.setdefault(check.name, defaultdict(Counter))
            for identifier in check.identifiers:
                by_type[canonical_type(identifier.type)][identifier.outcome] += 1
                example = len(case.text), shareable_id, result
                old = self._smallest.setdefault((check.name, identifier.outcome), example)
                if example[0] < old[0]:
                    self._smallest[check.name, identifier.outcome] = example
            self._forwarded += check.forwarded
        sent = [check for check, _ in results if group_of(check.name) == "by_position"]
        self._found_only_in.update(
            check.name
            for check in sent[1:]
            if check.name in MAIN_CHECKS
            for as_user, identifier in zip(sent[0].identifiers, check.identifiers, strict=True)
            if (as_user.outcome, as_user.verdict, identifier.outcome)
            == ("missed", "leaked", "removed")
        )
        trips = [check for check, _ in results if group_of(check.name) == "round_trip"]
        self._add_rates(case, sent, trips)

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
        plan = sender.plan
        detector_down = plan.claims.detector_down
        untried = [
            e for e in plan.boilerplates if plain_name(e) in FAILURES and e not in self._grid
        ]
        tested = [check for check in plan.boilerplates if check not in untried]
        figures = _count_outcomes(
            {check: self._outcomes(check) for check in (*MAIN_CHECKS, *tested)}
        )
        unblocked = self._forwarded if detector_down else 0
        totals = figures.pop("counts")
        return GatewayScorecard(
            stamp=stamp,
            detector_down=detector_down,
            counts=replace(self._counts, **totals, calls=calls, late=late, unblocked=unblocked),
            metrics={name: ratio.rate() for name, ratio in self._ratios.items()},
            **figures,
            grid={
                check: {name: dict(e) for name, e in sorted(self._grid.get(check, {}).items())}
                for check in tested
            },
            not_tested=plan.not_tested
            | dict.fromkeys(untried, "no second call followed a failure"),
            dropped=plan.dropped,
            faults=list(self._faults(tested)),
            notes=list(self._notes(sender)),
            apis=plan.models,
            failed_controls=plan.failed_controls,
        )

    def _outcomes(self, check: str) -> Counter[Outcome]:
        return sum(self._grid.get(check, {}).values(), Counter())

    def _faults(self, checks: Sequence[str]) -> Iterator[FaultSummary]:
        for outcome in _FAULTS:
            for check in (check for check in checks if (check, outcome) in self._smallest):
                _, case, result = self._smallest[check, outcome]
                types = sorted(name for name, each in self._grid[check].items() if each[outcome])
                request = result.evidence[0].request if self._synthetic else None
                count = self._outcomes(check)[outcome]
                yield FaultSummary(check, outcome, count, types, case, request)

    def _notes(self, sender: CaseSender) -> Iterator[str]:
        plan = sender.plan
        if not plan.claims.detector_down:
            yield from self._detector_notes(plan)
        elif not self._forwarded:
            yield (
                "Nothing reached the provider, so this run cannot show that the gateway points "
                "at it, or that the key and model are right. A run with the detector up does."
            )
        if len(sender.sample) < self._counts.cases and set(self._grid).difference(MAIN_CHECKS):
            yield (
                f"Every case went in the main checks. The others got a sample of "
                f"{len(sender.sample):,}, which has every type."
            )
        for check in plan.boilerplates:
            if plain_name(check) == "user" and check not in plan.streams:
                yield (
                    "A harmless control that asked for a stream failed, so "
                    f"`{check}` was not streamed."
                )
        if plan.dropped:
            yield (
                f"Not even a harmless text reaches the provider as {_names(plan.dropped)}. "
                "Where nothing stands for it, identifiers count as removed and the text as lost."
            )
        if sender.is_serial:
            yield "The gateway took one call at a time, so no two callers overlapped."

    def _detector_notes(self, plan: Plan) -> Iterator[str]:
        """Yield reasons why a run with the detector up may look better than the gateway is."""
        if found := self._found_only_in.difference(plan.dropped):
            yield (
                f"Some identifiers that count as missed were removed as {_names(sorted(found))}. "
                "The gateway may not show its detector the last user turn."
            )
        if plan.refused:
            yield (
                f"Even a harmless text is refused as {_names(plan.refused)}, so `blocked` there "
                "says nothing of the detector."
            )


def _names(checks: Sequence[str]) -> str:
    return listing(checks, 5)
