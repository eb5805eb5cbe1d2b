"""The HTTP client that an SDK is given, in place of its own more trusting one."""

from typing import Any

import httpx
import httpx2

from leakbench.config import Limits
from leakbench.transport.bodies import limited
from leakbench.transport.errors import too_large
from leakbench.transport.http import bad_proxy, proxy_for

_PLAIN_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")
_SDK_HEADERS = "x-stainless-"  # the SDK reads some of these back


class Connection(httpx2.AsyncHTTPTransport):
    """Redirects are not followed, and loopback is never reached through a proxy.

    An SDK adds its maker's headers from the environment. When it is used for another provider,
    `only_key` is that provider's key, and the only credential that is sent.
    """

    last_status: int | None = None

    def __init__(self, sdk: Any, url: httpx.URL, only_key: str | None, limits: Limits) -> None:
        try:
            super().__init__(proxy=proxy_for(url))
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise bad_proxy(url) from None
        self._sdk = sdk
        self._only_key = only_key
        self._limits = limits
        self.client = httpx2.AsyncClient(transport=self, follow_redirects=False, timeout=None)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._only_key is not None:
            plain = {
                name: value
                for name, value in request.headers.items()
                if name in _PLAIN_HEADERS or name.startswith(_SDK_HEADERS)
            }
            request.headers = httpx2.Headers(plain | {"authorization": f"Bearer {self._only_key}"})
        self.last_status = None
        try:
            response = await super().handle_async_request(request)
        except httpx2.ConnectError as error:
            # An SDK does not retry an error of its own, so a server that is down costs no waits.
            raise self._sdk.APIError(f"Cannot connect. {error}", request, body=None) from None
        self.last_status = response.status_code
        return limited(response, self._limits, lambda: too_large(self._limits))
