"""Serves the review page on loopback, to the holder of a random token."""

import secrets
import socketserver
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.report.html.render import asset, content_security_policy
from leakbench.studies.audit.passages import place_of, read_profile, wider_context
from leakbench.studies.audit.review.guide import guide_for
from leakbench.studies.audit.review.marks import MarksUpdate, ReviewProgress, StaleChangeError

_LOOPBACK = "127.0.0.1"
_MOST_BODY_BYTES = 1 << 20


class ReviewServer(socketserver.ThreadingTCPServer):
    """Serves one reviewer's page at `url`. Port 0 takes a free one."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, review: ReviewProgress, port: int = 0) -> None:
        self.review, self.guide = review, guide_for(*read_profile(review.folder))
        self.page, self.policy = _page()
        self.token = secrets.token_urlsafe(24)
        try:
            super().__init__((_LOOPBACK, port), _ReviewHandler)
        except OSError as error:
            raise LeakbenchError(
                f"Cannot listen on port {port} of {_LOOPBACK}: {error.strerror}. Stop what is "
                "using it, or choose another with --port."
            ) from None
        port = self.server_address[1]
        suffix = "" if port == 80 else f":{port}"  # browsers leave the default port out
        self.hosts = [f"{_LOOPBACK}{suffix}", f"localhost{suffix}"]
        self.url = f"http://{self.hosts[0]}/?token={self.token}"

    def overview(self) -> dict[str, Any]:
        """Return all that the page shows, apart from the decisions."""
        return {
            "reviewer": self.review.reviewer,
            "folder": str(self.review.folder),
            "guide": self.guide,
            "passages": [
                {"text": each.text, "start": place_of(each).start, "end": place_of(each).end}
                for each in self.review.passages
            ],
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore an error. The default prints a traceback, which may quote document text."""


class _ReviewHandler(BaseHTTPRequestHandler):
    server: ReviewServer
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if not self._is_allowed(query.get("token", "")):
            refusal = "Open the address that `leakbench audit review` printed, with its token."
            return self._send_text(HTTPStatus.FORBIDDEN, refusal)
        try:
            self._answer(address.path, query)
        except StaleChangeError:
            self._send_text(HTTPStatus.CONFLICT, "This passage was changed in another tab.")
        except LeakbenchError as error:
            self._send_text(HTTPStatus.BAD_REQUEST, str(error))
        except (ValueError, msgspec.DecodeError):
            self._send_text(HTTPStatus.BAD_REQUEST, "The request is not one that the page sends.")

    do_POST = do_GET

    def _is_allowed(self, token: str) -> bool:
        """Check the token. Host and Origin keep out other sites that the browser has open."""
        host = self.headers["Host"]
        return (
            host in self.server.hosts
            and self.headers["Origin"] in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )

    def _answer(self, path: str, query: dict[str, str]) -> None:
        review = self.server.review
        match self.command, path:
            case "GET", "/":
                self._send(HTTPStatus.OK, "text/html", self.server.page)
            case "GET", "/overview":
                self._send_json(self.server.overview())
            case "GET", "/decisions":
                self._send_json(review.decisions)
            case "GET", "/context":
                passage = review.passage(int(query.get("index", "")))
                self._send_json(wider_context(review.folder, passage.id))
            case "POST", "/decisions":
                self._send_json(review.save(msgspec.json.decode(self._body(), type=MarksUpdate)))
            case _:
                self._send_text(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _body(self) -> bytes:
        length = int(self.headers.get("Content-Length", "0"))
        if not 0 <= length <= _MOST_BODY_BYTES:
            raise LeakbenchError(f"A request may have up to {_MOST_BODY_BYTES:,} bytes.")
        return self.rfile.read(length)

    def _send_json(self, value: object) -> None:
        self._send(HTTPStatus.OK, "application/json", msgspec.json.encode(value))

    def _send_text(self, status: HTTPStatus, text: str) -> None:
        self._send(status, "text/plain", text.encode())

    def _send(self, status: HTTPStatus, media_type: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", self.server.policy)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing, since each address holds the token."""


def _page() -> tuple[bytes, str]:
    """Return the page, which holds no text of the user's, and the policy that confines it."""
    html, own_style, *scripts = (
        (files(__package__) / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "text.js", "page.js")
    )
    style, script = str(asset("page.css")) + own_style, "\n".join(scripts)
    html = html.replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f"<script>{script}</script>")
    policy = content_security_policy(style, script)
    return html.encode(), f"{policy}; connect-src 'self'; frame-ancestors 'none'"
