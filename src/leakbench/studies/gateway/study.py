"""The `gateway` study and its gate. Each case in each check is an entry of the baseline."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from leakbench.report.document import Document, Status
from leakbench.runs.baseline import RANKS, Entry, Header, Observation, Outcome
from leakbench.runs.changes import WHOLE_RUN, Change
from leakbench.runs.gate import GateResult, hold_to_baseline
from leakbench.runs.repeats import keep_outcome
from leakbench.runs.study import Figures
from leakbench.studies.gateway.records import (
    EXCHANGES,
    GatewayScorecard,
    GatewayVerdict,
    IdentifierOutcome,
    StoredGateway,
    group_of,
)
from leakbench.studies.gateway.tally import recount
from leakbench.studies.gateway.view import view

_CALL, _REQUEST = "call", "request"
_IN_PLACE_OF = {"bypassed": "removed", "wrong": "restored"}


class GatewayRun(StoredGateway):
    """A finished test of a gateway."""

    kind = "gateway"
    scorecard_type = GatewayScorecard
    verdict_type = GatewayVerdict
    private_files = (EXCHANGES,)
    has_gate = True

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: GatewayScorecard, verdicts: Iterable[GatewayVerdict]) -> Figures:
        return recount(scorecard, verdicts)

    def status(self) -> Status:
        card = self.scorecard
        if card.has_failed:
            return "failed"
        return "incomplete" if card.unchecked() or self.was_already_finished else super().status()

    def count_gate_entries(self) -> int:
        return sum(len(verdict.checks) for verdict in self.verdicts())

    def case_of_entry(self, id: str) -> str:
        return id.rpartition("/")[0]  # an entry's id is CASE/CHECK

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        """Gate the test.

        A bypass or a wrong value that the baseline lacks is a loss, even in an added case. Only a
        new baseline takes them in with no reason given.
        """
        card = self.scorecard
        observations = [now for e in self.verdicts() for now in _observe(e, card.detector_down)]
        entries = [each.entry for each in observations]

        def tighten(old: dict[str, Entry]) -> dict[str, Entry]:
            return old | {now.id: e for now in entries if (e := _expected(old.get(now.id), now))}

        stricter = tighten if baseline.exists() else None
        result = hold_to_baseline(header, observations, baseline, update, accept, stricter)
        unchecked = [Change("errored", WHOLE_RUN, reason) for reason in card.unchecked()]
        return result.with_changes([*result.changes, *unchecked])


def _observe(verdict: GatewayVerdict, detector_down: bool) -> Iterator[Observation]:
    for check in verdict.checks:
        checks: dict[str, Outcome] = {}
        if group_of(check.name) == "round_trip":
            # Every identifier has a line, so that one more that is masked is no change of labels.
            checks = dict.fromkeys(map(_name, verdict.checks[0].identifiers), "unmasked")
        for each in check.identifiers:
            is_missed = each.outcome == "missed"
            checks[_name(each)] = each.verdict if is_missed and each.verdict else each.outcome
        for keep in check.keep:
            checks[f"keep label at {keep.start}-{keep.end}"] = keep_outcome(keep.kept)
        checks[_CALL] = "errored" if check.errored else "clean"
        if detector_down:
            checks[_REQUEST] = "bypassed" if check.forwarded else "blocked"
        lost = [] if verdict.partly_labelled else check.lost
        remains = {
            _name(each): each.remains or [(each.start, each.end)]
            for each in check.identifiers
            if checks[_name(each)] in ("partial", "bypassed")
        }
        entry = Entry(f"{verdict.id}/{check.name}", verdict.hash, checks, lost, remains=remains)
        expected = {_name(each) for each in check.identifiers if each.expected_miss}
        yield Observation(entry, lost_again=lost, expected_misses=expected)


def _name(identifier: IdentifierOutcome) -> str:
    return f"{identifier.type} at {identifier.start}-{identifier.end}"


def _expected(before: Entry | None, now: Entry) -> Entry | None:
    """Return the entry to hold a check to, if that is stricter than the baseline's own."""
    is_new = before is None or before.dropped
    held = before or now
    if is_new:
        held = replace(now, accepted=held.accepted)
    raised: dict[str, Outcome] = {
        name: "blocked" if name == _REQUEST else _IN_PLACE_OF[outcome]
        for name, outcome in now.checks.items()
        if isinstance(outcome, str)
        and outcome in _IN_PLACE_OF
        and (is_new or _would_hide(held.checks.get(name), outcome))
    }
    return replace(held, checks=held.checks | raised) if raised else None


def _would_hide(before: Outcome | None, fault: str) -> bool:
    """Return whether the gate would take this fault for a gain over another kind of fault."""
    return isinstance(before, str) and before != fault and RANKS[before] >= RANKS[fault]
