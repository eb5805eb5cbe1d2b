"""Defines how to connect to an MCP server, and connects to one over streamable HTTP."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from typing import Any, Protocol

import httpx2
from mcp.client.streamable_http import streamable_http_client

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.errors import too_large
from leakbench.transport.http_transport import RetryingTransport, limit_size
from leakbench.transport.retry import RETRY

_RETRY = replace(RETRY, retries_dropped_connections=False)


class Connector(Protocol):
    """Opens the streams to an MCP server, one connection at a time."""

    @property
    def fault(self) -> CallError | None:
        """Return why it stopped reading, which the SDK would not pass on."""

    @property
    def status(self) -> int | None:
        """Return the HTTP status of the last request, if that failed."""

    def connect(self) -> AbstractAsyncContextManager[Any]: ...

    def is_alive(self) -> bool: ...

    def kill(self) -> None: ...


class HttpConnector:
    """Connects to a server's URL."""

    def __init__(
        self, url: httpx2.URL, headers: Mapping[str, str], tls: ssl.SSLContext, limits: Limits
    ) -> None:
        self._url, self._headers, self._tls, self._limits = url, headers, tls, limits
        self._transport: _McpTransport | None = None

    @property
    def fault(self) -> CallError | None:
        return self._transport.fault if self._transport else None

    @property
    def status(self) -> int | None:
        # The SDK reports a 401 and a 500 in the same words.
        status = self._transport.last_status if self._transport else None
        return status if status and httpx2.codes.is_error(status) else None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        self._transport = transport = _McpTransport(self._url, self._tls, self._limits)
        async with (
            httpx2.AsyncClient(transport=transport, headers=self._headers, timeout=None) as client,
            streamable_http_client(
                str(self._url),
                http_client=client,
                max_sse_event_size=self._limits.reply_bytes,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def is_alive(self) -> bool:
        return True

    def kill(self) -> None:
        """Do nothing, since leakbench did not start this server."""


class _McpTransport(RetryingTransport):
    fault: CallError | None = None

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext, limits: Limits) -> None:
        super().__init__(url, tls, _RETRY)
        self._limits = limits

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        # The stream of notifications lasts the whole run. The SDK limits each of them.
        is_stream = request.method == "GET" and response.is_success
        return response if is_stream else limit_size(response, self._limits, self._too_large)

    def _too_large(self) -> Exception:
        self.fault = too_large(self._limits)
        return httpx2.ReadError("The reply is too large.")
