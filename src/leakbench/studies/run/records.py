"""Reading a finished run's verdicts and outputs. Its records are public, and so in `model`."""

from collections import Counter
from collections.abc import Iterator

from leakbench.model import VERDICTS, CaseVerdict, Output, Scorecard
from leakbench.runs.store import damaged, outputs_name
from leakbench.runs.study import Study

StoredRun = Study[Scorecard, CaseVerdict]

_METRICS = ("recall", "over_redaction", "text_lost")


def checked_verdicts(run: StoredRun) -> Iterator[CaseVerdict]:
    """Read the verdicts, and at their end refuse a run whose scorecard disagrees with them."""
    card = run.scorecard
    if missing := [name for name in _METRICS if name not in card.metrics]:
        raise damaged(run.path, f"its scorecard lacks {missing[0]}")
    ids: set[str] = set()
    totals: Counter[str] = Counter()
    for case in run.verdicts():
        ids.add(case.id)
        totals.update(each.verdict for each in case.identifiers)
        yield case
    if len(ids) != card.counts.cases or any(
        totals[name] != getattr(card.counts, name) for name in VERDICTS
    ):
        raise damaged(run.path, "its verdicts do not add up to its scorecard")


def stored_outputs(run: StoredRun, case_id: str) -> list[Output]:
    """Return a case's output from each repeat."""
    return [
        output
        for repeat in range(run.scorecard.stamp.repeat)
        for output in run.private_records(outputs_name(repeat), Output)
        if output.id == case_id
    ]


def layer_numbers(card: Scorecard) -> list[int | None]:
    """Return what `outputs_name` takes for each layer of a run's target, in order."""
    return [*range(len(card.layers) - 1), None]
