"""The HTTP transport that a model provider's SDK is given."""

from http import HTTPStatus
from typing import Any

import httpx2

from leakbench.config import Limits
from leakbench.llm.complaints import is_out_of_credit
from leakbench.transport.errors import too_large
from leakbench.transport.http_transport import RetryingTransport, limit_size
from leakbench.transport.retry import NO_RETRY

_PLAIN_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")
_SDK_HEADERS = "x-stainless-"  # the SDK reads some of these back


class SdkTransport(RetryingTransport):
    """Limits the size of an SDK's replies, and keeps other providers' keys out of its requests.

    Retries are left to the SDK, which knows its provider's own headers, such as `retry-after-ms`.

    An SDK adds its maker's headers from the environment. When it is used for another provider,
    `only_key` is that provider's key, and the only credential that is sent.
    """

    last_status: int | None = None  # of the latest request, or None until that has a response

    def __init__(self, sdk: Any, url: httpx2.URL, only_key: str | None, limits: Limits) -> None:
        super().__init__(url, httpx2.create_ssl_context(), NO_RETRY)
        self._sdk = sdk
        self._only_key = only_key
        self._limits = limits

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
        response = limit_size(response, self._limits, lambda: too_large(self._limits))
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            complaint = (await response.aread()).decode(errors="replace")
            if is_out_of_credit(response.status_code, complaint):
                response.headers["x-should-retry"] = "false"
        return response
