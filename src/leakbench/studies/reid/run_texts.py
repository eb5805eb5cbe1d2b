"""Reading a finished run's cases with the text of their outputs."""

from collections.abc import Iterator
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.judging.spans import output_text
from leakbench.model import Case
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.store import PRIVATE, outputs_name
from leakbench.studies.run.study import Run
from leakbench.suites.outputs import NO_ROW


class CaseTexts(NamedTuple):
    """A verdict's id, its case, and the output of each repeat, which is None for an error."""

    id: str
    case: Case
    outputs: list[str | None]


def check_has_text(run: Run) -> None:
    if run.scorecard.stamp.self_reported:
        raise LeakbenchError(
            f"{run.path} is self-reported: its target graded itself and returned no text, so "
            "there is nothing to link. Run it in its plain mode."
        )
    if not run.has_stored_cases():
        raise LeakbenchError(
            f"{run.path} has no {PRIVATE}/ folder, which holds the texts that are linked. Use the "
            "folder that the run wrote, and not a shared copy."
        )


def read_run(run: Run) -> Iterator[CaseTexts]:
    repeats = [RunOutputs(run.path, outputs_name(at)) for at in range(run.scorecard.stamp.repeat)]
    cases = run.stored_cases()
    for verdict in run.verdicts():
        if (case := next(cases, None)) is None:
            raise _incomplete(run)
        outputs = [each.of(case) for each in repeats]
        if not verdict.errored and any(output.error == NO_ROW for output in outputs):
            raise _incomplete(run)
        texts = [
            output_text(case.text, output) if output.error is None else None for output in outputs
        ]
        yield CaseTexts(verdict.id, case, texts)


def _incomplete(run: Run) -> LeakbenchError:
    return LeakbenchError(
        f"The run in {run.path} is damaged: {PRIVATE}/ lacks some cases. Run it again."
    )
