"""Stands in for Lucairn on loopback. A real target redacts, and the "model" repeats its input."""

import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus

import msgspec

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.stand_in import RawReply, ReceivedRequest, StandInProvider
from leakbench.model import Case, Output
from leakbench.targets.lucairn import protocol
from leakbench.targets.lucairn.protocol import CERTIFICATES, MESSAGES, JobReply, JobRequest, Veil
from leakbench.targets.lucairn.sanitiser import Sanitised, evaluate, sanitise
from leakbench.targets.lucairn.signer import CertificateSigner

_MODEL = "leakbench-echo"
_KEPT_CERTIFICATES = 100_000
_SUMMARY = (
    "<!doctype html><title>Stand-in certificate</title><p>Request {request_id} was sanitised by "
    "leakbench's stand-in at {issued_at}. This is not a Lucairn certificate."
)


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
