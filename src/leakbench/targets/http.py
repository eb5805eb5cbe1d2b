"""Implements `http://…` and `https://…`, which post each text to a service as JSON."""

import json
import ssl
import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from http import HTTPStatus
from typing import Any

import httpx2
import msgspec

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Name, Output, TargetInfo
from leakbench.spelling.json_text import is_json
from leakbench.targets.command_line import require_program, split_command
from leakbench.targets.replies import OUTPUT_SHAPES, bad_reply, read_output, read_output_at
from leakbench.targets.stamping import digest_of
from leakbench.targets.standalone.shapes import record_fields
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.credentials import Credentials, check_headers
from leakbench.transport.decoding import decode_json
from leakbench.transport.http import Endpoint, Response, tls_context
from leakbench.transport.json_templates import fill, follow, placeholders
from leakbench.transport.urls import parse_url, public_url, url_secrets

_DEFAULT_BODY = {"id": "{id}", "text": "{text}"}
_FIX = (
    f"Answer with {OUTPUT_SHAPES}, or set the option `reply` to the path of the text or the spans "
    "in the service's JSON, such as result.text."
)
_PARSED_FIX = "Answer with the redacted object, or set the option `reply` to its path."


class ServiceOptions(Options, frozen=True):
    """Holds the options of every target that is reached over HTTP."""

    headers: dict[str, str] | None = None
    ca_bundle: Name | None = None
    client_cert: Name | None = None
    client_key: Name | None = None

    def __post_init__(self) -> None:
        check_headers(self.headers or {})
        if self.client_key and not self.client_cert:
            raise LeakbenchError("`client_key` needs `client_cert`. Set both.")

    def tls(self) -> ssl.SSLContext:
        return tls_context(self.ca_bundle, self.client_cert, self.client_key)


class SpanFields(Options, frozen=True):
    """Holds the dotted path of each part of a span, in a service's own JSON."""

    start: Name = "start"
    end: Name | None = None
    length: Name | None = None
    type: Name = "type"
    score: Name = "score"

    def __post_init__(self) -> None:
        if self.end and self.length:
            raise LeakbenchError("`span_fields` takes `end` or `length`. Leave one out.")

    def read(self, span: Any) -> dict[str, Any]:
        start, end = _offset(span, self.start), _offset(span, self.length or self.end or "end")
        fields = {"start": start, "end": start + end if self.length else end}
        for name, path in ("type", self.type), ("score", self.score):
            with suppress(LookupError):
                fields[name] = follow(span, path)
        return fields


def _offset(span: Any, path: str) -> int:
    with suppress(LookupError, msgspec.ValidationError):
        # Protocol buffers write a 64-bit number as a string.
        return msgspec.convert(follow(span, path), int, strict=False)
    raise bad_reply(f"a span has no whole number at {path}", "Check the option `span_fields`.")


class HttpOptions(ServiceOptions, frozen=True):
    body: dict[str, Any] | None = None
    reply: Name | None = None
    span_fields: SpanFields | None = None
    token_command: str | None = None
    parsed: bool = False


class _SharedConnection:
    """Holds the TLS context and the credentials that all workers share.

    A TLS context is slow to make, and a new token may void the last one.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.opened: tuple[ssl.SSLContext, Credentials] | None = None

    def __reduce__(self) -> tuple[type["_SharedConnection"], tuple[()]]:
        """Pickle as an empty instance, so that another process opens its own."""
        return _SharedConnection, ()


class Http(Target):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = options = setup.read_options(HttpOptions)
        self._url = parse_url(f"{setup.kind}:{setup.rest}")
        default = "{text}" if options.parsed else _DEFAULT_BODY
        self._body = default if options.body is None else options.body
        self._token_command = None
        if options.token_command is not None:
            self._token_command = split_command(options.token_command, "`token_command`")
        if "text" not in placeholders(self._body):
            raise LeakbenchError(
                '`body` has no place for the text. Set one of its values to "{text}".'
            )
        if self._url.scheme != "https" and (options.ca_bundle or options.client_cert):
            raise LeakbenchError("`ca_bundle` and `client_cert` are for TLS. Use an https:// URL.")
        self.host = self._url.host
        self.info = _info(self._url, options)
        self._shared = _SharedConnection()

    def load(self, cleanup: ExitStack) -> Call:
        shared, timeout = self._shared, self._setup.timeout
        with shared.lock:
            tls, credentials = shared.opened = shared.opened or self._open()
        endpoint = cleanup.enter_context(closing(Endpoint(self._url, tls, self._setup.limits)))

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            record = json.loads(text) if self._options.parsed and is_json(text) else text
            body = fill(self._body, {"id": id, "text": record, "known": dict(known)})
            sent = credentials.headers
            response = endpoint.post(body, sent, timeout)
            if response.status == HTTPStatus.UNAUTHORIZED and self._token_command:
                with shared.lock:
                    if credentials.headers is sent:  # or another worker has just done it
                        credentials.refresh()
                response = endpoint.post(body, credentials.headers, timeout)
            _check_status(response, credentials)
            output = self._read(decode_json(response.body, self._setup.limits), id, record)
            output.error = output.error and credentials.hide(output.error)
            return output

        return call

    def _open(self) -> tuple[ssl.SSLContext, Credentials]:
        options, command = self._options, self._token_command
        tls = options.tls()
        if command:
            require_program(command)
        secrets = url_secrets(self._url)
        return tls, Credentials(options.headers or {}, command, secrets, self._setup.timeout)

    def _read(self, value: Any, id: str, record: Any) -> Output:
        path = self._options.reply
        if self._options.parsed:
            if path and path != "." and isinstance(value, dict) and value.get("error"):
                return Output(error=str(value["error"]))
            to_fields = partial(record_fields, record=record)
            return read_output_at(path or "", value, None, _PARSED_FIX, to_fields)
        if fields := self._options.span_fields:
            _rename_spans(value, path or "", fields)
        if path is None and not isinstance(value, dict):
            return read_output(value, None, _FIX)  # which refuses a bare string or list
        # A service with a shape of its own may have an `id` of its own too.
        own_id = id if path is None and self._options.body is None else None
        return read_output_at(path or "", value, own_id, _FIX)


def _rename_spans(reply: Any, path: str, fields: SpanFields) -> None:
    """Give our own field names to the spans at `path`, or to those of the output there."""
    with suppress(LookupError):  # reading the reply says what is missing
        part = follow(reply, path)
        spans = part["spans"] if isinstance(part, dict) else part
        if isinstance(spans, list):
            spans[:] = map(fields.read, spans)


def _info(url: httpx2.URL, options: HttpOptions) -> TargetInfo:
    """Describe the target for the stamp by names alone, since any value can be a key."""
    stamp = {
        "body_sha256": options.body and digest_of(options.body),
        "reply": options.reply,
        "parsed": options.parsed,
        "span_fields": msgspec.to_builtins(options.span_fields),
        "headers": sorted(options.headers or ()),
        "token_command": options.token_command is not None,
        "ca_bundle": options.ca_bundle is not None,
        "client_cert": options.client_cert is not None,
        "query_sha256": url.query and digest_of(url.query.decode()),
    }
    return TargetInfo(public_url(url), config={key: value for key, value in stamp.items() if value})


def _check_status(response: Response, credentials: Credentials) -> None:
    if httpx2.codes.is_redirect(response.status):
        raise CallError(f"HTTP {response.status}. Redirects are not followed: name the final URL.")
    if not httpx2.codes.is_success(response.status):
        raise credentials.status_error(response.status, response.body)
