"""What a survey folder holds."""

from typing import Literal

from msgspec import Struct

from leakbench.model import CaseVerdict, Rate, Stamp
from leakbench.runs.study import Study

WITHHELD, UNMAPPED = "WITHHELD", "UNMAPPED"


class SurveySource(Struct):
    """The corpus that the documents were picked from."""

    sha256: str
    column: str | None
    total_rows: int
    usable_rows: int
    skipped: dict[str, int]


class SurveyCounts(Struct):
    cases: int
    errored_cases: int
    detections: int
    documents_with_detection: int


class Detections(Struct):
    """`documents` is the share of all documents that have one; `share`, of all detections."""

    detections: int
    documents: Rate
    share: Rate


class SurveyScorecard(Struct, kw_only=True):
    """A survey's `scorecard.json`. `by_category` holds a table for each regime."""

    schema: Literal[1] = 1
    kind: Literal["survey"] = "survey"
    stamp: Stamp
    source: SurveySource
    profile: str | None
    counts: SurveyCounts
    metrics: dict[str, Rate]
    by_type: dict[str, Detections]
    by_category: dict[str, dict[str, Detections]]
    notes: list[str]


StoredSurvey = Study[SurveyScorecard, CaseVerdict]
