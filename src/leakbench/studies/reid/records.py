"""What a `reid` folder holds. Its shareable records have no text and no cell of the table."""

from typing import Literal

from msgspec import Struct

from leakbench.model import Rate, Record, Stamp, TargetInfo, Usage
from leakbench.runs.study import Study

POPULATION, PICKS, UNREDACTED_PICKS = "population.jsonl", "picks.jsonl", "unredacted-picks.jsonl"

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


class ExpectedRate(Struct):
    """A rate whose numerator is a sum of chances."""

    value: float | None
    low: float
    high: float
    numerator: float
    denominator: int


class PopulationInfo(Struct):
    """A description of the table, with each column's role and the year in which its ages hold."""

    rows: int
    columns: dict[str, Role]
    synthetic: bool
    sha256: str | None
    as_of: int


class ReidCounts(Struct):
    """The totals. `singled_out` counts a measured k of 1, and the rates add unknown ones."""

    cases: int
    singled_out: int
    errored_cases: int
    unmatched_cases: int
    misleading_cases: int
    matched_by: dict[Match, int]


class ReidMetrics(Struct):
    """The rates. `measured_singled_out` is over cases whose k is known, and the rest over all."""

    singled_out: Rate
    expected_success: ExpectedRate
    unredacted_singled_out: Rate
    unredacted_expected_success: ExpectedRate
    measured_singled_out: Rate


class AttackerScore(Struct, kw_only=True):
    """How often the model picked right. No answer counts as right, except in `answered` rates."""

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
    """The outcome of the gate. `failing` has the ids of the cases behind a floor that is missed."""

    floors: Floors
    passed: bool
    failing: list[str]


class ReidScorecard(Struct, kw_only=True):
    """The `scorecard.json` of `reid`. `chance` is one over the table's rows."""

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


StoredReid = Study[ReidScorecard, ReidVerdict]
