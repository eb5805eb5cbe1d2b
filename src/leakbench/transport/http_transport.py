"""Provides the httpx2 transport for every call to a service, whether ours or an SDK's."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable

import httpx2

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.transport.retry import RetryPolicy, retry_after_seconds, with_jitter
from leakbench.transport.urls import proxy_for

_DROPPED = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


class RetryingTransport(httpx2.AsyncHTTPTransport):
    """Sends requests to `url`'s host, through the environment's proxy, and retries them.

    It has no time-out. httpx2's own restart with each byte, so the caller sets one deadline on
    the event loop, which also covers the waits between retries.
    """

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext, retry: RetryPolicy) -> None:
        try:
            super().__init__(verify=tls, proxy=proxy_for(url))
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise LeakbenchError(
                f"Cannot use the proxy in {url.scheme.upper()}_PROXY. Write it as "
                "http://HOST:PORT, or list the target's host in NO_PROXY."
            ) from None
        self._retry = retry

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        for seconds in map(with_jitter, self._retry.backoff):
            try:
                response = await super().handle_async_request(request)
            except _DROPPED:
                if not self._retry.retries_dropped_connections:
                    raise
            else:
                if response.status_code not in self._retry.statuses:
                    return response
                await response.aclose()
                seconds = max(seconds, retry_after_seconds(response.headers.get("Retry-After", "")))
            await asyncio.sleep(seconds)
        return await super().handle_async_request(request)


def limit_size(
    response: httpx2.Response, limits: Limits, fault: Callable[[], Exception]
) -> httpx2.Response:
    """Return the response unpacked, with a body that raises `fault()` past `reply_bytes`.

    An SDK would otherwise read a reply of any size.
    """
    headers = [
        (name, value)
        for name, value in response.headers.raw
        if name.lower() not in (b"content-encoding", b"content-length")
    ]
    body = _LimitedBody(response, limits.reply_bytes, fault)
    return httpx2.Response(
        response.status_code, headers=headers, stream=body, extensions=response.extensions
    )


class _LimitedBody(httpx2.AsyncByteStream):
    def __init__(
        self, response: httpx2.Response, most: int, fault: Callable[[], Exception]
    ) -> None:
        self._response, self._room, self._fault = response, most, fault

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._response.aiter_bytes():
            self._room -= len(piece)
            if self._room < 0:
                raise self._fault()
            yield piece

    async def aclose(self) -> None:
        await self._response.aclose()
