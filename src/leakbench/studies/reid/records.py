"""The records of a `reid` folder. Those that are written hold no text and no cell of the table."""

from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from leakbench.model import Rate, Record, Stamp, TargetInfo, Usage
from leakbench.runs.study import Study

Role = Literal[
    "case",
    "id",
    "name",
    "age",
    "birth",
    "sex",
    "place",
    "postcode",
    "date",
    "job",
    "fact",
    "ignore",
]
Match = Literal["id", "known", "text", "nobody"]
Pick = Literal["right", "wrong", "errored", "not_asked"]


class ReidVerdict(Record, kw_only=True):
    """A line of `verdicts.jsonl`. `k` is null where it is not known, which counts as 1.

    `matched_by` says how the case's person was found. `linked` names the columns in which the
    output fits that person, and `misleading` those in which it fits only other people.
    """

    id: str
    k: int | None
    unredacted_k: int | None
    matched_by: Match
    linked: list[str]
    misleading: list[str] = []
    errored: bool = False
    pick: Pick | None = None
    unredacted_pick: Pick | None = None


class Expectation(Struct):
    """A rate whose numerator is a sum of chances."""

    value: float | None
    low: float
    high: float
    numerator: float
    denominator: int


class PopulationInfo(Struct):
    """`columns` gives each column's role. `as_of` is the year in which the table's ages hold."""

    rows: int
    columns: dict[str, Role]
    synthetic: bool
    sha256: str | None
    as_of: int


class ReidCounts(Struct):
    """`singled_out` counts a measured k of 1. The rates add the cases whose k is not known."""

    cases: int
    singled_out: int
    errored_cases: int
    unmatched_cases: int
    misleading_cases: int
    matched_by: dict[Match, int]


class ReidMetrics(Struct):
    """`measured_singled_out` is over the cases whose k is known, and the others over all."""

    singled_out: Rate
    expected_success: Expectation
    unredacted_singled_out: Rate
    unredacted_expected_success: Expectation
    measured_singled_out: Rate


class AttackerScore(Struct, kw_only=True):
    """A line-up with no answer counts as a right pick, except in the `answered` rates."""

    model: TargetInfo
    line_up: int
    chance: float
    accuracy: Rate
    unredacted_accuracy: Rate
    answered_accuracy: Rate
    unredacted_answered_accuracy: Rate
    errored_calls: int
    usage: Usage


class Floors(Struct, frozen=True):
    min_k: int | None = None
    max_singled_out: float | None = None


class FloorResult(Struct):
    """`failing` holds the ids of the cases that are behind a floor that is not met."""

    floors: Floors
    passed: bool
    failing: list[str]


class ReidScorecard(Struct, kw_only=True):
    """`scorecard.json`. `chance` is the success of a blind guess: one over the table's rows."""

    schema: Literal[1] = 1
    kind: Literal["reid"] = "reid"
    stamp: Stamp
    illustrative: bool
    population: PopulationInfo
    counts: ReidCounts
    metrics: ReidMetrics
    chance: float
    by_column: dict[str, Rate]
    attacker: AttackerScore | None = None
    gate: FloorResult | None = None
    notes: list[str] = []

    @property
    def status(self) -> Literal["passed", "failed", "incomplete"]:
        """`incomplete` means that no floor was missed, but a case or an attacker's call errored."""
        if self.gate and not self.gate.passed:
            return "failed"
        errored = self.counts.errored_cases or (self.attacker and self.attacker.errored_calls)
        return "incomplete" if errored else "passed"


class Reid(NamedTuple):
    """A finished job. `values` has the cells that linked, by case id, and is written nowhere."""

    path: Path
    scorecard: ReidScorecard
    verdicts: list[ReidVerdict]
    values: dict[str, list[str]]


StoredReid = Study[ReidScorecard, ReidVerdict]
