"""Posting JSON to a URL, with retries, under one deadline."""

import asyncio
import base64
import ipaddress
import json
import os
import ssl
import threading
import urllib.request
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from httpx_retries import Retry, RetryTransport

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.transport.errors import TimedOutError, UnreachableError, too_large

T = TypeVar("T")

# 429, 502, 503, 504 and dropped connections are retried. A refused one is not: every case would
# wait out its retries to learn the same thing.
RETRY = Retry(
    total=3,
    backoff_factor=0.1,
    allowed_methods=["POST"],
    retry_on_exceptions=[httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError],
)
# For a service whose 5xx is an answer, such as a gateway's refusal.
RETRY_IF_BUSY = RETRY.copy_with(status_forcelist=[httpx.codes.TOO_MANY_REQUESTS])
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity"}


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    retry_after: str = ""
    headers: Sequence[tuple[str, str]] = ()


def parse_url(text: str) -> httpx.URL:
    """The refusal does not quote the URL, which can hold a secret."""
    try:
        url = httpx.URL(text)
        if url.host and 0 <= (url.port or 0) <= 65535:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise LeakbenchError("The target's URL is not valid. Write it as https://HOST:PORT/PATH.")


def url_secrets(url: httpx.URL) -> list[str]:
    """A URL's user, password and query, in each form that a service could quote back."""
    basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    login = [url.username, url.password, basic] if url.userinfo else []
    return [*login, url.query.decode(), *url.params.values()]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: httpx.URL) -> str | None:
    """The environment's proxy. Text that is meant for this machine never goes through one."""
    if is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def bad_proxy(url: httpx.URL) -> LeakbenchError:
    return LeakbenchError(
        f"Cannot use the proxy in {url.scheme.upper()}_PROXY. Write it as http://HOST:PORT, or "
        "list the target's host in NO_PROXY."
    )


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
            context = httpx.create_ssl_context()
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


def _check_packing(headers: httpx.Headers) -> None:
    """httpx unpacks each piece whole. Only one layer of gzip or deflate keeps that small."""
    names = [name.lower() for name in headers.get_list("Content-Encoding", split_commas=True)]
    if names.count("gzip") + names.count("deflate") > 1 or {"br", "zstd"}.intersection(names):
        raise CallError(
            "The reply is packed in a way that was not asked for. Have it sent plain, or under "
            "one layer of gzip."
        )


class Endpoint:
    """One URL. Redirects are not followed, since the user has not allowed where they lead.

    httpx's own time-outs restart with each byte. So requests run on an event loop, in a thread of
    its own, where one deadline can cancel a slow reply or a wait between retries.
    """

    def __init__(
        self, url: httpx.URL, tls: ssl.SSLContext, limits: Limits, retry: Retry = RETRY
    ) -> None:
        self._url = url
        self._limits = limits
        try:
            transport = httpx.AsyncHTTPTransport(verify=tls, proxy=proxy_for(url))
        except (ValueError, ImportError, httpx.InvalidURL):
            raise bad_proxy(url) from None
        self._client = httpx.AsyncClient(
            transport=RetryTransport(transport, retry), headers=_HEADERS, timeout=None
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def post(self, value: Any, headers: Mapping[str, str], timeout: float) -> Response:
        content = json.dumps(value, default=str).encode()
        request = self._client.build_request("POST", self._url, content=content, headers=headers)
        return self._send(request, timeout)

    def get(self, link: str, headers: Mapping[str, str], timeout: float) -> Response:
        """Follow a link that the service gave. The headers go to no other service."""
        try:
            url = self._url.join(link)
        except (httpx.InvalidURL, ValueError):
            raise UnreachableError("The service gave a link that is not a URL.") from None
        if (url.scheme, url.netloc) != (self._url.scheme, self._url.netloc):
            raise UnreachableError("The service gave a link to another host. It was not followed.")
        return self._send(self._client.build_request("GET", url, headers=headers), timeout)

    def _send(self, request: httpx.Request, timeout: float) -> Response:
        try:
            return self._run(asyncio.wait_for(self._read(request), timeout))
        except TimeoutError:
            raise TimedOutError(timeout) from None
        except (httpx.HTTPError, OSError) as error:
            fault = UnreachableError if isinstance(error, httpx.ConnectError) else CallError
            raise fault(f"The request failed. {type(error).__name__}: {error}") from None

    def close(self) -> None:
        self._run(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _read(self, request: httpx.Request) -> Response:
        async with aclosing(await self._client.send(request, stream=True)) as reply:
            _check_packing(reply.headers)
            body = bytearray()
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > self._limits.reply_bytes:
                    raise too_large(self._limits)
            wait = reply.headers.get("Retry-After", "")
            return Response(reply.status_code, bytes(body), wait, reply.headers.multi_items())

    async def _shut_down(self) -> None:
        interrupted = asyncio.all_tasks() - {asyncio.current_task()}
        for task in interrupted:
            task.cancel()
        await asyncio.gather(*interrupted, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()
