"""Adding up a gateway's verdicts into its scorecard."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, TypeVar

import msgspec

from leakbench.judging.ranges import merge
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Stamp
from leakbench.spelling.words import count_letters
from leakbench.studies.gateway.caller import Caller
from leakbench.studies.gateway.records import (
    CHECKS,
    POSITIONS,
    REPLIES,
    ROUND_TRIPS,
    Check,
    Fault,
    GatewayCounts,
    GatewayScorecard,
    Outcome,
    Passing,
    Returning,
    short_name,
)
from leakbench.studies.gateway.verdicts import Result
from leakbench.taxonomy import canonical_type

CountsT = TypeVar("CountsT", Passing, Returning)

_FAULTS: Sequence[Literal["bypassed", "wrong", "unrestored"]] = "bypassed", "wrong", "unrestored"


class GatewayTally:
    def __init__(self, synthetic: bool) -> None:
        self._synthetic = synthetic
        self._counts = GatewayCounts()
        self._grid: dict[str, dict[str, Counter[Outcome]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        self._ratios = {name: Ratio() for name in ("recall", "text_lost", "restored")}
        self._smallest: dict[tuple[str, Outcome], tuple[int, str, Result]] = {}
        self._forwarded = 0
        self._found_only_in: set[str] = set()

    def add(self, case: Case, shareable_id: str, results: Sequence[Result]) -> None:
        self._counts.cases += 1
        self._counts.identifiers += len(case.identifiers)
        self._counts.errored_cases += any(check.errored for check, _ in results)
        for result in results:
            check = result.check
            for fate in check.identifiers:
                self._grid[check.name][canonical_type(fate.type)][fate.outcome] += 1
                example = len(case.text), shareable_id, result
                old = self._smallest.setdefault((check.name, fate.outcome), example)
                if example[0] < old[0]:
                    self._smallest[check.name, fate.outcome] = example
            self._forwarded += check.forwarded
        sent = [check for check, _ in results if check.name in POSITIONS]
        self._found_only_in.update(
            check.name
            for check in sent[1:]
            for as_user, fate in zip(sent[0].identifiers, check.identifiers, strict=True)
            if (as_user.outcome, as_user.verdict, fate.outcome) == ("missed", "leaked", "removed")
        )
        self._add_rates(case, sent, results)

    def _add_rates(self, case: Case, sent: Sequence[Check], results: Sequence[Result]) -> None:
        outcomes = Counter(fate.outcome for check in sent for fate in check.identifiers)
        self._ratios["recall"].add(outcomes["removed"] + outcomes["blocked"], outcomes.total())
        back = Counter(
            fate.outcome
            for check, _ in results
            if check.name in ROUND_TRIPS
            for fate in check.identifiers
        )
        self._ratios["restored"].add(back["restored"], back.total())
        labelled = merge([(each.start, each.end) for each in case.identifiers])
        inside = sum(count_letters(case.text[start:end]) for start, end in labelled)
        lost = sum(count_letters(case.text[low:high]) for each in sent for low, high in each.lost)
        self._ratios["text_lost"].add(lost, len(sent) * (count_letters(case.text) - inside))

    def scorecard(self, stamp: Stamp, caller: Caller, late: int) -> GatewayScorecard:
        counts, detector_down = self._counts, caller.claims.detector_down
        totals = sum(map(self._outcomes, CHECKS), Counter[Outcome]())
        for outcome in ("bypassed", "missed", "blocked", "wrong", "unrestored"):
            setattr(counts, outcome, totals[outcome])
        counts.calls, counts.late = caller.calls, late
        counts.unblocked = self._forwarded if detector_down else 0
        return GatewayScorecard(
            stamp=stamp,
            detector_down=detector_down,
            counts=counts,
            metrics={name: ratio.rate() for name, ratio in self._ratios.items()},
            by_position=self._slices(POSITIONS, Passing),
            replies=self._slices(REPLIES, Passing),
            round_trip=self._slices(ROUND_TRIPS, Returning),
            grid={
                check: {name: dict(each) for name, each in sorted(self._grid[check].items())}
                for check in CHECKS
                if check in caller.frames
            },
            not_tested=caller.not_tested,
            dropped=caller.dropped,
            faults=list(self._faults()),
            notes=list(self._notes(caller)),
        )

    def _outcomes(self, check: str) -> Counter[Outcome]:
        return sum(self._grid[check].values(), Counter())

    def _slices(self, checks: Sequence[str], record: type[CountsT]) -> dict[str, CountsT]:
        slices = {}
        for check in checks:
            outcomes = self._outcomes(check)
            slices[short_name(check)] = counts = msgspec.convert(dict(outcomes), record)
            counts.identifiers = outcomes.total()
        return slices

    def _faults(self) -> Iterator[Fault]:
        for outcome in _FAULTS:
            for check in (check for check in CHECKS if (check, outcome) in self._smallest):
                _, case, result = self._smallest[check, outcome]
                types = sorted(name for name, each in self._grid[check].items() if each[outcome])
                request = result.exchanges[0].request if self._synthetic else None
                yield Fault(check, outcome, self._outcomes(check)[outcome], types, case, request)

    def _notes(self, caller: Caller) -> Iterator[str]:
        if not caller.claims.detector_down:
            yield from self._doubts(caller)
        elif not self._forwarded:
            yield (
                "Nothing reached the provider, so this run cannot show that the gateway points "
                "at it, or that the key and model are right. A run with the detector up does."
            )
        if not caller.streams:
            yield "A harmless control that asked for a stream failed, so `user` was not streamed."
        if caller.dropped:
            yield (
                f"Not even a harmless text reaches the provider as {_names(caller.dropped)}. "
                "Where nothing stands for it, identifiers count as removed and the text as lost."
            )
        if caller.is_serial:
            yield "The gateway took one call at a time, so no two callers overlapped."

    def _doubts(self, caller: Caller) -> Iterator[str]:
        """Why a run with the detector up may look better than the gateway is."""
        if found := self._found_only_in.difference(caller.dropped):
            yield (
                f"Some identifiers that count as missed were removed as {_names(found)}. The "
                "gateway may not show its detector the last user turn."
            )
        if caller.refused:
            yield (
                f"Even a harmless text is refused as {_names(caller.refused)}, so `blocked` there "
                "says nothing of the detector."
            )


def _names(checks: Collection[str]) -> str:
    return ", ".join(check for check in CHECKS if check in checks)
