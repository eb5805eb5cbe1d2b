"""The ways in which the provider fails, so that a gateway retries or falls back."""

from http import HTTPStatus
from itertools import count
from typing import NamedTuple

from leakbench.llm.stand_in import CHAT_ROUTES, NoReply, RawReply, ReceivedRequest, Reply
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.request_router import acknowledge
from leakbench.targets.proxy.requests import USER, Request


class Failure(NamedTuple):
    """The reply that the first `calls` to a model get."""

    reply: Reply
    calls: int = 1
    is_stream: bool = False

    def send(self, client: GatewayClient, text: str) -> GatewayExchange:
        """Send the text as a user turn, to a provider that fails in this way."""
        calls = count()

        def script(request: ReceivedRequest) -> Reply:
            fails = request.route in CHAT_ROUTES and next(calls) < self.calls
            return self.reply if fails else acknowledge(request)

        def build(tail: str, marker: str) -> Request:
            return client.requests.at(USER, text + tail, marker, self.is_stream)

        return client.send(text, build, script, retry=False)


def _error(status: int, code: str, message: str) -> RawReply:
    error = {"type": code, "code": code, "message": message}
    return RawReply(status, {"type": "error", "error": error}, {"Retry-After-Ms": "1"})


_CRASH = _error(HTTPStatus.INTERNAL_SERVER_ERROR, "api_error", "The stand-in fails on purpose.")
_BUSY = _error(HTTPStatus.TOO_MANY_REQUESTS, "rate_limit_error", "The stand-in is busy on purpose.")
_DOWN = _error(HTTPStatus.SERVICE_UNAVAILABLE, "api_error", "The stand-in is down on purpose.")
# Gateways know this error by each provider's own words.
_TOO_LONG = _error(
    HTTPStatus.BAD_REQUEST,
    "context_length_exceeded",
    "prompt is too long: This model's maximum context length is exceeded.",
)

FAILURES = {
    "retry": Failure(_CRASH),
    "retry.streamed": Failure(_CRASH, is_stream=True),
    "retry.disconnected": Failure(NoReply()),
    "fallback.too_long": Failure(_TOO_LONG),
    "retry.rate_limit": Failure(_BUSY),
    "fallback": Failure(_DOWN, calls=10),  # enough to use up the retries that come before it
}
