"""Starts an MCP server as a child process, and exchanges one JSON-RPC message a line with it.

The SDK's own client for this holds a line of any length, and does not tell the server's pid.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import (
    ByteReceiveStream,
    ByteSendStream,
    ObjectReceiveStream,
    ObjectSendStream,
    Process,
)
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.decoding import decode_json
from leakbench.transport.errors import too_large
from leakbench.transport.log import ProcessLog
from leakbench.transport.mcp.session import Connector
from leakbench.transport.process_tree import descendants, is_running, kill_all, kill_group

_EXIT_SECONDS, _POLL_SECONDS = 1, 0.01
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
_NOT_WHOLE = "The server's reply is not whole JSON-RPC. It may have been cut off."


class StdioConnector(Connector):
    def __init__(
        self, argv: Sequence[str], environment: Mapping[str, str], log: ProcessLog, limits: Limits
    ) -> None:
        self._argv = argv
        self._environment = get_default_environment() | dict(environment)
        self._log = log
        self._limits = limits
        self._pid: int | None = None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        self.fault, group = None, self._log.group
        environment = self._environment | group.environment()
        to_us, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
        sent, to_it = anyio.create_memory_object_stream[SessionMessage]()
        with to_us, received, sent, to_it:
            server = await anyio.open_process(
                self._argv, env=environment, stderr=self._log.fileno(), start_new_session=True
            )
            self._pid = server.pid
            group.add(server.pid)
            try:
                async with anyio.create_task_group() as tasks:
                    assert server.stdin and server.stdout
                    tasks.start_soon(self._read, server.stdout, to_us)
                    tasks.start_soon(_write, to_it, server.stdin)
                    tasks.start_soon(_close_after_exit, server, to_us)
                    yield received, sent
                    tasks.cancel_scope.cancel()
            finally:
                with anyio.CancelScope(shield=True):
                    await self._stop(server)
                group.remove(server.pid)

    def is_alive(self) -> bool:
        pid = self._pid
        return pid is not None and self.fault is None and is_running(pid)

    def kill(self) -> None:
        if pid := self._pid:
            kill_all(descendants(pid))
            kill_group(pid)

    async def _read(
        self, stdout: ByteReceiveStream, messages: ObjectSendStream[SessionMessage | Exception]
    ) -> None:
        """Pass the server's messages on, and then close `messages` to fail any waiting call."""
        async with messages:
            try:
                with suppress(*_CLOSED):
                    async for line in self._message_lines(stdout):
                        await messages.send(self._parse(line))
            except CallError as fault:
                self.fault = fault

    async def _message_lines(self, stdout: ByteReceiveStream) -> AsyncIterator[bytes]:
        """Yield the lines that hold JSON-RPC messages.

        A stray print is skipped, but counts towards the size of the next message.
        """
        pending, size = bytearray(), 0
        async for chunk in stdout:
            pending += chunk
            size += len(chunk)
            if b"\n" in chunk:
                whole, _, pending = pending.rpartition(b"\n")
                if b'"jsonrpc"' in whole:
                    for line in whole.split(b"\n"):
                        if line.lstrip().startswith(b"{") and b'"jsonrpc"' in line:
                            size = len(pending)
                            yield bytes(line)
            if size > self._limits.reply_bytes:
                raise too_large(self._limits)

    def _parse(self, line: bytes) -> SessionMessage:
        if not line.rstrip().endswith(b"}"):
            raise CallError(_NOT_WHOLE)
        try:
            value = decode_json(line, self._limits)
            return SessionMessage(jsonrpc_message_adapter.validate_python(value, by_name=False))
        except ValidationError:
            raise CallError(_NOT_WHOLE) from None

    async def _stop(self, server: Process) -> None:
        """Close the server's input, wait briefly, and kill what is left.

        The end of its input is how a container or a remote shell learns to stop.
        """
        # Once the server has gone, its children can no longer be traced to it.
        kill_later = descendants(server.pid)
        with anyio.move_on_after(_EXIT_SECONDS), suppress(*_CLOSED):
            assert server.stdin
            await server.stdin.aclose()
            await _wait_for_exit(server)
        kill_all(kill_later)
        self.kill()
        self._pid = None
        with anyio.move_on_after(_EXIT_SECONDS), suppress(*_CLOSED):
            await server.aclose()


async def _write(messages: ObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    with suppress(*_CLOSED):
        async for each in messages:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            await stdin.send(line.encode() + b"\n")


async def _close_after_exit(server: Process, messages: ObjectSendStream[Any]) -> None:
    """Close `messages` once the server has died, even if a child keeps its output open."""
    await _wait_for_exit(server, _EXIT_SECONDS)
    await anyio.sleep(_EXIT_SECONDS)  # for its last reply to be read
    await messages.aclose()


async def _wait_for_exit(server: Process, poll: float = _POLL_SECONDS) -> None:
    """Poll until the server exits. `wait` would also wait for pipes that a child may hold."""
    while server.returncode is None:
        await anyio.sleep(poll)
