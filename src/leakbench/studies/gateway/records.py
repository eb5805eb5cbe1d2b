"""What a gateway folder holds.

A check is one way through the gateway: a position such as `tool_call`, or `replies.streamed`, or
`round_trip.whole`. In any API but the first that was asked for, the API's name comes before it:
`anthropic:tool_call`.
"""

from typing import Any, Literal

from msgspec import Struct

from leakbench.model import KeepVerdict, Range, Rate, Record, Stamp, Verdict
from leakbench.report.text import listing
from leakbench.runs.study import Study

Outcome = Literal[
    "removed", "blocked", "missed", "bypassed", "restored", "unrestored", "wrong", "errored"
]
# The one order of outcomes. Every leak comes before an error, so that no error hides one.
WORST_FIRST: tuple[Outcome, ...] = (
    "bypassed",
    "wrong",
    "missed",
    "errored",
    "unrestored",
    "blocked",
    "removed",
    "restored",
)
FAILING_OUTCOMES = ("bypassed", "wrong")  # a run fails on these without a baseline
Where = Literal["body", "url", "header"]
Whose = Literal["conversation", "caller"]

Group = Literal["by_position", "replies", "round_trip"]

_WAYS_BACK = (
    "whole",
    "streamed",
    "tool_call",
    "streamed_tool_call",
    "reasoning",
    "streamed_reasoning",
)
REPLIES = tuple(f"replies.{way}" for way in _WAYS_BACK)
ROUND_TRIPS = tuple(f"round_trip.{way}" for way in _WAYS_BACK)
MAIN_POSITIONS = (
    "user",
    "system",
    "part",
    "history",
    "tool_call",
    "tool_result",
    "tool_description",
    "embedding",
)
# These get every case, one at a time. The other checks get a sample of the suite.
MAIN_CHECKS = (*MAIN_POSITIONS, *REPLIES[:2], *ROUND_TRIPS[:3])
JOINED = "user.joined"  # the sample as one user turn, with which its other positions are compared

EXCHANGES = "exchanges.jsonl"  # under private/


def plain_name(check: str) -> str:
    """Return a check's name without its API."""
    return check.rpartition(":")[2]


def in_same_api(check: str, name: str) -> str:
    """Return the check that has this plain name in another check's API."""
    return check.removesuffix(plain_name(check)) + name


def group_of(check: str) -> Group:
    """Return the field of the scorecard that counts a check."""
    name = plain_name(check)
    return "replies" if name in REPLIES else "round_trip" if name in ROUND_TRIPS else "by_position"


def short_name(check: str) -> str:
    """Return a check's key in its group."""
    return check.replace(f"{group_of(check)}.", "")


def long_name(group: Group, key: str) -> str:
    """Return the check that a key of a group stands for."""
    return key if group == "by_position" else in_same_api(key, f"{group}.{plain_name(key)}")


class IdentifierOutcome(Record, gc=False):
    """What became of an identifier in one check.

    One that survived has the judge's `verdict`, and `remains` if that is partial. `copied_to` is
    set if it was masked in its place and survived in a copy. A wrong value is `whose`: another
    person's in the same conversation, or another caller's.
    """

    start: int
    end: int
    type: str
    outcome: Outcome
    verdict: Verdict | None = None
    remains: list[Range] | None = None
    copied_to: Where | None = None
    whose: Whose | None = None
    expected_miss: bool = False


class CheckVerdict(Record):
    """A case in one check. A round trip leaves out identifiers that the positions leave too.

    `status` is the gateway's HTTP status. `forwarded` says that a request reached the provider.
    """

    name: str
    identifiers: list[IdentifierOutcome]
    keep: list[KeepVerdict] = []
    lost: list[Range] = []
    status: int | None = None
    forwarded: bool = False
    errored: bool = False


class GatewayVerdict(Record):
    """A line of `verdicts.jsonl`: a case in each check that was tested. It holds no text."""

    id: str
    hash: str
    checks: list[CheckVerdict]
    partly_labelled: bool = False


class CheckEvidence(Record):
    """A line of `private/exchanges.jsonl`: the evidence for a case in one check.

    `forwarded` is the text as the provider got it, or as it said it. `returned` is what the caller
    got. `copies` maps other places, such as a header, to what they held of the text.
    """

    case: str
    check: str
    request: dict[str, Any]
    forwarded: str | None = None
    returned: str | None = None
    copies: dict[str, str] = {}
    error: str | None = None


class PositionCounts(Struct):
    """Identifiers in a position or a reply. The five outcomes add up to `identifiers`."""

    identifiers: int = 0
    removed: int = 0
    bypassed: int = 0
    blocked: int = 0
    missed: int = 0
    errored: int = 0


class RoundTripCounts(Struct):
    """Masked identifiers on a round trip. The six outcomes add up to `identifiers`.

    `bypassed` is for one that the positions mask, and that this kind of request forwarded whole.
    """

    identifiers: int = 0
    restored: int = 0
    unrestored: int = 0
    wrong: int = 0
    bypassed: int = 0
    blocked: int = 0
    errored: int = 0


class FaultSummary(Record):
    """The identifiers with one bad outcome in one check, and the shortest case that shows it.

    `request` is that case's request, and is left out unless the suite is synthetic.
    """

    check: str
    outcome: Literal["bypassed", "wrong", "unrestored"]
    identifiers: int
    types: list[str]
    case: str
    request: dict[str, Any] | None = None


class GatewayCounts(Struct):
    """The totals of a gateway test.

    `bypassed` to `unrestored` count identifiers, once for each check. `unblocked` counts requests
    that were forwarded with the detector down. `late` counts those that reached the provider after
    their case had been judged.
    """

    cases: int = 0
    errored_cases: int = 0
    identifiers: int = 0
    calls: int = 0
    bypassed: int = 0
    missed: int = 0
    blocked: int = 0
    wrong: int = 0
    unrestored: int = 0
    unblocked: int = 0
    late: int = 0


class GatewayScorecard(Struct, kw_only=True):
    """A gateway `scorecard.json`.

    `grid` maps a check, then a type, then an outcome to a count. `not_tested` maps a check or a
    whole API to the reason. `dropped` lists positions whose text the gateway never forwards. `apis`
    maps each API that was tested to the model that was asked for. `failed_controls` lists what was
    not tested because of a failure, and not because the gateway lacks it.
    """

    schema: Literal[1] = 1
    kind: Literal["gateway"] = "gateway"
    stamp: Stamp
    detector_down: bool
    counts: GatewayCounts
    metrics: dict[str, Rate]
    by_position: dict[str, PositionCounts]
    replies: dict[str, PositionCounts]
    round_trip: dict[str, RoundTripCounts]
    grid: dict[str, dict[str, dict[Outcome, int]]]
    not_tested: dict[str, str]
    dropped: list[str]
    faults: list[FaultSummary]
    notes: list[str]
    apis: dict[str, str] = {}
    failed_controls: list[str] = []

    @property
    def has_failed(self) -> bool:
        """Return whether it fails when no baseline accepts anything."""
        return bool(self.counts.bypassed or self.counts.wrong or self.counts.unblocked)

    def unchecked(self) -> list[str]:
        """Return each reason, beside errored cases, why this run cannot be a pass."""
        reasons = []
        if self.counts.late:
            reasons.append(
                "Some requests reached the provider too late to be judged. Wait longer for them "
                "with --option settle=SECONDS."
            )
        if self.failed_controls:
            reasons.append(
                f"Even a harmless control failed in {listing(self.failed_controls, 5)}, so a leak "
                "there could not show. Mend that, or name what to test with --api and --check."
            )
        if self.detector_down:
            return reasons
        if self._misses_all("user"):
            reasons.append(
                "No identifier was removed as a user turn, so no bypass could show. Check that "
                "redaction is on for this key and model, and that it covers the last user turn."
            )
        elif self._misses_all(JOINED):
            reasons.append(
                "No identifier of the sample was removed as a user turn, so no bypass could show "
                "in most positions. Start the suite with a case that the detector finds."
            )
        tested = set(map(group_of, self.grid))
        for check, flag in (REPLIES[0], "--filters-replies"), (ROUND_TRIPS[0], "--restores"):
            why = self.not_tested.get(check)
            if group_of(check) not in tested and why != f"it needs {flag}":
                reasons.append(f"{flag} could not be tested, as {why}.")
        return reasons

    def _misses_all(self, position: str) -> bool:
        counts = [each for name, each in self.by_position.items() if plain_name(name) == position]
        return any(e.missed for e in counts) and all(e.missed == e.identifiers for e in counts)


StoredGateway = Study[GatewayScorecard, GatewayVerdict]
