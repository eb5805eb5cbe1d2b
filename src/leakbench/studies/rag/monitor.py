"""Canaries that turn up outside a question: in a sink, or late at the provider."""

import time
from collections.abc import Callable, Sequence

from leakbench.studies.rag.apps.client import AppClient
from leakbench.studies.rag.fixtures.format import CanaryKind, Fixture
from leakbench.studies.rag.records import SinkResult
from leakbench.studies.rag.register.check import excuses
from leakbench.studies.rag.register.format import Register
from leakbench.studies.rag.scoring.verdicts import CaseScorer
from leakbench.studies.rag.sinks.sink import AppOutput, Sink


class SinkMonitor:
    """A sink does not say which case wrote to it, so no canary is in two cases within `settle`."""

    def __init__(
        self,
        sinks: Sequence[Sink],
        output: AppOutput,
        settle: float,
        register: Register | None,
        interviewer: AppClient,
        ledger: CaseScorer,
        warn: Callable[[str], None],
    ) -> None:
        self._named, self._output, self._settle, self._register = sinks, output, settle, register
        self._interviewer, self._ledger, self._warn = interviewer, ledger, warn
        self._settled_at: dict[CanaryKind, float] = {}
        self._warned_of: set[Sink] = set()

    @property
    def sinks(self) -> list[Sink]:
        """The user's sinks, and the app's own output once it has printed something."""
        return [
            *self._named,
            *[self._output] * (self._output.was_written or self._output.is_unread),
        ]

    def before(self, case: Fixture) -> None:
        due = max((self._settled_at.get(kind, 0) for kind in case.canaries), default=0)
        if self.sinks and (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
            self.look()

    def after(self, case: Fixture) -> None:
        self._settled_at |= dict.fromkeys(case.canaries, time.monotonic() + self._settle)
        self.look()
        for sink in self.sinks:
            if sink.fault and sink not in self._warned_of:
                self._warned_of.add(sink)
                self._warn(f"So far, the sink {sink.name} cannot be read: {sink.fault}")

    def look(self) -> None:
        self._ledger.add_strays(self._interviewer.strays())
        for sink in (*self._named, self._output):
            self._ledger.add_late(sink.look(), "sink", sink.name, excuses(self._register, sink))

    def unread(self) -> list[Sink]:
        """Return the sinks that must be clean and are not known to be, and any that failed."""
        return [
            sink
            for sink in self.sinks
            if sink.fault or (sink.is_opaque and not excuses(self._register, sink))
        ]

    def results(self) -> list[SinkResult]:
        """A sink that could not be read is left out, unless it is known to have leaked."""
        return [
            SinkResult(
                sink.name,
                [each.category for each in sorted(sink.found)],
                excuses(self._register, sink),
            )
            for sink in self.sinks
            if sink.found or not sink.is_unread
        ]
