"""Defines the Lucairn gateway's routes and messages."""

from typing import Any, Literal

from leakbench.model import Record

MESSAGES = "/api/v1/proxy/messages"
CERTIFICATES = "/api/v1/veil/certificate/"
COMPLETED, FAILED = "JOB_STATUS_COMPLETED", "JOB_STATUS_FAILED"


class Annotation(Record):
    """Holds a label. Its offsets count UTF-16 code units."""

    type: str
    value: str
    start: int
    end: int


class JobRequest(Record):
    prompt_template: str
    context: dict[str, str]
    mode: Literal["live", "proving_ground"] | None = None
    model: str | None = None
    max_tokens: int | None = None
    relink_response: bool | None = None
    activity_id: str | None = None
    ground_truth: dict[str, list[Annotation]] | None = None


class MatchedLabel(Record):
    annotation_type: str
    annotation_value: str
    redacted_as: str = ""


class MissedLabel(Record):
    type: str
    value: str
    field: str = ""


class ExtraRedaction(Record):
    original: str
    placeholder: str = ""


class Evaluation(Record):
    true_positives: int
    total_annotations: int | None = None
    false_negatives: int | None = None
    false_positives: int | None = None
    detection_rate: float | None = None
    matches: list[MatchedLabel] | None = None
    missed: list[MissedLabel] | None = None
    extras: list[ExtraRedaction] | None = None


class Veil(Record):
    status: str = ""
    certificate_url: str = ""
    summary_url: str = ""


class JobReply(Record):
    """Holds a finished job, or the receipt for one that is still running."""

    status: str
    model_used: str | None = None
    request_id: str | None = None
    latency_ms: float | None = None
    status_url: str | None = None
    result: Any = None
    error_message: str | None = None
    relinked: bool | None = None
    dlp_redacted: bool | None = None
    redaction_count: int | None = None
    ground_truth_evaluation: Evaluation | None = None
    veil: Veil | None = None


def comparable(value: str) -> str:
    """Return the form in which the gateway compares a label with what it redacted."""
    return " ".join(value.lower().split())
