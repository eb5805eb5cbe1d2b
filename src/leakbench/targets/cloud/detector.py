"""Provides the base class of the cloud detectors.

An SDK builds, signs and parses each request, and `CloudDetector.send` carries it. So these targets
keep the same deadline, size limit and rules for proxies and redirects as any other service.
"""

import importlib
import re
import time
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, closing
from http import HTTPStatus
from types import ModuleType
from typing import Any

import httpx2

from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.prompts import chunk_ranges
from leakbench.model import Name, Output, Range, Span, TargetInfo
from leakbench.targets.catalogue import built_in_kinds
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.credentials import EXCERPT_CHARACTERS, hide_secrets
from leakbench.transport.errors import EarlyRefusalError, TimedOutError
from leakbench.transport.http import Endpoint, Response, tls_context
from leakbench.transport.retry import RetryPolicy
from leakbench.transport.urls import parse_url, public_url

_SECRET_HEADERS = ("authorization", "x-amz-security-token", "ocp-apim-subscription-key")
_PACKING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
# AWS refuses a key with HTTP 400.
_REFUSED_KEY = re.compile(rb"AccessDenied|ExpiredToken|InvalidSignature|UnrecognizedClient")


class CloudOptions(Options, frozen=True):
    endpoint: Name | None = None
    ca_bundle: Name | None = None


class CloudDetector(Target):
    """Sends a text to a detector in pieces that fit, and joins what it finds in them."""

    piece_bytes: int
    access_fix: str  # what to check when the service refuses the caller
    retry = RetryPolicy(backoff=(0.5, 1, 2), statuses={429, 500, 502, 503, 504})

    def __init__(
        self, setup: Setup, options: CloudOptions, endpoint: str, stamp: Mapping[str, Any]
    ) -> None:
        self._setup = setup
        self._ca_bundle = options.ca_bundle
        self._response: Response | None = None
        self.url = url = parse_url(endpoint if "://" in endpoint else f"https://{endpoint}")
        if url.scheme not in ("http", "https") or url.query or url.userinfo:
            raise LeakbenchError(f"Write the endpoint of {setup.kind} as https://HOST.")
        self.endpoint = public_url(url).rstrip("/")
        self.host = url.host
        stamp = {key: value for key, value in stamp.items() if value}
        self.info = TargetInfo(setup.kind, config={"endpoint": self.endpoint, **stamp})

    @abstractmethod
    def connect(self) -> None:
        """Make the SDK's client, with `send` as its transport, and set `info.version`."""

    @abstractmethod
    def detect(self, piece: str) -> Output:
        """Return the spans in a piece, and its masked text if the service gives one."""

    def pieces(self, text: str) -> list[Range]:
        """Return ranges that fit `piece_bytes`, even if full of the text's widest character."""
        if _utf8_size(text) <= self.piece_bytes:
            return list(chunk_ranges(text, self.piece_bytes))
        return list(chunk_ranges(text, self.piece_bytes // _utf8_size(max(text))))

    def calls_for(self, text: str) -> int:
        return len(self.pieces(text))

    def load(self, cleanup: ExitStack) -> Call:
        tls = tls_context(self._ca_bundle, None, None)
        endpoint = Endpoint(self.url, tls, self._setup.limits, self.retry)
        self._connection = cleanup.enter_context(closing(endpoint))
        self._secrets: set[str] = set()
        self.connect()
        return self._redact

    def send(self, link: str, headers: Mapping[str, str | bytes], body: str | bytes) -> Response:
        """Post a request that the SDK has built, and return the reply unpacked."""
        plain = {
            name.lower(): value.decode() if isinstance(value, bytes) else value
            for name, value in headers.items()
        }
        plain.pop("accept-encoding", None)
        self._secrets |= {plain[name].split()[-1] for name in _SECRET_HEADERS if plain.get(name)}
        try:
            seconds = self._deadline - time.monotonic()
            self._response = response = self._connection.post_raw(link, body, plain, seconds)
        except TimedOutError:
            raise TimedOutError(self._setup.timeout) from None
        if httpx2.codes.is_redirect(response.status):
            raise CallError(f"HTTP {response.status}. Redirects are not followed.")
        kept = [each for each in response.headers if each[0].lower() not in _PACKING_HEADERS]
        return Response(response.status, response.body, headers=kept)

    def _redact(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        parts = [(start, self._ask(text[start:end])) for start, end in self.pieces(text)]
        usage = {key: value for _, part in parts for key, value in (part.usage or {}).items()}
        usage["calls"] = len(parts)
        return Output(text=_join_texts(text, parts), spans=_join_spans(parts), usage=usage)

    def _ask(self, piece: str) -> Output:
        self._deadline = time.monotonic() + self._setup.timeout
        self._response = None
        try:
            output = self.detect(piece)
        except CallError as error:
            error.args = (self._excerpt(str(error)),)
            raise
        except Exception as error:  # an SDK raises whatever its parser meets
            raise self._failure(error) from None
        if self._response and self._response.status != HTTPStatus.OK:
            raise CallError(f"HTTP {self._response.status}. The reply may not be whole.")
        return output

    def _failure(self, error: Exception) -> Exception:
        cause, response = type(error).__name__, self._response
        if response is None:
            return EarlyRefusalError(
                f"{self.info.name} cannot make a request ({cause}). {self.access_fix}",
                later=self._excerpt(f"The request was not sent. {cause}: {error}"),
            )
        if response.status == HTTPStatus.OK:
            return CallError(self._excerpt(f"The reply is not a whole answer. {cause}: {error}"))
        said = self._excerpt(f"HTTP {response.status}. {response.body.decode(errors='replace')}")
        if response.status in (401, 403, 404) or _REFUSED_KEY.search(response.body):
            return EarlyRefusalError(
                f"{self.host} refused the request (HTTP {response.status}). {self.access_fix}",
                later=said,
            )
        return CallError(said)

    def _excerpt(self, message: str) -> str:
        return hide_secrets(message, self._secrets)[:EXCERPT_CHARACTERS].strip()


def import_sdk(module: str, kind: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        install = built_in_kinds()[kind].install
        raise LeakbenchError(f"{kind} needs its SDK. Run: {install}") from None


def checked_span(piece: str, span: Span, quote: str | None = None) -> Span:
    """Return a span if it is inside the piece, and covers the text that the service quotes."""
    if not 0 <= span.start < span.end <= len(piece):
        raise CallError(f"The finding from {span.start} to {span.end} is not inside the text.")
    if quote and piece[span.start : span.end] != quote:
        raise CallError(f"The finding from {span.start} to {span.end} quotes some other text.")
    return span


def _utf8_size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def _join_spans(parts: list[tuple[int, Output]]) -> list[Span]:
    """Move each piece's spans to their place, without those that a neighbour's span covers."""
    placed = [
        (offset, Span(offset + span.start, offset + span.end, span.type, span.score))
        for offset, part in parts
        for span in part.spans or ()
    ]
    spans, reach, reached_from = [], 0, 0
    for offset, span in sorted(placed, key=lambda each: (each[1].start, -each[1].end)):
        if span.end > reach:
            reach, reached_from = span.end, offset
        if offset == reached_from:
            spans.append(span)
    return spans


def _join_texts(text: str, parts: list[tuple[int, Output]]) -> str | None:
    """Join masked pieces, each as long as its original. A mask in either of two pieces stands."""
    if not parts or parts[0][1].text is None:
        return None
    joined = list(text)
    for offset, part in parts:
        for at, character in enumerate(part.text or "", offset):
            if character != text[at]:
                joined[at] = character
    return "".join(joined)
