"""Connects to an MCP server, and wraps the connection in blocking calls."""

import json
import logging
import math
import ssl
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.transport.errors import TimedOutError, too_large
from leakbench.transport.http_transport import RetryingTransport, limit_size
from leakbench.transport.retry import RETRY

_RETRY = replace(RETRY, retries_dropped_connections=False)
_is_ours = ContextVar("in a session of leakbench", default=False)


class Connector(ABC):
    """Opens the streams to an MCP server, one connection at a time."""

    fault: CallError | None = None  # why it stopped reading, which the SDK would not pass on
    status: int | None = None  # of a failed request: the SDK words a 401 and a 500 alike

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Any]: ...

    def is_alive(self) -> bool:
        return True

    def kill(self) -> None:  # noqa: B027
        """Kill the server, if leakbench started it."""


@dataclass
class HttpConnector(Connector):
    url: httpx2.URL
    headers: Mapping[str, str] = field(repr=False)
    tls: ssl.SSLContext
    limits: Limits

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        self.fault = self.status = None
        transport = _McpTransport(self)
        async with (
            httpx2.AsyncClient(transport=transport, headers=self.headers, timeout=None) as client,
            streamable_http_client(
                str(self.url),
                http_client=client,
                max_sse_event_size=self.limits.reply_bytes,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


class _McpTransport(RetryingTransport):
    """Limits the size of replies, and tells the connector what went wrong."""

    def __init__(self, connector: HttpConnector) -> None:
        super().__init__(connector.url, connector.tls, _RETRY)
        self._connector = connector

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "POST":
            self._connector.status = None
        response = await super().handle_async_request(request)
        if request.method == "POST" and response.is_error:
            self._connector.status = response.status_code
        # The stream of notifications lasts the whole run. The SDK limits each of them.
        if request.method == "GET" and response.is_success:
            return response
        return limit_size(response, self._connector.limits, self._too_large)

    def _too_large(self) -> Exception:
        self._connector.fault = too_large(self._connector.limits)
        return httpx2.ReadError("The reply is too large.")


# The SDK logs the replies that it cannot read, and so document text.
for _name in list(logging.root.manager.loggerDict):
    if _name == "client" or _name.startswith("mcp."):
        logging.getLogger(_name).addFilter(lambda _: not _is_ours.get())


class Session:
    """Implements `Channel`: it answers `{"name", "arguments"}` with the tool's result.

    The SDK runs on an event loop in a thread of its own, so the caller may have a loop too.
    """

    tools: dict[str, dict[str, Any]]  # the schema of each tool's arguments
    version: str | None

    def __init__(self, connector: Connector, limits: Limits, timeout: float) -> None:
        self._connector = connector
        self._limits = limits
        self._cleanup = ExitStack()
        self._portal = self._cleanup.enter_context(start_blocking_portal())
        try:
            connection = self._portal.wrap_async_context_manager(self._connect(timeout))
            self._client = self._cleanup.enter_context(connection)
        except BaseException as error:
            self._portal.call(self._portal.stop, True)
            self.kill()
            raise self._fault(error, timeout) from None

    def exchange(self, message: bytes, timeout: float) -> bytes:
        try:
            reply: bytes = self._portal.call(self._call, json.loads(message), timeout)
        except Exception as error:
            raise self._fault(error, timeout) from None
        if len(reply) > self._limits.reply_bytes:
            raise too_large(self._limits)
        return reply

    def is_idle(self) -> bool:
        return self._connector.is_alive()

    def kill(self) -> None:
        self._connector.kill()
        self.close()

    def close(self) -> None:
        with suppress(Exception):  # the fault of a broken connection has been reported already
            self._cleanup.close()

    @asynccontextmanager
    async def _connect(self, timeout: float) -> AsyncIterator[Client]:
        _is_ours.set(True)
        with anyio.fail_after(timeout) as scope:
            async with Client(self._connector.connect()) as client:
                self.version = client.server_info.version if client.server_info else None
                self.tools, cursor = {}, None
                while True:
                    page = await client.list_tools(cursor=cursor)
                    self.tools |= {tool.name: tool.input_schema for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
                scope.deadline = math.inf
                yield client

    async def _call(self, request: dict[str, Any], timeout: float) -> bytes:
        _is_ours.set(True)
        with anyio.fail_after(timeout):
            result = await self._client.call_tool(request["name"], request["arguments"])
            return result.model_dump_json(by_alias=True).encode()

    def _fault(self, error: BaseException, timeout: float) -> BaseException:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, CallError | LeakbenchError) or not isinstance(error, Exception):
            return error
        if self._connector.fault:
            return self._connector.fault
        if isinstance(error, TimeoutError):
            return TimedOutError(timeout)
        status = f"HTTP {self._connector.status}. " if self._connector.status else ""
        return CallError(f"{status}{type(error).__name__}: {str(error).rstrip('.')}.")
