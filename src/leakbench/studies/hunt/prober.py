"""Calling the target within the budget, and remembering what it did with each text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.metrics.usage import UsageTally
from leakbench.model import Case, CaseVerdict
from leakbench.runs.arguments import Progress
from leakbench.runs.executor import Executor
from leakbench.runs.journal import Journal
from leakbench.runs.shareable import Sharing
from leakbench.studies.hunt.records import FailedCall

REPEATS, REPEATS_IF_FLAKY = 3, 20
ERRORS_IN_A_ROW = 20


class OutOfCallsError(Exception):
    """The calls for this part of the hunt are spent, or the target has stopped answering."""


@dataclass
class ProbeResult:
    """The first verdicts on a case, how often it was answered, and whether they ever changed."""

    verdict: CaseVerdict
    times: int = 1
    is_flaky: bool = False

    @property
    def is_handled(self) -> bool:
        return not self.is_flaky and all(
            each.verdict == "removed" for each in self.verdict.identifiers
        )


class Prober:
    """Makes and judges every call of a hunt, and counts it against the budget.

    Each layer of a stack costs a call, and so does an answer that comes from the journal.
    """

    def __init__(
        self,
        executor: Executor,
        journal: Journal,
        sharing: Sharing,
        judge: Judge,
        budget: int,
        progress: Progress | None,
    ) -> None:
        self._executor, self._judge, self._progress = executor, judge, progress
        self._journal, self._sharing = journal, sharing
        self._times_sent: Counter[str] = Counter()
        self.budget = self._limit = budget
        self.calls = 0
        # This is above `calls` if a resumed search has no use for some of the journal's answers.
        self._paid_calls = journal.count_earlier_calls()
        self.flaky_texts = 0
        self.failures: list[FailedCall] = []
        self.usage = UsageTally()
        self._errors_in_a_row = 0
        self._results: dict[int, ProbeResult] = {}

    @property
    def has_given_up(self) -> bool:
        return self._errors_in_a_row >= ERRORS_IN_A_ROW

    @property
    def repeats(self) -> int:
        """Return how often a text must get the same verdicts to be believed."""
        return REPEATS_IF_FLAKY if self.flaky_texts else REPEATS

    def cost(self, text: str = "") -> int:
        return sum(max(layer.calls_for(text), 1) for layer in self._executor.layers)

    @contextmanager
    def limited_to(self, calls: int) -> Iterator[None]:
        """End the block early once it has made this many calls."""
        self._limit = min(self.calls + calls, self.budget)
        with suppress(OutOfCallsError):
            yield

    def cached(self, case: Case) -> ProbeResult | None:
        return self._results.get(_key(case))

    def ask_if_new(self, case: Case, families: Sequence[str] = ()) -> ProbeResult | None:
        """Return the case's result, and call the target only if it has not answered it yet."""
        return self.cached(case) or self.ask(case, families)

    def ask(self, case: Case, families: Sequence[str] = ()) -> ProbeResult | None:
        """Call the target and judge its output, or return None if the call errored.

        `families` are named in the record of an error.
        """
        cost = self.cost(case.text)
        if self.calls + cost > self._limit or self.has_given_up:
            raise OutOfCallsError
        sent = self._unlabelled(case)
        if not self._journal.recall(sent, 0):
            if self._paid_calls + cost > self.budget:
                raise OutOfCallsError
            self._paid_calls += cost
        self.calls += cost
        case = replace(case, id=sent.id)
        trace = self._executor.trace(sent, self._journal)
        self.usage.add(trace)
        if self._progress:
            self._progress(self.calls, self.budget)
        if (error := trace[-1].error) is not None:
            self._errors_in_a_row += 1
            self.failures.append(FailedCall(case, list(families), error))
            return None
        self._errors_in_a_row = 0
        verdict = self._judge(case, trace[-1]).verdict
        result = self._results.setdefault(_key(case), ProbeResult(verdict, times=0))
        result.times += 1
        if not result.is_flaky and _outcomes(verdict) != _outcomes(result.verdict):
            result.is_flaky = True
            self.flaky_texts += 1
        return result

    def confirm(self, case: Case, times: int, families: Sequence[str] = ()) -> bool:
        """Ask at least once more, and return whether the verdicts were the same so many times."""
        while True:
            result = self.ask(case, families) or self.ask(case, families)
            if result is None or result.is_flaky:
                return False
            if result.times >= times:
                return True

    def is_confirmed(self, case: Case) -> bool:
        result = self.cached(case)
        return result is not None and not result.is_flaky and result.times >= self.repeats

    def _unlabelled(self, case: Case) -> Case:
        """Return what the target is sent, with an id made of its text and how often it was sent.

        The journal goes by that id, so its answers stay right if a resumed search takes another
        path, as it does after a gateway's late copy.
        """
        sent = Case(id="", text=case.text, known=case.known)
        digest = self._sharing.hash(sent)
        self._times_sent[digest] += 1
        return replace(sent, id=f"probe-{digest}-{self._times_sent[digest]}")


def _key(case: Case) -> int:
    labels = [(each.start, each.end, each.type) for each in case.identifiers]
    return hash((case.text, *labels, *case.known.items()))


def _outcomes(verdict: CaseVerdict) -> tuple[object, ...]:
    return *(each.verdict for each in verdict.identifiers), *(each.kept for each in verdict.keep)
