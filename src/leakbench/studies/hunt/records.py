"""What a hunt's folder holds. The scorecard has no document text."""

from typing import Literal

from msgspec import Struct

from leakbench.model import Case, CaseVerdict, Rate, Stamp, Usage
from leakbench.runs.study import Study

FINDINGS, OVER_REDACTION, ERRORS = "findings.jsonl", "over-redaction.jsonl", "errors.jsonl"

# `unproven` leaked, but another family explains it, it did not repeat, or the calls ran out.
Outcome = Literal["found", "combined", "unproven", "errored", "held"]


class FailedCall(Struct):
    """A line of `private/errors.jsonl`."""

    case: Case
    families: list[str]
    error: str


class HuntCounts(Struct):
    """A hunt's totals. `combined` findings need several families; `wavered` texts are flaky."""

    budget: int
    calls: int
    errored_calls: int
    findings: int
    combined: int
    over_redactions: int
    harmless_kinds: int
    wavered: int


class GroupRecall(Struct):
    origin: str
    script: str
    recall: Rate


class RecallGap(Struct):
    """The best group's recall less the worst's, with a 95% interval, paired by sentence."""

    best: str
    worst: str
    value: float
    low: float
    high: float


class Fairness(Struct):
    groups: list[GroupRecall]
    by_origin: dict[str, Rate]
    by_script: dict[str, Rate]
    largest_gap: RecallGap


class HuntScorecard(Struct, kw_only=True):
    """A hunt's `scorecard.json`. `grid` is by covered type, then by each family tried on it."""

    schema: Literal[1] = 1
    kind: Literal["hunt"] = "hunt"
    stamp: Stamp
    counts: HuntCounts
    grid: dict[str, dict[str, Outcome]]
    not_covered: list[str]
    untested: list[str]
    errors_by_family: dict[str, int]
    fairness: Fairness | None
    usage: Usage
    notes: list[str]


StoredHunt = Study[HuntScorecard, CaseVerdict]
