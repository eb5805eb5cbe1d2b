"""Stands in for Lucairn on loopback. A real target redacts, and the "model" repeats its input."""

import threading
import time
import uuid
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

import msgspec

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.judging import Judge
from leakbench.llm.stand_in import RawReply, ReceivedRequest, StandInProvider
from leakbench.model import Case, Output
from leakbench.targets.lucairn import protocol
from leakbench.targets.lucairn.echo import is_masked_copy
from leakbench.targets.lucairn.protocol import (
    CERTIFICATES,
    MESSAGES,
    Annotation,
    Evaluation,
    ExtraRedaction,
    JobReply,
    JobRequest,
    MatchedLabel,
    MissedLabel,
    Veil,
    comparable,
)
from leakbench.targets.lucairn.signer import CertificateSigner
from leakbench.taxonomy import canonical_type

_TYPES = ("PERSON", "EMAIL", "PHONE", "LOCATION", "IBAN", "CC", "SSN", "URL", "DOB", "SECRET")
_ANY_OTHER_TYPE = "ID"
_MODEL = "leakbench-echo"
_KEPT_CERTIFICATES = 100_000
_SUMMARY = (
    "<!doctype html><title>Stand-in certificate</title><p>Request {request_id} was sanitised by "
    "leakbench's stand-in at {issued_at}. This is not a Lucairn certificate."
)


class Sanitised(NamedTuple):
    text: str
    placeholders: dict[str, str]  # by the value that each stands for


def sanitise(text: str, output: Output) -> Sanitised:
    """Return the text with a placeholder for each thing removed, as the gateway would."""
    names = {canonical_type(name): name for name in _TYPES}
    typed = [(text[span.start : span.end], span.type) for span in output.spans or ()]
    typed += [(each.value, each.type) for each in output.found or ()]
    placeholders: dict[str, str] = {}
    counts: Counter[str] = Counter()
    pieces, done = [], 0
    for start, end in Judge()(Case(id="stand-in", text=text), output).stretches(text):
        value = text[start:end]
        if value not in placeholders:
            kind = next((kind for each, kind in typed if _overlap(each, value)), "")
            name = names.get(canonical_type(kind), _ANY_OTHER_TYPE)
            counts[name] += 1
            placeholders[value] = f"[{name}_{counts[name]}]"
        pieces += [text[done:start], placeholders[value]]
        done = end
    if output.text is not None and is_masked_copy(output.text, text):
        return Sanitised(output.text, placeholders)
    return Sanitised("".join([*pieces, text[done:]]), placeholders)


def evaluate(
    ground_truth: Mapping[str, Sequence[Annotation]], fields: Mapping[str, Sanitised]
) -> Evaluation:
    matches, missed, extras = [], [], []
    for field, (_, placeholders) in fields.items():
        used = set()
        for label in ground_truth.get(field, ()):
            hits = [value for value in placeholders if _overlap(value, label.value)]
            used.update(hits)
            if hits:
                matches.append(MatchedLabel(label.type, label.value, placeholders[hits[0]]))
            else:
                missed.append(MissedLabel(label.type, label.value, field))
        extras += [ExtraRedaction(*pair) for pair in placeholders.items() if pair[0] not in used]
    total = len(matches) + len(missed)
    return Evaluation(
        total_annotations=total,
        true_positives=len(matches),
        false_negatives=len(missed),
        false_positives=len(extras),
        detection_rate=len(matches) / total if total else 0.0,
        matches=matches,
        missed=missed,
        extras=extras,
    )


def _overlap(one: str, other: str) -> bool:
    one, other = comparable(one), comparable(other)
    return bool(one and other) and (one in other or other in one)


class LucairnStandIn(StandInProvider):
    """Serves Lucairn's routes, in place of a model's, with the stand-in provider's server."""

    def __init__(self, port: int, redact: Callable[[Case], Output], limits: Limits) -> None:
        super().__init__(self.answer, port, limits=limits)
        self.signer = CertificateSigner()
        self.issued: OrderedDict[str, tuple[str, int]] = OrderedDict()
        self._redact = redact
        self._one_at_a_time = threading.Lock()

    def answer(self, request: ReceivedRequest) -> RawReply:
        request_id, _, page = request.url.removeprefix(CERTIFICATES).partition("/")
        is_job = (request.method, request.url) == ("POST", MESSAGES)
        is_lookup = request.method == "GET" and request.url.startswith(CERTIFICATES)
        if not (is_job or (is_lookup and page in ("", "summary"))):
            return _refusal(HTTPStatus.NOT_FOUND, f"POST {MESSAGES}, or GET {CERTIFICATES}ID.")
        if not any(name.lower() == "x-api-key" and value for name, value in request.headers):
            return _refusal(HTTPStatus.UNAUTHORIZED, "Send any key in x-api-key.")
        if is_lookup:
            return self._certificate(request_id, is_summary=bool(page))
        try:
            job = _read_job(request)
        except (ValueError, msgspec.ValidationError) as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))
        return RawReply(HTTPStatus.OK, msgspec.json.encode(self.do_job(job)))

    def _certificate(self, request_id: str, is_summary: bool) -> RawReply:
        if not (issued := self.issued.get(request_id)):
            return RawReply(HTTPStatus.ACCEPTED, {"status": "pending", "retry_after_seconds": 30})
        certificate = self.signer.certificate(request_id, *issued)
        if not is_summary:
            return RawReply(HTTPStatus.OK, certificate)
        page = _SUMMARY.format_map(certificate).encode()
        return RawReply(HTTPStatus.OK, page, {"Content-Type": "text/html"})

    def do_job(self, request: JobRequest) -> JobReply:
        started, request_id = time.monotonic(), f"req_{uuid.uuid4().hex}"
        reply = JobReply(protocol.COMPLETED, _MODEL, request_id)
        with self._one_at_a_time:
            try:
                fields = {name: self._sanitise(text) for name, text in request.context.items()}
            except (CallError, LeakbenchError) as error:
                return JobReply(protocol.FAILED, _MODEL, request_id, error_message=str(error))
            reply.redaction_count = sum(len(field.placeholders) for field in fields.values())
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            self.issued[request_id] = now, reply.redaction_count
            if len(self.issued) > _KEPT_CERTIFICATES:
                self.issued.popitem(last=False)
        reply.relinked = bool(request.relink_response)
        masked = [field.text for field in fields.values()]
        reply.result = "\n".join(request.context.values() if reply.relinked else masked)
        if request.mode == "proving_ground":
            reply.ground_truth_evaluation = evaluate(request.ground_truth or {}, fields)
        link = f"{self.url}{CERTIFICATES}{request_id}"
        reply.veil = Veil("available", link, f"{link}/summary")
        reply.latency_ms = round(1000 * (time.monotonic() - started))
        return reply

    def _sanitise(self, text: str) -> Sanitised:
        output = self._redact(Case(id="stand-in", text=text))
        if output.error is not None:
            raise CallError(output.error)
        return sanitise(text, output)


def _refusal(status: HTTPStatus, message: str) -> RawReply:
    return RawReply(status, {"error": {"code": status.name.lower(), "message": message}})


def _read_job(request: ReceivedRequest) -> JobRequest:
    if request.fault:
        raise ValueError(request.fault)
    job = msgspec.convert(request.body, JobRequest)
    if job.mode == "proving_ground":
        if not job.activity_id or job.ground_truth is None:
            raise ValueError("proving_ground needs `activity_id` and `ground_truth`.")
        if not job.ground_truth.keys() <= job.context.keys():
            raise ValueError("`ground_truth` names a field that `context` lacks.")
    return job
