"""Calling the target within the budget, and remembering what it did with each text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.metrics.usage import UsageTally
from leakbench.model import Case, CaseVerdict
from leakbench.runs.executor import Executor
from leakbench.studies.hunt.records import FailedCall

REPEATS, REPEATS_IF_FLAKY = 3, 20
ERRORS_IN_A_ROW = 20


class OutOfCallsError(Exception):
    """The calls for this part of the hunt are spent, or the target has stopped answering."""


@dataclass
class Result:
    """The first verdicts on a case, how often it was answered, and whether they ever changed."""

    verdict: CaseVerdict
    times: int = 1
    wavered: bool = False

    @property
    def is_handled(self) -> bool:
        return not self.wavered and all(
            each.verdict == "removed" for each in self.verdict.identifiers
        )


class Prober:
    """Every call of a hunt goes through here. Each layer of a stack costs a call."""

    def __init__(
        self,
        executor: Executor,
        judge: Judge,
        budget: int,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._executor, self._judge, self._progress = executor, judge, progress
        self.budget = self._limit = budget
        self.calls = 0
        self.wavered = 0
        self.failures: list[FailedCall] = []
        self.usage = UsageTally()
        self._errors_in_a_row = 0
        self._results: dict[int, Result] = {}

    @property
    def has_given_up(self) -> bool:
        return self._errors_in_a_row >= ERRORS_IN_A_ROW

    @property
    def repeats(self) -> int:
        """How often a text must get the same verdicts to be believed."""
        return REPEATS_IF_FLAKY if self.wavered else REPEATS

    def cost(self, text: str = "") -> int:
        return sum(max(layer.calls_for(text), 1) for layer in self._executor.layers)

    @contextmanager
    def spending(self, calls: int) -> Iterator[None]:
        """The block ends early once it has made this many calls."""
        self._limit = min(self.calls + calls, self.budget)
        with suppress(OutOfCallsError):
            yield

    def recall(self, case: Case) -> Result | None:
        return self._results.get(_key(case))

    def look(self, case: Case, families: Sequence[str] = ()) -> Result | None:
        """As `ask`, but with no call if the case has been answered before."""
        return self.recall(case) or self.ask(case, families)

    def ask(self, case: Case, families: Sequence[str] = ()) -> Result | None:
        """None if the call errored. `families` are named in the report of that."""
        cost = self.cost(case.text)
        if self.calls + cost > self._limit or self.has_given_up:
            raise OutOfCallsError
        self.calls += cost
        case = replace(case, id=f"probe-{self.calls}")
        trace = self._executor.trace(case)
        self.usage.add(trace)
        if self._progress:
            self._progress(self.calls, self.budget)
        if (error := trace[-1].error) is not None:
            self._errors_in_a_row += 1
            self.failures.append(FailedCall(case, list(families), error))
            return None
        self._errors_in_a_row = 0
        verdict = self._judge(case, trace[-1]).verdict
        result = self._results.setdefault(_key(case), Result(verdict, times=0))
        result.times += 1
        if not result.wavered and _outcomes(verdict) != _outcomes(result.verdict):
            result.wavered = True
            self.wavered += 1
        return result

    def confirm(self, case: Case, times: int, families: Sequence[str] = ()) -> bool:
        """Ask at least once more, until it has had the same verdicts so many times."""
        while True:
            result = self.ask(case, families) or self.ask(case, families)
            if result is None or result.wavered:
                return False
            if result.times >= times:
                return True

    def is_confirmed(self, case: Case) -> bool:
        result = self.recall(case)
        return result is not None and not result.wavered and result.times >= self.repeats


def _key(case: Case) -> int:
    labels = [(each.start, each.end, each.type) for each in case.identifiers]
    return hash((case.text, *labels, *case.known.items()))


def _outcomes(verdict: CaseVerdict) -> tuple[object, ...]:
    return *(each.verdict for each in verdict.identifiers), *(each.kept for each in verdict.keep)
