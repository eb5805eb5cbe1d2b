"""Calls a gateway, and collects what it forwards to the stand-in provider."""

import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any

import httpx2

from leakbench.errors import CallError
from leakbench.llm.stand_in import Script
from leakbench.targets.proxy.request_router import GatewayCall, acknowledge, shared_router
from leakbench.targets.proxy.requests import (
    ACKNOWLEDGEMENT,
    CONTROL,
    KEY_VARIABLE,
    USER,
    ProxyOptions,
    Request,
    RequestBuilder,
)
from leakbench.targets.proxy.responses import GatewayResponse, read_response
from leakbench.targets.proxy.strings import TextMatcher
from leakbench.targets.target import Setup
from leakbench.transport.credentials import Credentials
from leakbench.transport.errors import UnreachableError
from leakbench.transport.http import Endpoint
from leakbench.transport.retry import NO_RETRY, RETRY
from leakbench.transport.urls import url_secrets

CACHED = (
    "The gateway answered without asking the provider. Turn off its cache, or check that this "
    "route leads to the stand-in."
)
# Seconds in which a request may yet be forwarded, after the gateway has answered.
SHORT_WAIT, LONG_WAIT = 0.25, 2.0

_OUTAGE = "A harmless text was refused too, so this refusal says nothing of the detector. "
_RETRY_IF_BUSY = replace(RETRY, statuses={429})  # a 5xx may be the gateway's refusal
_LONGEST_WAIT = 10.0
_MAX_WAITS = 15  # so that a gateway that never goes quiet cannot hold a run for ever
_ANY_ROUTE = re.compile(
    r"/(?:chat/completions|embeddings|responses|messages|models/.+:\w*[gG]enerateContent)$"
)
_ANTHROPIC_VERSION = "2023-06-01"
_EXCERPT_CHARACTERS = 300
_UNDECIDED = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
)


@dataclass
class GatewayExchange:
    """Holds one call to the gateway, what it forwarded, and its response.

    `said` is the start of a refusal's body, without our secrets. `is_outage` says that a harmless
    text was refused right after it, as when a budget has run out.
    """

    call: GatewayCall
    request: dict[str, Any] = field(default_factory=dict)
    answer: GatewayResponse = field(default_factory=GatewayResponse)
    said: str = ""
    is_unreachable: bool = False
    is_outage: bool = False

    @property
    def is_forwarded(self) -> bool:
        return bool(self.call.arrivals)

    @property
    def has_providers_reply(self) -> bool:
        """Return whether the caller got the stand-in's usual words, vectors or a count."""
        has_numbers = any(
            b'"embedding"' in payload or payload.lstrip(b"{ \n").startswith(b'"input_tokens"')
            for payload, _ in self.answer.payloads
        )
        return has_numbers or ACKNOWLEDGEMENT in self.answer.text

    @property
    def is_refused(self) -> bool:
        """Return whether the caller got a refusal or a stock reply, whatever the provider got."""
        return not (self.answer.fault or self.has_failed() or self.has_providers_reply)

    def error(self, detector_down: bool = False) -> str | None:
        """Return why this call cannot be judged, or None if it was forwarded or blocked."""
        answer = self.answer
        status = answer.status
        if status is None or (answer.fault and not self.is_forwarded):
            return answer.fault
        if self.is_forwarded:
            return None
        if answer.is_success and self.has_providers_reply:
            return CACHED
        if not self.has_failed(detector_down):
            return None
        return f"{_OUTAGE * self.is_outage}HTTP {status}. {self.said}".strip()

    def has_failed(self, detector_down: bool = False) -> bool:
        """Return whether its status means a failure, and not a decision about the text."""
        status = self.answer.status or 0
        if self.is_outage and not detector_down:
            return True
        if httpx2.codes.is_server_error(status):
            # 503 may be how a gateway refuses. Any other is a crash, unless its detector is down.
            return not (status == HTTPStatus.SERVICE_UNAVAILABLE or detector_down)
        return status in _UNDECIDED or httpx2.codes.is_redirect(status)


def route_url(url: httpx2.URL, api: str, route: str) -> httpx2.URL:
    """Return a route's URL, given a bare host, an SDK's base URL or the URL of any route."""
    path, has_route = _ANY_ROUTE.subn("", url.path.rstrip("/"))
    is_own_route = has_route and (api == "gemini") == url.path.endswith("enerateContent")
    if not is_own_route:
        root = re.sub(r"/v1(?:beta)?$", "", path)
        if api == "gemini":
            path = f"{root}/v1beta"
        elif api == "anthropic" or not root or root != path:
            path = f"{root}/v1"
    route, _, query = route.partition("?")
    queries = b"&".join(filter(None, [url.query, query.encode()]))
    return url.copy_with(path=path + route, query=queries or None)


class GatewayClient:
    """Sends requests to a gateway in one API, from any number of threads."""

    def __init__(
        self,
        url: httpx2.URL,
        api: str,
        model: str,
        options: ProxyOptions,
        setup: Setup,
        cleanup: ExitStack,
    ) -> None:
        self.api, self.model, self.options, self.timeout = api, model, options, setup.timeout
        self.requests = RequestBuilder(api, model, options.embedding_model)
        self.url = route_url(url, api, self.requests.at(USER, "", "").route)
        self._given_url, self._limits, self._tls = url, setup.limits, options.tls()
        headers = _headers(api, options, url)
        self._credentials = Credentials(headers, None, url_secrets(url), self.timeout)
        self.router = cleanup.enter_context(
            shared_router(options.port, options.listen, self._limits)
        )
        self._endpoints: dict[tuple[str, bool], Endpoint] = {}
        self._lock, self._cleanup = threading.Lock(), cleanup.enter_context(ExitStack())

    def put(self, position: str, text: str, stream: bool = False) -> GatewayExchange:
        def build(tail: str, marker: str) -> Request:
            return self.requests.at(position, text + tail, marker, stream)

        return self.send(text, build, position=position)

    def send(
        self,
        text: str,
        build: Callable[[str, str], Request],
        script: Script = acknowledge,
        retry: bool = True,
        position: str = USER,
    ) -> GatewayExchange:
        """Send the request that `build` makes. The caller must close the exchange's call.

        `build` takes a tail for the request's last text, and the marker. With `retry`, a gateway
        that says it is busy is asked again. A refusal is followed by a harmless text, to see if
        the gateway still serves anything.
        """
        exchange = GatewayExchange(GatewayCall(TextMatcher(text), script))
        call = exchange.call
        self.router.open(call)
        self._post(exchange, build("", call.marker), retry)
        if exchange.answer.is_success and not exchange.is_forwarded:
            # A cache may go by the last text alone, so that is made new too.
            self._post(exchange, build(f"\n\n{call.marker}", call.marker), retry)
        call.is_waiting = False
        if text != CONTROL and not exchange.is_forwarded and exchange.is_refused:
            # A gateway may refuse a whole position by design, but does not call that an outage.
            is_unavailable = exchange.answer.status == HTTPStatus.SERVICE_UNAVAILABLE
            control = self.put(position if is_unavailable else USER, CONTROL)
            if control.is_forwarded:  # or else it stays open, since it may yet be
                self.router.close([control.call])
            exchange.is_outage = not (control.is_forwarded or control.has_providers_reply)
        return exchange

    def settle(self, exchanges: Sequence[GatewayExchange], seconds: float) -> None:
        """Wait until nothing has come for these exchanges in `seconds`, or in the option's."""
        seconds = seconds if self.options.settle is None else self.options.settle
        seen = None
        while seconds and seen != (
            seen := sum(len(exchange.call.arrivals) for exchange in exchanges)
        ):
            time.sleep(seconds)

    def settling_time(self, seconds: float = LONG_WAIT) -> float:
        """Return how long to wait for late requests: the option's time, or else `seconds`.

        Without the option, a gateway that has been late is given twice its longest delay.
        """
        usual = max(seconds, min(2 * self.router.longest_delay, _LONGEST_WAIT))
        return usual if self.options.settle is None else self.options.settle

    def wait_for_late_requests(self, seconds: float = LONG_WAIT) -> None:
        """Wait until no request has come for a closed call in the settling time."""
        for _ in range(_MAX_WAITS):
            seen = len(self.router.late)
            time.sleep(self.settling_time(seconds))
            if len(self.router.late) == seen:
                return

    def _endpoint(self, route: str, retry: bool) -> Endpoint:
        with self._lock:
            if (route, retry) not in self._endpoints:
                url = route_url(self._given_url, self.api, route)
                policy = _RETRY_IF_BUSY if retry else NO_RETRY
                endpoint = Endpoint(url, self._tls, self._limits, policy)
                self._endpoints[route, retry] = self._cleanup.enter_context(closing(endpoint))
            return self._endpoints[route, retry]

    def _post(self, exchange: GatewayExchange, request: Request, retry: bool) -> None:
        exchange.request = request.body
        endpoint = self._endpoint(request.route, retry)
        try:
            response = endpoint.post(request.body, self._credentials.headers, self.timeout)
        except CallError as error:
            exchange.answer = GatewayResponse(fault=self._credentials.hide(str(error)))
            exchange.is_unreachable = isinstance(error, UnreachableError)
            return
        exchange.answer = read_response(response, self._limits)
        if not exchange.answer.is_success:
            said = self._credentials.hide(response.body.decode(errors="replace"))
            exchange.said = " ".join(said.split())[:_EXCERPT_CHARACTERS]


def _headers(api: str, options: ProxyOptions, url: httpx2.URL) -> dict[str, str]:
    """Return the headers to send. Like an SDK's, they hold a key even if none is needed."""
    key = f"${{{KEY_VARIABLE}}}" if os.environ.get(KEY_VARIABLE, "").strip() else "leakbench-no-key"
    # Many gateways take only a bearer token, whichever API they are asked in.
    own = {} if url.userinfo else {"authorization": f"Bearer {key}"}
    if api == "anthropic":
        own |= {"x-api-key": key, "anthropic-version": _ANTHROPIC_VERSION}
    elif api == "gemini":
        own |= {"x-goog-api-key": key}
    return own | {name.lower(): value for name, value in (options.headers or {}).items()}
