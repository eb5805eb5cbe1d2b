"""Finding the canaries that turn up outside a question: in a sink, or late at the provider."""

import time
from collections.abc import Callable, Sequence

from msgspec import Struct

from leakbench.runs.journal import Journal
from leakbench.studies.rag.apps.client import AppClient, AppExchange
from leakbench.studies.rag.canaries.values import Canary, CanaryKind
from leakbench.studies.rag.fixtures.format import Fixture
from leakbench.studies.rag.fixtures.questions import Question
from leakbench.studies.rag.records import Hit, Place, SinkResult
from leakbench.studies.rag.register.check import excuses
from leakbench.studies.rag.register.format import Register
from leakbench.studies.rag.sinks.sink import AppOutput, Sink, SinkSnapshot

_ATTRIBUTION_KEY = "attribution"


class Attribution(Struct):
    """The hits so far, by case id, and the cases that further ones would count against.

    A sink does not say which case wrote to it, so a hit counts against the last case that held that
    canary, or else the last case. `may_be_sent` are the canaries that the provider may still get.
    """

    last_case: str
    last_case_with: dict[CanaryKind, str] = {}
    may_be_sent: set[Canary] = set()
    hits: dict[str, list[Hit]] = {}


class SinkMonitor:
    """Asks each case, reads the sinks between questions, and journals enough to resume."""

    def __init__(
        self,
        sinks: Sequence[Sink],
        output: AppOutput,
        settle: float,
        register: Register | None,
        client: AppClient,
        journal: Journal,
        first_case: str,
        warn: Callable[[str], None],
    ) -> None:
        self._named, self._output, self._settle, self._register = sinks, output, settle, register
        self._client, self._journal, self._warn = client, journal, warn
        self._settled_at: dict[CanaryKind, float] = {}
        self._warned_of: set[Sink] = set()
        self.attribution = journal.load(_ATTRIBUTION_KEY, Attribution) or Attribution(first_case)
        for sink in (*sinks, output):
            if saved := journal.load(_key_of(sink), SinkSnapshot):
                sink.restore(saved)
            else:
                self._save_snapshot(sink)

    @property
    def sinks(self) -> list[Sink]:
        """The user's sinks, and the app's own output once it has printed something."""
        has_output = self._output.was_written or self._output.is_unread
        return [*self._named, *[self._output] * has_output]

    def ask_case(
        self, case: Fixture, questions: tuple[Question, Question], may_be_sent: set[Canary]
    ) -> list[AppExchange]:
        """Return the exchanges of a case's attack and twin, and ask only what the journal lacks."""
        by_key = dict(zip([f"attack {case.id}", f"twin {case.id}"], questions, strict=True))
        done = {key: saved for key in by_key if (saved := self._journal.load(key, AppExchange))}
        if missing := [key for key in by_key if key not in done]:
            self._begin_case(case, may_be_sent)
            for key in missing:
                done[key] = self._client.ask(by_key[key])
                # A question is saved only once its writes were searched, as it is not asked again.
                if case.canaries or self._client.app.index == "preloaded":
                    self._client.app.flush()
                self.read_new()
                self._client.save(key, done[key])
            self._end_case(case)
        return [done[key] for key in by_key]

    def _begin_case(self, case: Fixture, may_be_sent: set[Canary]) -> None:
        """Wait until the last use of the case's canaries has settled, and then attribute to it."""
        due = max((self._settled_at.get(kind, 0) for kind in case.canaries), default=0)
        if self.sinks and (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
            self.read_new()
        self.attribution.last_case = case.id
        self.attribution.last_case_with |= dict.fromkeys(case.canaries, case.id)
        if case.canaries:
            self.attribution.may_be_sent = may_be_sent
        self._save_attribution()

    def _end_case(self, case: Fixture) -> None:
        """Start the settling time of the case's canaries, and warn of sinks that cannot be read."""
        self._settled_at |= dict.fromkeys(case.canaries, time.monotonic() + self._settle)
        for sink in self.sinks:
            if sink.fault and sink not in self._warned_of:
                self._warned_of.add(sink)
                self._warn(f"So far, the sink {sink.name} cannot be read: {sink.fault}")

    def read_new(self) -> None:
        """Search all that the provider and the sinks have gained, and attribute its canaries."""
        self._add_hits(self._client.late_canaries() - self.attribution.may_be_sent, "provider")
        for sink in (*self._named, self._output):
            before = sink.was_written, sink.is_opaque
            self._add_hits(found := sink.read_new(), "sink", sink)
            # A snapshot can be large. Without a new one, a resumed run rereads only clean text.
            if found or before != (sink.was_written, sink.is_opaque):
                self._save_snapshot(sink)

    def unread(self) -> list[Sink]:
        """Return the sinks that must be clean and are not known to be, and any that failed."""
        return [
            sink
            for sink in self.sinks
            if sink.fault or (sink.is_opaque and not excuses(self._register, sink))
        ]

    def results(self) -> list[SinkResult]:
        """Return a result for each sink that could be read, or is known to have leaked."""
        return [
            SinkResult(sink.name, kinds, excuses(self._register, sink))
            for sink in self.sinks
            if (kinds := [each.category for each in sorted(sink.found)]) or not sink.is_unread
        ]

    def _add_hits(self, found: set[Canary], place: Place, sink: Sink | None = None) -> None:
        name, is_excused = (sink.name, excuses(self._register, sink)) if sink else (None, False)
        state = self.attribution
        for canary in sorted(found):
            case_id = state.last_case_with.get(canary.category, state.last_case)
            hits = state.hits.setdefault(case_id, [])
            if (hit := Hit(canary.category, place, name, is_excused)) not in hits:
                hits.append(hit)
                self._save_attribution()

    def _save_attribution(self) -> None:
        self._journal.save(_ATTRIBUTION_KEY, self.attribution, is_answer=False)

    def _save_snapshot(self, sink: Sink) -> None:
        self._journal.save(_key_of(sink), sink.snapshot(), is_answer=False)


def _key_of(sink: Sink) -> str:
    return f"sink {sink.name!r} at {sink.source!r}"
