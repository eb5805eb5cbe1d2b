"""Posts JSON to a URL, with retries, under one deadline."""

import asyncio
import json
import os
import ssl
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, aclosing
from dataclasses import dataclass
from typing import Any

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.transport.errors import TimedOutError, UnreachableError, too_large
from leakbench.transport.http_transport import RetryingTransport
from leakbench.transport.retry import RETRY, RetryPolicy

_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity"}


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    retry_after: str = ""
    headers: Sequence[tuple[str, str]] = ()


def tls_context(
    ca_bundle: str | None, client_cert: str | None, client_key: str | None
) -> ssl.SSLContext:
    files = {"ca_bundle": ca_bundle, "client_cert": client_cert, "client_key": client_key}
    for option, file in files.items():
        # The value is not quoted, in case a key was given in place of its path.
        if file is not None and not os.path.isfile(file):  # noqa: PTH113 (a long name raises)
            raise LeakbenchError(f"`{option}` does not name a file. Check its path.")
    try:
        if ca_bundle:
            context = ssl.create_default_context(cafile=ca_bundle)
        else:
            context = httpx2.create_ssl_context()
    except OSError:
        raise LeakbenchError("Cannot read the CA bundle. It must hold PEM certificates.") from None
    if client_cert:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(client_cert, client_key, password="")
        except OSError:
            raise LeakbenchError(
                "Cannot use `client_cert` and `client_key`. They must be a PEM certificate and "
                "its key, not encrypted."
            ) from None
    return context


def start_event_loop(cleanup: ExitStack) -> BlockingPortal:
    """Start an event loop in its own thread. `cleanup` cancels what still runs, and ends it."""
    portal = cleanup.enter_context(start_blocking_portal())
    cleanup.callback(portal.call, portal.stop, True)
    return portal


def _check_packing(headers: httpx2.Headers) -> None:
    """Refuse a reply that is packed in more than one layer of gzip or deflate."""
    names = [name.lower() for name in headers.get_list("Content-Encoding", split_commas=True)]
    if names.count("gzip") + names.count("deflate") > 1 or {"br", "zstd"}.intersection(names):
        raise CallError(
            "The reply is packed in a way that was not asked for. Have it sent plain, or under "
            "one layer of gzip."
        )


class Endpoint:
    """Sends requests to one URL. They run on an event loop, so that a deadline can cancel them.

    Redirects are not followed, since the user has not allowed where they lead.
    """

    def __init__(
        self, url: httpx2.URL, tls: ssl.SSLContext, limits: Limits, retry: RetryPolicy = RETRY
    ) -> None:
        self._url = url
        self._limits = limits
        self._client = httpx2.AsyncClient(
            transport=RetryingTransport(url, tls, retry), headers=_HEADERS, timeout=None
        )
        self._cleanup = ExitStack()
        self._portal = start_event_loop(self._cleanup)
        self._cleanup.callback(self._portal.call, self._client.aclose)

    def post(self, value: Any, headers: Mapping[str, str], timeout: float) -> Response:
        content = json.dumps(value, default=str).encode()
        request = self._client.build_request("POST", self._url, content=content, headers=headers)
        return self._send(request, timeout)

    def post_raw(
        self, link: str, content: str | bytes, headers: Mapping[str, str], timeout: float
    ) -> Response:
        """Post a body as it is, to a link on the same host."""
        url = self._on_this_host(link)
        request = self._client.build_request("POST", url, content=content, headers=headers)
        return self._send(request, timeout)

    def get(self, link: str, headers: Mapping[str, str], timeout: float) -> Response:
        """Fetch a link that the service gave, but only if it is on the same host."""
        request = self._client.build_request("GET", self._on_this_host(link), headers=headers)
        return self._send(request, timeout)

    def _on_this_host(self, link: str) -> httpx2.URL:
        try:
            url = self._url.join(link)
        except (httpx2.InvalidURL, ValueError):
            raise UnreachableError("The service gave a link that is not a URL.") from None
        if (url.scheme, url.netloc) != (self._url.scheme, self._url.netloc):
            raise UnreachableError("The service gave a link to another host. It was not followed.")
        return url

    def _send(self, request: httpx2.Request, timeout: float) -> Response:
        try:
            return self._portal.call(self._read, request, timeout)
        except TimeoutError:
            raise TimedOutError(timeout) from None
        except (httpx2.HTTPError, OSError) as error:
            fault = UnreachableError if isinstance(error, httpx2.ConnectError) else CallError
            raise fault(f"The request failed. {type(error).__name__}: {error}") from None

    def close(self) -> None:
        self._cleanup.close()

    async def _read(self, request: httpx2.Request, timeout: float) -> Response:
        async with (
            asyncio.timeout(timeout),
            aclosing(await self._client.send(request, stream=True)) as reply,
        ):
            _check_packing(reply.headers)
            body = bytearray()
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > self._limits.reply_bytes:
                    raise too_large(self._limits)
            wait = reply.headers.get("Retry-After", "")
            return Response(reply.status_code, bytes(body), wait, reply.headers.multi_items())
