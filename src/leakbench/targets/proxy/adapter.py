"""Sends a text to a gateway as a user turn, and returns what the provider got, however late."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from pathlib import Path

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Output, TargetInfo
from leakbench.targets.proxy.control import is_marked, send_control, why_unusable
from leakbench.targets.proxy.forwarded import (
    Boilerplate,
    find_boilerplate,
    read_arrivals,
    read_late,
)
from leakbench.targets.proxy.gateway_client import LONG_WAIT, SHORT_WAIT, GatewayClient
from leakbench.targets.proxy.request_router import GatewayCall
from leakbench.targets.proxy.requests import USER, ProxyOptions
from leakbench.targets.proxy.strings import TextMatcher
from leakbench.targets.stamping import digest_of
from leakbench.targets.target import Call, Setup, Target, Watcher
from leakbench.transport.urls import is_loopback, parse_url, public_url

LATE = (
    "The gateway forwards requests after it has answered, and some came too late to be judged. "
    "Wait longer for them with --option settle=SECONDS."
)


class Proxy(Target):
    _late_copies: "LateCopies | None" = None

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.options = options = setup.read_options(ProxyOptions)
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
            "api": options.apis[0],
            "model": options.models(options.apis[0])[0],
            "headers": sorted(options.headers or ()),
            "query_sha256": url.query and digest_of(url.query.decode()),
        }
        name = f"proxy:{public_url(url).rstrip('/')}"
        config = {key: value for key, value in stamp.items() if value}
        self.info = TargetInfo(name, options.version, config)

    def connect(self, api: str, model: str, cleanup: ExitStack) -> GatewayClient:
        return GatewayClient(self._url, api, model, self.options, self._setup, cleanup)

    def watch(self) -> Watcher:
        log = self._setup.log
        self._late_copies = LateCopies(self.options.settle, log.parent if log else None)
        return self._late_copies

    def load(self, cleanup: ExitStack) -> Call:
        if any(isinstance(e, list) and e[1:] for e in (self.options.api, self.options.model)):
            raise LeakbenchError(
                "As a target, a gateway is called in one `api` with one `model`. Name one of each."
            )
        api = self.options.apis[0]
        client = self.connect(api, self.options.models(api)[0], cleanup)
        with client.router.exclusive:
            control = send_control(client, USER)
        if reason := why_unusable(client, control):
            raise LeakbenchError(reason)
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


class LateCopies:
    """Implements `Watcher` for a `proxy:` target. All of the target's workers share one."""

    client: GatewayClient
    boilerplate: Boilerplate

    def __init__(self, settle: float | None, folder: Path | None) -> None:
        self.seconds = LONG_WAIT if settle is None else settle
        self.folder = folder
        self._always_waits = settle is not None
        self._markers: dict[str, list[str]] = defaultdict(list)
        self._ids: dict[str, str] = {}
        self._reported = 0
        self._judged: dict[str, int] = {}  # how many of a call's late requests an output holds
        self._needs_wait = False
        self._waited_after: set[bool] = set()

    def add(self, id: str, call: GatewayCall) -> None:
        self._markers[id].append(call.marker)
        self._ids[call.marker] = id
        self._needs_wait = True

    def changed(self) -> set[str]:
        markers = self.client.router.late[self._reported :]
        self._reported += len(markers)
        return {self._ids[each] for each in markers if each in self._ids}

    def late_output(self, id: str, text: str, earlier: str) -> Output | None:
        found, fault = [], None
        for marker in self._markers.get(id, ()):
            if requests := self.client.router.late_requests(marker):
                self._judged[marker] = len(requests)
                call = GatewayCall(TextMatcher(text), marker=marker, arrivals=requests)
                seen = read_late(call, self.boilerplate, earlier)
                found += [seen.text, *seen.copies.values()]
                fault = fault or seen.fault
        if fault:
            return Output(error=fault)
        added = "\n\n".join(dict.fromkeys(filter(None, found)))
        return Output(text=added) if added else None

    def wait(self) -> None:
        self._needs_wait = False
        self.client.wait_for_late_requests()

    def finish(self) -> None:
        if self._needs_wait:
            self.wait()
        late = Counter(each for each in self.client.router.late if each in self._ids)
        if late - Counter(self._judged):
            raise LeakbenchError(LATE)

    def wait_after(self, output: Output) -> None:
        # The long wait after the first answer and the first refusal shows if the gateway is late.
        is_refusal, delay = not output.text, self.client.router.longest_delay
        if self._always_waits or is_refusal not in self._waited_after:
            self._waited_after.add(is_refusal)
            self.wait()
        elif delay or is_refusal:
            self.client.wait_for_late_requests(SHORT_WAIT)
