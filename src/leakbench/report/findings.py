"""Listing the findings of a result that have a cause, a type or a verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.model import VERDICTS
from leakbench.report.console import say
from leakbench.report.document import Badge, Cell, Document, Table
from leakbench.report.terminal import finding_rows, print_table
from leakbench.report.text import listing, plural
from leakbench.taxonomy import canonical_type

_MOST_ROWS = 20


class FindingFilter(NamedTuple):
    """What a finding must have. `cause` is its number in the report."""

    cause: int | None = None
    type: str | None = None
    verdict: str | None = None


def print_findings(
    document: Document, wanted: FindingFilter, in_full: bool, with_text: bool
) -> None:
    """Print the first findings that fit, or all of them."""
    cases = document.cases
    if wanted.cause is None:
        views = cases.read(cases.ranking.lines_with_findings(), with_text)
    elif cases.of_cause:
        views = cases.of_cause(wanted.cause, with_text)
    else:
        raise LeakbenchError("Only a run has causes. Use --type or --verdict.")
    rows, count, verdicts = [], 0, set[str](VERDICTS[1:])
    for row in finding_rows(views):
        verdicts.update(cell.word for cell in row if isinstance(cell, Badge))
        if _fits(row[1:], wanted):
            count += 1
            rows += [row] * (in_full or count <= _MOST_ROWS)
    if not count:
        _check_names(document, wanted, verdicts)
    if wanted.cause:
        say((document.scorecard.causes[wanted.cause - 1].description, "bold"))
    print_table(Table((), rows))
    if len(rows) < count:
        say(f"These are {len(rows):,} of {plural(count, 'finding')}. Add --all to list them all.")
    else:
        say(f"{plural(count, 'finding')}." if count else "No finding fits.")


def _fits(row: Sequence[Cell], wanted: FindingFilter) -> bool:
    verdicts = {cell.word.lower() for cell in row if isinstance(cell, Badge)}
    # Remarks, such as that a miss is known, follow a type in brackets.
    types = {canonical_type(cell.partition(" (")[0]) for cell in row if isinstance(cell, str)}
    return (wanted.verdict is None or wanted.verdict.lower() in verdicts) and (
        wanted.type is None or canonical_type(wanted.type) in types
    )


def _check_names(document: Document, wanted: FindingFilter, verdicts: set[str]) -> None:
    """Refuse a name that the result does not have, since no findings would read as no leaks."""
    types = getattr(document.scorecard, "by_type", {})
    if wanted.type is not None and canonical_type(wanted.type) not in types:
        known = f"Its types are {listing(types, 50)}." if types else "Leave out --type."
        raise LeakbenchError(f"The result has no such type. {known}")
    if wanted.verdict is not None and wanted.verdict.lower() not in verdicts:
        raise LeakbenchError(f"--verdict takes one of these: {listing(sorted(verdicts))}.")
