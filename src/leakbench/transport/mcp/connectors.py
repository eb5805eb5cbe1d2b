"""What a way to an MCP server must do, and the way over streamable HTTP."""

import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Protocol

import httpx
import httpx2
from mcp.client.streamable_http import streamable_http_client

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.bodies import limited
from leakbench.transport.errors import too_large
from leakbench.transport.http import RETRY, bad_proxy, proxy_for


class Connector(Protocol):
    """It has one connection at a time."""

    status: int | None  # of the last HTTP request, if that failed
    fault: CallError | None  # why it stopped reading, which the SDK would not pass on

    def connect(self) -> AbstractAsyncContextManager[Any]: ...
    def is_alive(self) -> bool: ...
    def kill(self) -> None: ...


class HttpConnector:
    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], tls: ssl.SSLContext, limits: Limits
    ) -> None:
        self.status: int | None = None
        self.fault: CallError | None = None
        self._url = url
        self._headers = headers
        self._tls = tls
        self._limits = limits

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        self.status = self.fault = None
        try:
            transport = _Transport(self._limit, verify=self._tls, proxy=proxy_for(self._url))
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise bad_proxy(self._url) from None
        async with (
            httpx2.AsyncClient(
                transport=transport,
                headers=self._headers,
                timeout=None,
                event_hooks={"request": [self._forget_status], "response": [self._note_status]},
            ) as client,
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
        """The server is not ours to end."""

    def _limit(self, response: httpx2.Response) -> httpx2.Response:
        def fault() -> Exception:
            self.fault = too_large(self._limits)
            return httpx2.ReadError("The reply is too large.")

        return limited(response, self._limits, fault)

    async def _forget_status(self, request: Any) -> None:
        if request.method == "POST":
            self.status = None

    async def _note_status(self, response: Any) -> None:
        """The SDK reports a 401 and a 500 in the same words."""
        if response.request.method == "POST" and response.is_error:
            self.status = response.status_code


class _Transport(httpx2.AsyncHTTPTransport):
    """Retries the statuses that an `Endpoint` does, since httpx-retries cannot wrap httpx2."""

    def __init__(
        self, limit: Callable[[httpx2.Response], httpx2.Response], **settings: Any
    ) -> None:
        super().__init__(**settings)
        self._limit = limit

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        retry = RETRY
        while True:
            response = await super().handle_async_request(request)
            if retry.is_exhausted() or not retry.is_retryable_status_code(response.status_code):
                # The stream of notifications lasts the whole run. The SDK limits each of them.
                is_stream = request.method == "GET" and response.is_success
                return response if is_stream else self._limit(response)
            await response.aclose()
            retry = retry.increment()
            await retry.asleep(httpx.Response(response.status_code, headers=response.headers.raw))
