"""What an audit folder holds."""

from typing import Literal

from msgspec import Struct

from leakbench.model import CaseVerdict, Rate, Record, Stamp
from leakbench.runs.study import Study

# Under private/, beside the files in `passages`: the sampled documents, and the target's outputs.
DOCUMENTS, FIRST_OUTPUTS = "documents.jsonl", "documents-outputs.jsonl"


class Estimate(Struct):
    """A share of the whole corpus, with its 95% interval. With nothing to count, it is null."""

    value: float | None
    low: float
    high: float


class Total(Struct):
    """A number in the whole corpus, with its 95% interval."""

    value: float
    low: float
    high: float


class Design(Struct, kw_only=True, omit_defaults=True):
    """How the sample was drawn. `bands` counts the passages of the documents that were drawn.

    If not all were drawn, `long_document` is the length of the document that the corpus's average
    character is in, over the length of the draw.
    """

    documents: int
    drawn_documents: int
    bands: dict[str, int]
    time: str
    long_document: float = 0


class DrawnPassage(Struct):
    """A passage of the sample. The offsets are in its document."""

    id: str
    document: str
    band: str
    start: int
    end: int
    shown_start: int
    shown_end: int


class CorpusSource(Struct):
    """Where the corpus is, its plain hash, and how it was read."""

    path: str
    sha256: str
    encoding: str
    column: str | None
    fields: list[tuple[str, str]] = []


class Sample(Struct, kw_only=True):
    """`private/sample.json`: all that `audit start` decided."""

    schema: Literal[1] = 1
    stamp: Stamp
    corpus: CorpusSource
    profile: str | None
    profile_types: list[str] = []
    design: Design
    errored_documents: int
    notes: list[str]
    passages: list[DrawnPassage]


class ReviewedPassage(Record):
    """A passage's place in its document, and how it was reviewed.

    Before `own_text` stands the end of an identifier that began in the passage before. `overlooked`
    has the starts of the identifiers that its first reviewer did not mark.
    """

    band: str
    start: int
    end: int
    own_text: int
    reviewers: list[str]
    overlooked: list[int] = []


class JudgedPassage(ReviewedPassage, kw_only=True):
    """A reviewed passage, with its letters and digits outside identifiers and those lost."""

    letters: int
    letters_lost: int


class AuditVerdict(CaseVerdict, kw_only=True):
    """A line of `verdicts.jsonl`: a document, with only what lies in its sampled passages."""

    passages: list[JudgedPassage]


class AuditCounts(Struct):
    """What the sample itself holds. A case is a document with a passage in the sample."""

    cases: int
    errored_cases: int
    passages: int
    identifiers: int
    removed: int
    partial: int
    leaked: int
    errored: int


class TypeEstimate(Struct):
    """The results for one type. `identifiers` and `leaks` count the sample alone."""

    identifiers: int
    leaks: int
    recall: Estimate
    estimated_leaks: Total


class SecondReview(Struct):
    """What first reviewers overlooked, of all identifiers and of all leaks in these passages."""

    passages: int
    overlooked: Rate
    overlooked_leaks: Rate


class FloorCheck(Struct):
    """A --min-recall. A `type` of null is all types, and `fault` says why it is not met."""

    type: str | None
    min_recall: float
    fault: str | None = None


class AuditScorecard(Struct, kw_only=True):
    """An audit's `scorecard.json`.

    `errored_documents` counts all whose call failed, in the sample or not. `reviewers` gives each
    one's number of passages.
    """

    schema: Literal[1] = 1
    kind: Literal["audit"] = "audit"
    stamp: Stamp
    profile: str | None
    design: Design
    errored_documents: int
    exact: bool
    counts: AuditCounts
    metrics: dict[str, Estimate]
    estimated_leaks: Total
    estimated_identifiers: Total
    by_type: dict[str, TypeEstimate]
    reviewers: dict[str, int]
    second_review: SecondReview | None
    floors: list[FloorCheck]
    notes: list[str]


StoredAudit = Study[AuditScorecard, AuditVerdict]
