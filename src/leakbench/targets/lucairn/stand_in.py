"""A gateway on loopback. A real target redacts, and its model repeats what it is given."""

import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import msgspec

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Case, Output
from leakbench.targets.lucairn import protocol
from leakbench.targets.lucairn.protocol import CERTIFICATES, MESSAGES, JobReply, JobRequest, Veil
from leakbench.targets.lucairn.sanitiser import Sanitised, evaluate, sanitise
from leakbench.targets.lucairn.signer import CertificateSigner
from leakbench.transport.decoding import decode_json

_MODEL = "leakbench-echo"
_KEPT_CERTIFICATES = 100_000
_SUMMARY = (
    "<!doctype html><title>Stand-in certificate</title><p>Request {request_id} was sanitised by "
    "leakbench's stand-in at {issued_at}. This is not a Lucairn certificate."
)


class LucairnStandIn(ThreadingHTTPServer):
    def __init__(self, port: int, redact: Callable[[Case], Output], limits: Limits) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.limits = limits
        self.witness = CertificateSigner()
        self.issued: OrderedDict[str, tuple[str, int]] = OrderedDict()
        self._redact = redact
        self._one_at_a_time = threading.Lock()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The default prints a traceback, which may quote document text."""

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


class _Handler(BaseHTTPRequestHandler):
    server: LucairnStandIn
    timeout = 60

    def do_POST(self) -> None:
        length, limits = self.headers.get("Content-Length", ""), self.server.limits
        if not length.isdecimal():
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > limits.reply_bytes:
            refusal = over_limit("The request's size in bytes", "reply_bytes", limits)
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, refusal)
        body = self.rfile.read(int(length))
        if not self._is_admitted(self.path == MESSAGES):
            return None
        try:
            request = _read_request(body, limits)
        except ValueError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        return self._send(HTTPStatus.OK, self.server.do_job(request))

    def do_GET(self) -> None:
        request_id, _, page = self.path.removeprefix(CERTIFICATES).partition("/")
        if not self._is_admitted(self.path.startswith(CERTIFICATES) and page in ("", "summary")):
            return
        if issued := self.server.issued.get(request_id):
            certificate = self.server.witness.certificate(request_id, *issued)
            self._send(HTTPStatus.OK, _SUMMARY.format_map(certificate) if page else certificate)
        else:
            self._send(HTTPStatus.ACCEPTED, {"status": "pending", "retry_after_seconds": 30})

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def _is_admitted(self, is_route: bool) -> bool:
        if not is_route:
            self._refuse(HTTPStatus.NOT_FOUND, f"POST {MESSAGES}, or GET {CERTIFICATES}ID.")
        elif not self.headers.get("x-api-key"):
            self._refuse(HTTPStatus.UNAUTHORIZED, "Send any key in x-api-key.")
        else:
            return True
        return False

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, {"error": {"code": status.name.lower(), "message": message}})

    def _send(self, status: HTTPStatus, value: object) -> None:
        body = value.encode() if isinstance(value, str) else msgspec.json.encode(value)
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/html" if isinstance(value, str) else "application/json"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _read_request(body: bytes, limits: Limits) -> JobRequest:
    try:
        request = msgspec.convert(decode_json(body, limits), JobRequest)
    except CallError:
        raise ValueError("The body is not JSON, or is nested too deeply.") from None
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    if request.mode == "proving_ground":
        if not request.activity_id or request.ground_truth is None:
            raise ValueError("proving_ground needs `activity_id` and `ground_truth`.")
        if not request.ground_truth.keys() <= request.context.keys():
            raise ValueError("`ground_truth` names a field that `context` lacks.")
    return request
