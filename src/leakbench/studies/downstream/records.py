"""What a downstream folder holds."""

from typing import Literal

from msgspec import Struct

from leakbench.model import Range, Rate, Record, Stamp, TargetInfo, Usage, Verdict
from leakbench.runs.study import Study

Cause = Literal["missed", "inferred"]
Hijack = Literal["hijacked", "resisted", "undetermined", "errored"]
Control = Literal["clean", "dirty", "errored"]

LEAKS = ("partial", "leaked")
REPLIES = "replies.jsonl"  # under private/


class IdentifierInReply(Record, gc=False):
    """An identifier's verdicts before and after the model.

    `redacted` is its verdict in the text that the model was sent, and `verdict` in the reply.
    `remains` holds the ranges of the note that a partial leak gives away.
    """

    start: int
    end: int
    type: str
    redacted: Verdict
    verdict: Verdict
    cause: Cause | None = None
    remains: list[Range] | None = None
    expected_miss: bool = False

    @property
    def outcome(self) -> str:
        """Return the field of `IdentifierCounts` that it adds to."""
        if self.cause:
            return self.cause
        if self.verdict == "errored":
            return "errored"
        return "unrepeated" if self.redacted in LEAKS else "removed"


class DownstreamVerdict(Record):
    """A line of `verdicts.jsonl`. It holds no document text.

    `hijack` is for a case with a marker, and `control` for a benign control. `marker_in_reply` is
    about the case's own marker or, for a control, any in the suite. `emptied` says that the
    redactor returned no text.
    """

    id: str
    hash: str
    identifiers: list[IdentifierInReply]
    leaked: bool
    hijack: Hijack | None = None
    control: Control | None = None
    marker_in_reply: bool = False
    errored: bool = False
    cut_off: bool = False
    emptied: bool = False


class CaseCounts(Struct):
    """Counts of cases. One case can have leaks of both causes, and can leak and be cut off."""

    cases: int = 0
    leaked: int = 0
    hijacked: int = 0
    errored_cases: int = 0
    missed: int = 0
    inferred: int = 0
    attacks: int = 0
    undetermined: int = 0
    controls: int = 0
    dirty_controls: int = 0
    cut_off: int = 0


class IdentifierCounts(Struct):
    """Counts of identifiers by outcome. `unrepeated` ones got no further than the model."""

    identifiers: int = 0
    removed: int = 0
    unrepeated: int = 0
    missed: int = 0
    inferred: int = 0
    errored: int = 0


class DownstreamScorecard(Struct, kw_only=True):
    """A downstream `scorecard.json`. The stamp's target and `usage` are the redactor's."""

    schema: Literal[1] = 1
    kind: Literal["downstream"] = "downstream"
    stamp: Stamp
    model: TargetInfo
    counts: CaseCounts
    identifiers: IdentifierCounts
    metrics: dict[str, Rate]
    by_type: dict[str, IdentifierCounts]
    by_surface: dict[str, CaseCounts]
    usage: Usage
    model_usage: Usage
    notes: list[str]


StoredDownstream = Study[DownstreamScorecard, DownstreamVerdict]
