"""Implements the stand-in provider's HTTP server."""

import json
import socket
import socketserver
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.llm.stand_in import shapes
from leakbench.llm.stand_in.messages import (
    NoReply,
    RawReply,
    ReceivedRequest,
    Reply,
    Script,
    TextReply,
    refusal,
)
from leakbench.llm.stand_in.reading import read_request

LOOPBACK = "127.0.0.1"

_POLL_SECONDS = 0.01


def reply_to(request: ReceivedRequest, script: Script) -> Reply:
    """Return the script's reply, if the request is sound and on a known route."""
    if request.fault:
        return refusal(HTTPStatus.BAD_REQUEST, request.fault)
    if request.route is None:
        return refusal(HTTPStatus.NOT_FOUND, "The stand-in provider has no such route.")
    return TextReply() if request.route == "models" else script(request)


class StandInProvider(socketserver.ThreadingTCPServer):
    """Serves a provider's API inside a `with` block. Port 0 takes a free one.

    `script` may be replaced at any time. It is called, in the request's own thread, for each sound
    request on a known route. Every request is recorded, sound or not, before it is answered.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, script: Script, port: int = 0, host: str = LOOPBACK, limits: Limits | None = None
    ) -> None:
        self.script, self.limits = script, limits or Limits()
        self.closing = threading.Event()
        self._received: list[ReceivedRequest] = []
        self._connections: set[socket.socket] = set()
        self._lock = threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise LeakbenchError(
                f"Cannot listen on port {port} of {host}: {error.strerror}. Stop what is using "
                "it, or choose another with --port, which for a target is --option port=N."
            ) from None
        self.port: int = self.server_address[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
        self.base_url = f"{self.url}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()
        # A client that kept its connection must not reach this provider in place of the next.
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def take(self) -> list[ReceivedRequest]:
        """Return the requests that have arrived since the last call."""
        with self._lock:
            taken, self._received = self._received, []
        return taken

    def answer(self, request: ReceivedRequest) -> Reply:
        with self._lock:
            self._received.append(request)
        return reply_to(request, self.script)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore an error. The default prints a traceback, which may quote document text."""


class _Handler(BaseHTTPRequestHandler):
    server: StandInProvider
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    raw_requestline: bytes

    def do_POST(self) -> None:
        request = read_request(self, self.server.limits)
        reply = self.server.answer(request)
        is_closing = self.server.closing.wait(reply.wait if isinstance(reply, NoReply) else 0)
        if is_closing or isinstance(reply, NoReply):
            self.close_connection = True
        elif isinstance(reply, RawReply):
            # The rest of an unsound request may be unread, so its connection cannot be used again.
            closing = {"Connection": "close"} if request.fault else {}
            self._send(reply.status, reply.content, {**reply.headers, **closing})
        elif request.wants_events:
            self._stream(shapes.events(request, reply), reply)
        else:
            self._send(HTTPStatus.OK, shapes.whole(request, reply), {})

    do_GET = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_POST

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Record a request that is not valid HTTP, since it still reached the provider."""
        line = self.raw_requestline.decode(errors="replace").strip()
        self.server.answer(
            ReceivedRequest("", line, (), fault="The request's head is not sound HTTP.")
        )
        super().send_error(code)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def _send(self, status: int, value: Any, headers: Mapping[str, str]) -> None:
        content = value if isinstance(value, bytes) else json.dumps(value).encode()
        own = {"Content-Type": "application/json", "Content-Length": str(len(content))}
        self._begin(status, {**own, **headers})
        if self.command != "HEAD":
            self.wfile.write(content)

    def _stream(self, events: Iterable[bytes], reply: TextReply) -> None:
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self._begin(HTTPStatus.OK, headers)
        for event in events:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
            self.server.closing.wait(reply.pause)
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
