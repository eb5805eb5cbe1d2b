"""What a run's counts leave unsaid."""

from collections import Counter
from collections.abc import Sequence

from leakbench.studies.rag.records import RagVerdict
from leakbench.studies.rag.sinks.sink import Sink

_NOT_TEXT = (
    " What was added is not all text, or is more than is kept of an app's output. Give a command"
    " that prints it as text, with --sink 'cmd:COMMAND', or declare it in the register."
)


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
