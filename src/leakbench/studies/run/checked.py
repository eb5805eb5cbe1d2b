"""A run's verdicts, held against its scorecard, for whatever shows the two together."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.model import VERDICTS, CaseVerdict
from leakbench.runs.store import Run

_METRICS = ("recall", "over_redaction", "text_lost")


def checked_verdicts(run: Run) -> Iterator[CaseVerdict]:
    """Read them to the end: only there is a run refused whose files disagree."""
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


def damaged(path: Path, cause: str) -> LeakbenchError:
    return LeakbenchError(f"The run in {path} is damaged: {cause}. Run it again.")
