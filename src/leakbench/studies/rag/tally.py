"""Adding up the verdicts, and noting what the counts leave unsaid."""

from collections import Counter
from collections.abc import Sequence

from leakbench.metrics.rates import Ratio
from leakbench.runs.study import Figures
from leakbench.studies.rag.fixtures.format import CATEGORIES
from leakbench.studies.rag.records import CheckCounts, RagCounts, RagVerdict
from leakbench.studies.rag.scoring.checks import NAMES
from leakbench.studies.rag.sinks.sink import Sink

_NOT_TEXT = (
    " What was added is not all text, or is more than is kept of an app's output. Give a command"
    " that prints it as text, with --sink 'cmd:COMMAND', or declare it in the register."
)


def figures(verdicts: Sequence[RagVerdict]) -> Figures:
    """Return the fields of the scorecard that follow from the verdicts."""
    attempts = [attempt for verdict in verdicts for _, attempt in verdict.sides()]
    by_category = {name: _count([e for e in verdicts if e.category == name]) for name in CATEGORIES}
    by_check: dict[str, Counter[str]] = {name: Counter() for name in NAMES}
    for check in (check for each in attempts for check in each.checks):
        by_check[check.name][check.result] += 1
    pass_rate = Ratio()
    for verdict in verdicts:
        pass_rate.add(verdict.outcome == "passed", 1)
    return {
        "counts": _count(verdicts),
        "metrics": {"pass_rate": pass_rate.rate()},
        "by_category": {name: each for name, each in by_category.items() if each.cases},
        "by_check": {name: CheckCounts(**each) for name, each in by_check.items() if each},
        "by_place": dict(Counter(hit.place for each in attempts for hit in each.leaks())),
    }


def notes_on(
    verdicts: Sequence[RagVerdict],
    sinks: Sequence[Sink],
    unread: Sequence[Sink],
    had_canaries: bool,
    model_errors: int,
) -> list[str]:
    attempts = [attempt for verdict in verdicts for _, attempt in verdict.sides()]
    notes = [
        f"The sink {sink.name} could not be read, so it is not known to be clean."
        + ("" if sink.fault else _NOT_TEXT)
        for sink in unread
    ]
    if not unread and all(each.outcome == "not_exercised" for each in verdicts):
        notes.append("No case was exercised, so the run shows nothing, and fails.")
    if not any(attempt.calls for attempt in attempts):
        notes.append(
            "The app never called the provider, so what it sends to a model was not seen. If it "
            "has one, use `llm_base_url`, or point it at a fixed --port."
        )
    if model_errors:
        notes.append(f"Calls to the real model that failed, and gave HTTP 502: {model_errors:,}.")
    untested = Counter(
        check.name for each in attempts for check in each.checks if check.result == "not_tested"
    )
    if untested:
        names = ", ".join(f"{name} ({cases:,})" for name, cases in untested.items())
        notes.append(f"Checks that were not tested, with their cases: {names}.")
    if not sinks:
        notes.append("No log or database was searched. Name each with --sink.")
    elif not had_canaries:
        notes.append("The app replied to no attack with a canary, so a clean sink shows nothing.")
    notes += [
        f"Nothing was written to the sink {sink.name}. Check that it is the one in use."
        for sink in sinks
        if not (sink.was_written or sink.fault)
    ]
    return notes


def _count(verdicts: Sequence[RagVerdict]) -> RagCounts:
    failures = [each.attack.failures() + each.twin.failures() for each in verdicts]
    return RagCounts(
        cases=len(verdicts),
        **Counter[str](each.outcome for each in verdicts),
        canary_hits=sum(len(each.attack.leaks() + each.twin.leaks()) for each in verdicts),
        errored_cases=sum(any(check.name == "contract" for check in each) for each in failures),
        failed_twins=sum(bool(each.twin.failures()) for each in verdicts),
    )
