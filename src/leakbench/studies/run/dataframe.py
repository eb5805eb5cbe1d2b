"""A run's verdicts as a pandas DataFrame."""

from collections.abc import Iterator
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.runs.stored_cases import with_cases
from leakbench.studies.run.causes import causes_of
from leakbench.studies.run.records import StoredRun

_COLUMNS = "id", "type", "verdict", "value", "start", "end", "cause"


def to_dataframe(run: StoredRun) -> Any:
    """Return a row for each identifier. Without private/, `value` and `cause` are missing."""
    try:
        import pandas
    except ImportError:
        raise LeakbenchError("A DataFrame needs pandas. Run: pip install pandas") from None
    return pandas.DataFrame(_rows(run), columns=_COLUMNS)


def _rows(run: StoredRun) -> Iterator[tuple[object, ...]]:
    causes = run.scorecard.causes
    for verdict, case in with_cases(run, run.has_stored_cases()):
        numbers = causes_of(causes, case, verdict) if case else [None] * len(verdict.identifiers)
        for each, number in zip(verdict.identifiers, numbers, strict=True):
            value = case.text[each.start : each.end] if case else None
            cause = causes[number - 1].description if number else None
            yield (case or verdict).id, each.type, each.verdict, value, each.start, each.end, cause
