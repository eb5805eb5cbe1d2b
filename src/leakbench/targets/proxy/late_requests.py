"""Adds to a call's output what the gateway sent upstream after it had answered."""

from collections import Counter, defaultdict
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.model import Output
from leakbench.targets.proxy.forwarded import Boilerplate, read_late
from leakbench.targets.proxy.gateway_client import LONG_WAIT, SHORT_WAIT, GatewayClient
from leakbench.targets.proxy.request_router import GatewayCall
from leakbench.targets.proxy.strings import TextMatcher

LATE = (
    "The gateway forwards requests after it has answered, and some came too late to be judged. "
    "Wait longer for them with --option settle=SECONDS."
)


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
