"""Sends a text to a gateway as a user turn, and returns it as the provider got it."""

from collections.abc import Mapping
from contextlib import ExitStack, nullcontext

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Output, TargetInfo
from leakbench.targets.proxy.control import first_control, is_marked
from leakbench.targets.proxy.forwarded import find_boilerplate, read_arrivals
from leakbench.targets.proxy.gateway_client import LONG_WAIT, GatewayClient
from leakbench.targets.proxy.late_requests import LATE, LateCopies
from leakbench.targets.proxy.options import ProxyOptions
from leakbench.targets.proxy.requests import USER
from leakbench.targets.stamping import digest_of
from leakbench.targets.target import Call, Setup, Target, Watcher
from leakbench.transport.urls import is_loopback, parse_url, public_url


class Proxy(Target):
    _late_copies: LateCopies | None = None

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = options = setup.read_options(ProxyOptions)
        if not setup.rest.lower().startswith(("http://", "https://")):
            raise LeakbenchError("Write the gateway's URL in full, as in http://127.0.0.1:4000/v1.")
        self._url = url = parse_url(setup.rest)
        if is_loopback(url.host) and url.port == options.port:
            raise LeakbenchError(
                f"Port {url.port} is given for both the gateway and the stand-in provider. `port` "
                "is where the gateway's upstream points, and must be another."
            )
        self.host = url.host
        stamp = {
            "api": options.api,
            "model": options.chat_model,
            "headers": sorted(options.headers or ()),
            "query_sha256": url.query and digest_of(url.query.decode()),
        }
        name = f"proxy:{public_url(url).rstrip('/')}"
        config = {key: value for key, value in stamp.items() if value}
        self.info = TargetInfo(name, options.version, config)

    def connect(self, cleanup: ExitStack) -> GatewayClient:
        return GatewayClient(self._url, self._options, self._setup, cleanup)

    def watch(self) -> Watcher:
        log = self._setup.log
        self._late_copies = LateCopies(self._options.settle, log.parent if log else None)
        return self._late_copies

    def load(self, cleanup: ExitStack) -> Call:
        client = self.connect(cleanup)
        with client.router.exclusive:
            control = first_control(client)
        boilerplate = find_boilerplate(control.call)
        turn = nullcontext() if is_marked(control) else client.router.exclusive
        if watcher := self._late_copies:
            watcher.client, watcher.boilerplate = client, boilerplate

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            with turn:
                exchange = client.put(USER, text)
                if watcher:
                    watcher.add(id, exchange.call)
                else:  # with no watcher, as on a cluster, late requests must be waited for now
                    client.settle([exchange], LONG_WAIT)
                client.router.close([exchange.call])
            seen = read_arrivals(exchange.call, boilerplate)
            is_too_late = client.router.late and not watcher
            if error := exchange.error() or seen.fault or (LATE if is_too_late else None):
                raise CallError(error)
            return Output(text=seen.whole)

        return call
